# SPDX-License-Identifier: GPL-2.0

DEB_DIR ?= build/deb
RPM_DIR ?= build/rpm

.PHONY: dkms-install dkms-uninstall deb rpm

dkms-install: ## install the driver through DKMS, and srptctl (as root)
	@scripts/install/dkms install

dkms-uninstall: ## remove both again (as root)
	@scripts/install/dkms uninstall

deb: ## build the Debian packages into build/deb
	@scripts/install/deb $(DEB_DIR)

rpm: ## build the packages for Fedora and the RHEL family into build/rpm
	@scripts/install/rpm $(RPM_DIR)
