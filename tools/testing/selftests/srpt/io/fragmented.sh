#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault debug-only
#
# Once memory is fragmented, a buffer is made of single pages, and one transfer
# needs more scatter entries than a work request has.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly FAIL_PAGES=/sys/kernel/debug/fail_page_alloc
# 1 MiB is 256 pages, and the target puts at most 16 in a work request.
readonly FEWEST_REQUESTS=16

deny_64k_of_pages() {
	local pair

	for pair in min-order=4 ignore-gfp-wait=0 verbose=0 times=-1 probability=100; do
		defer put "$FAIL_PAGES/${pair%=*}" "$(<"$FAIL_PAGES/${pair%=*}")"
		echo "${pair#*=}" >"$FAIL_PAGES/${pair%=*}"
	done
}

single_pages() {
	local reads writes

	deny_64k_of_pages
	reads=$(softib_counter 0 rdma_reads) writes=$(softib_counter 0 rdma_writes)
	assert_one_request "$DISK" 1024
	assert "$(softib_counter 0 rdma_reads) - $reads >= $FEWEST_REQUESTS" "RDMA READs"
	assert "$(softib_counter 0 rdma_writes) - $writes >= $FEWEST_REQUESTS" "RDMA WRITEs"
	verify_io "$DISK" --bssplit=68k/40:516k/30:1m/30 --size=8m
	cmp_disk "$DISK" "$BACKING"
	assert_no_recovery
	softib_clean
}

[[ -d $FAIL_PAGES ]] || skip "needs the debug kernel"
softib_up profile=mlx4
export_lun fileio 8
srp_login "ch_count=1,$LARGE_IO"
run_case "large I/O verifies in buffers of single pages" single_pages
