# SPDX-License-Identifier: GPL-2.0

.PHONY: check-reboot

check-reboot: ## test reservations across a power cut and a reboot [KERNEL=6.12]
	@tools/testing/reboot/run -k $(KERNEL)
