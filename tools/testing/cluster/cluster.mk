# SPDX-License-Identifier: GPL-2.0

STORAGE ?= drbd
cluster_run = PYTHONPATH=$(CURDIR)/tools/testing/ktap \
	$(LAB_RUN) -k $(KERNEL) -x gates,bench,softib -c 1 -m 768 \
	-u tools/testing/cluster/units -C tools/testing/cluster/main.py

.PHONY: demo-cluster check-cluster check-failover check-ceph bench-cluster

demo-cluster: ## boot two gateways and a host, and cut the active one's power
	@$(cluster_run) -- demo

check-cluster: ## test a move and a power cut of two gateways [STORAGE=drbd|shared]
	@$(cluster_run) -- quick $(STORAGE)

check-failover: ## test every failure of two gateways [FAILURES='power links']
	@$(cluster_run) -- failures drbd $(FAILURES)

check-ceph: ## test a move and a power cut over Ceph RBD
	@$(cluster_run) -r ceph -m 1536 -- ceph ceph

bench-cluster: ## measure the pause that a host sees in a failover [STORAGE=drbd|shared ROUNDS=3]
	@$(cluster_run) -- bench $(STORAGE)
