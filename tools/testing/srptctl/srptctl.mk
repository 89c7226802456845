# SPDX-License-Identifier: GPL-2.0

srptctl_out := $(CURDIR)/build/srptctl
srptctl_cflags := -O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: srptctl-test

# The program is always linked anew, as its own Makefile knows nothing of the fake.
# Another python3 in the PATH would not find Debian's pyte.
srptctl-test: ## test srptctl on constructed sysfs trees
	@bash -c '. tools/testing/lab/host.sh; \
		need_packages gcc pkgconf libjson-c-dev libibmad-dev libibumad-dev \
			libkmod-dev libncurses-dev kmod python3 python3-pyte groff-base'
	@mkdir -p $(srptctl_out) && $(RM) $(srptctl_out)/srptctl
	$(CC) -Wall -Wextra $(srptctl_cflags) -c -o $(srptctl_out)/fake_agent.o \
		tools/testing/srptctl/fake_agent.c
	$(MAKE) -s -C tools/srptctl O=$(srptctl_out) CFLAGS='$(srptctl_cflags)' \
		LDFLAGS='-Wl,--wrap=smp_ask_agent $(srptctl_out)/fake_agent.o'
	SRPTCTL=$(srptctl_out)/srptctl \
		/usr/bin/python3 -B tools/testing/ktap/ktap.py tools/testing/srptctl

.PHONY: top-picture

top-picture: ## draw Documentation/top.svg from srptctl top in a guest
	@mkdir -p build
	$(LAB_RUN) -- tools/testing/srptctl/picture >build/top-picture
	sed -n '/^<svg/,/^<\/svg/p' build/top-picture >Documentation/top.svg
