# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
LAB_RUN := tools/testing/lab/run

.PHONY: modules clean help

modules: ## build ib_srpt.ko [KDIR=kernel headers]
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR)." \
		"Set KDIR, or install: $$(scripts/install/header-packages)" >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean: ## remove what was built in this tree; the lab's cache stays
	$(if $(wildcard $(KDIR)/Makefile),$(MAKE) -C $(KDIR) M=$(CURDIR) clean)
	$(MAKE) -C tools/srptctl clean
	$(RM) -r build

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include tools/testing/lab/lab.mk
include $(filter-out %/lab.mk,$(sort $(wildcard tools/testing/*/*.mk scripts/*.mk)))
