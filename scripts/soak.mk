# SPDX-License-Identifier: GPL-2.0

SOAK_MINUTES ?= 30

# The limit leaves time for the warm-up and the final checks.
.PHONY: soak
soak: ## Run mixed faults under verified I/O [SOAK_MINUTES=30 KERNEL=6.12]
	tools/testing/lab/run -v -k $(KERNEL) -e SOAK_SECONDS=$$(($(SOAK_MINUTES) * 60)) \
		$(if $(SOAK_SEED),-e SOAK_SEED=$(SOAK_SEED)) \
		-t $$(($(SOAK_MINUTES) * 60 + 1200)) recovery/soak.sh
