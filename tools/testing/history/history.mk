# SPDX-License-Identifier: GPL-2.0

HISTORY_MINUTES ?= 60

.PHONY: history history-test

# The limit leaves time for the last round, and for explaining a violation.
history: ## check a long history of I/O under faults [HISTORY_MINUTES=60 HISTORY_SEED= KERNEL=6.12]
	$(LAB_RUN) -v -P -k $(KERNEL) -e HISTORY_SECONDS=$$(($(HISTORY_MINUTES) * 60)) \
		-e HISTORY_SEED=$(or $(HISTORY_SEED),$$(shuf -n 1 -i 1-999999999)) \
		-t $$(($(HISTORY_MINUTES) * 60 + 1200)) order/history.sh

check: history-test

history-test: ## test the history checker on known and random histories
	@bash -c '. tools/testing/lab/host.sh; need_packages python3'
	python3 -B tools/testing/ktap/ktap.py tools/testing/history
