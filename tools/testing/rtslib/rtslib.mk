# SPDX-License-Identifier: GPL-2.0

.PHONY: check-rtslib
check-rtslib: ## test srptctl's commands under rtslib 2.2 [KERNEL=6.12]
	@tools/testing/rtslib/run -k $(KERNEL)
