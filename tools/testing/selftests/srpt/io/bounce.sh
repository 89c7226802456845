#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: swiotlb=131072,force slub_debug=FZPU,kmalloc-*
#
# With every DMA mapping bounced, the card and the CPU see different memory, and
# a missing sync corrupts data.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/bounce.sh"
. "$SUITE_DIR/lib/softib.sh"

bounced_io() {
	echo "$1" >"$TPG/attrib/use_srq"
	srp_login "$LARGE_IO"
	defer srp_logout
	round_trip "$DISK" 4
	# The most that swiotlb maps at once, and so the most that ib_srp asks for.
	assert_one_request "$DISK" 256
	verify_io "$DISK" --bssplit=512/25:4k/25:12k/25:68k/20:1m/5 --size=4m
	cmp_disk "$DISK" "$BACKING"
	assert_no_recovery
	softib_clean
}

softib_up profile=mlx4 max_sge=8
assert "$(<$BOUNCED_SLOTS) > 0" "the card's mappings in bounce buffers"
export_lun fileio 4
run_case "I/O verifies with bounce buffers and 8 scatter entries" bounced_io 0
run_case "I/O verifies with a shared receive queue too" bounced_io 1
