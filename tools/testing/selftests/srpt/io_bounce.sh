#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: swiotlb=131072,force slub_debug=FZPU,kmalloc-*
#
# With every DMA mapping bounced, the card and the CPU see different memory, and
# a missing sync corrupts data.
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/bounce.sh"
. "$SUITE_DIR/lib/softib.sh"

bounced_io() {
	echo "$1" >"$TPG/attrib/use_srq"
	srp_login "$LARGE_IO"
	defer srp_logout
	round_trip "$DISK" 4
	assert_one_request "$DISK" 1024
	verify_io "$DISK" --bssplit=512/25:4k/25:12k/25:68k/20:1m/5 --size=4m
	cmp_disk "$DISK" "$BACKING"
	assert_no_recovery
	softib_clean
}

bounced_table() {
	srp_login max_sect=32768,allow_ext_sg=1,cmd_sg_entries=1,sg_tablesize=2048
	defer srp_logout
	echo 4096 >"/sys/block/${DISK##*/}/queue/max_sectors_kb"
	assert_one_request "$DISK" 4096
	cmp "$TMP/round-trip" "$BACKING"
	assert_no_recovery
}

softib_up profile=mlx4 max_sge=8
assert "$(<$BOUNCED_SLOTS) > 0" "the card's mappings in bounce buffers"
export_lun fileio 4
run_case "I/O verifies with bounce buffers and 8 scatter entries" bounced_io 0
run_case "an external descriptor table is read through them" bounced_table
run_case "I/O verifies with a shared receive queue too" bounced_io 1
