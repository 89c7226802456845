# SPDX-License-Identifier: GPL-2.0
# The lab builds the "guest" target, and puts its programs on the guest's PATH.

CFLAGS ?= -O2 -Wall -Wextra

.PHONY: guest
guest: bench-meter

bench-meter: meter.c events.c latency.c offload.c stat.c events.h latency.h offload.h stat.h
	$(CC) $(CFLAGS) -D_GNU_SOURCE -o $@ $(filter %.c,$^)
