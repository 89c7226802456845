# SPDX-License-Identifier: GPL-2.0

.PHONY: check-late
check-late: ## test that disks which arrive after a reboot are exported [KERNEL=6.12]
	@tools/testing/late/run -k $(KERNEL)
