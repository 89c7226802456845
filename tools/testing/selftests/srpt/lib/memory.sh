# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that count the kernel's memory.

# Shrinking a cache also empties its part of KASAN's quarantine.
shrink_caches() {
	local cache

	echo 3 >/proc/sys/vm/drop_caches
	for cache in /sys/kernel/slab/*; do
		[[ -L $cache ]] || echo 1 >"$cache/shrink"
	done
}
