# SPDX-License-Identifier: GPL-2.0

.PHONY: check-reboot check-late

check-reboot: ## test reservations across a power cut and a reboot [KERNEL=6.12]
	@tools/testing/reboot/run reservations -k $(KERNEL)

check-late: ## test that disks which arrive after a reboot are exported [KERNEL=6.12]
	@tools/testing/reboot/run late -k $(KERNEL)
