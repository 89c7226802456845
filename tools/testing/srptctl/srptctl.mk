# SPDX-License-Identifier: GPL-2.0

.PHONY: srptctl-test

srptctl-test: ## test srptctl on constructed sysfs trees
	@bash -c '. tools/testing/lab/host.sh; \
		need_packages gcc pkgconf libjson-c-dev libibumad-dev python3 groff-base'
	$(MAKE) -s -C tools/srptctl O=$(CURDIR)/build/srptctl \
		CFLAGS='-O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all'
	SRPTCTL=$(CURDIR)/build/srptctl/srptctl \
		python3 -B -m unittest discover -s tools/testing/srptctl
