# SPDX-License-Identifier: GPL-2.0

.PHONY: check-install

check-install: ## test DKMS and the packages on clean systems (CASES=... for some)
	@tools/testing/install/run $(CASES)
