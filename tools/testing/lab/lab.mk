# SPDX-License-Identifier: GPL-2.0

KERNEL ?= 6.12
GUESTS ?= $(shell n=$$(nproc); echo $$((n < 4 ? n : 4)))
LOAD_TESTS := io/rxe io/mlx5 io/srq scsi/compare_and_write scsi/offload reservations/fence_* \
	order/history recovery stall/crowd teardown
lab_run = $(LAB_RUN) -k $(KERNEL) $(if $(STOCK),-S) $(if $(PARALLEL),-P)

.PHONY: demo lab check check-debug check-races selftest lint format sparse layers

demo: ## export a disk over InfiniBand in a guest, and use it
	@$(lab_run) -x initiator,gates,bench -t 600 -- scripts/demo

lab: ## open a shell in a guest with everything loaded [KERNEL=6.12 STOCK=1]
	@$(lab_run) -i

check: lint sparse layers unit srptctl-test check-defect-list ## run the linters and the tests that need no guest, then selftest
	@$(MAKE) --no-print-directory selftest

selftest: ## run the suite in guests [TESTS='io @smoke' KERNEL=6.12 STOCK=1 PARALLEL=1]
	@set -f; $(lab_run) -j $(GUESTS) $(TESTS)

check-debug: ## run the suite under KASAN and lockdep [TESTS=@fault]
	@$(MAKE) --no-print-directory selftest KERNEL=debug

check-races: ## run the load tests under KCSAN, and list ib_srpt's races [TESTS=io/rxe]
	@set -f; $(LAB_RUN) -k kcsan -P -e SOAK_SECONDS=180 $(or $(TESTS),$(LOAD_TESTS))

lint: ## run checkpatch, clang-format, shellcheck and flake8 [P=paths]
	@scripts/lint $(P)

format: ## reformat the C files with clang-format [P=paths]
	@scripts/lint --format $(P)

sparse: ## build every module with sparse and W=1; a warning is an error
	@$(lab_run) -W -b >/dev/null

layers: ## prove from the symbols that calls between files only go down
	@bash -c '. tools/testing/lab/host.sh; need_packages binutils python3'
	@tree=$$($(lab_run) -W -b) && PYTHONPATH=tools/testing/ktap python3 -B scripts/check-layers "$$tree"
