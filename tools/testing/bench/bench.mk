# SPDX-License-Identifier: GPL-2.0

BENCH := tools/testing/bench/bench

.PHONY: bench bench-profile bench-disk

bench: ## measure cost, IOPS and isolation beside the kernel's driver [ONLY=names ROUNDS=3 OURS=1]
	@$(BENCH) compare --kernel $(KERNEL) $(if $(ROUNDS),--rounds $(ROUNDS)) \
		$(if $(OURS),--ours) $(ONLY)

bench-profile: ## name the target's hottest functions [ONLY=workloads STOCK=1]
	@$(BENCH) profile --kernel $(KERNEL) $(if $(STOCK),--stock) $(ONLY)

bench-disk: ## run the same fio jobs on a real disk: DISK=/dev/sdX [DESTROY_DATA=yes]
	@$(BENCH) disk $(if $(filter yes,$(DESTROY_DATA)),--destroy-data) $(DISK) $(ONLY)
