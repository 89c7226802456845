# SPDX-License-Identifier: GPL-2.0

.PHONY: check-cross
check-cross: ## build the module for Debian's arm64 and ppc64el kernels; a warning is an error
	@tools/testing/cross/run
