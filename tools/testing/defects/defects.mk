# SPDX-License-Identifier: GPL-2.0

.PHONY: check-defect-list check-defects check-patches

check-defect-list: ## compare patches/defects.ini with the comments, patches and reproducers
	@tools/testing/defects/check list

check-defects: check-defect-list ## fail if a kernel has lost a listed defect [KERNELS='6.1 newest']
	@tools/testing/defects/run defects $(or $(KERNELS),6.1 6.12 newest)

check-patches: check-defect-list ## run each patch's reproducers without and with it [PATCHES='7 25']
	@tools/testing/defects/run patches $(PATCHES)
