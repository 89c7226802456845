#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# A channel is served at high priority while its disk is slow, and at normal
# priority while it is fast. An emulated guest has no disk that is reliably either,
# so the cases move the limit, slow_disk_us.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"
. "$SUITE_DIR/lib/trace.sh"

readonly ALL_SLOW=0 ALL_FAST=60000000

# This is enough commands for the target to change its mind.
many_reads() {
	dd if="$DISK" of=/dev/null bs=4k count=256 iflag=direct status=none
}

# The name of a worker of high priority ends in H.
entries_by() {
	trace_count "^ *kworker/[0-9]+:[0-9]+$1-[0-9]+ .*state=IN_LIO"
}

# runs_at LIMIT SUFFIX
runs_at() {
	put "$PARAMETERS/slow_disk_us" "$1"
	many_reads
	trace_commands 'len == 4096'
	many_reads
	assert "$(entries_by "$2") >= 256" "commands at that priority"
	assert_eq "$(entries_by "$2")" "$(trace_count state=IN_LIO)" "their number"
}

keep_changing() {
	local limit

	while [[ ! -e $TMP/stop ]]; do
		for limit in $ALL_SLOW $ALL_FAST; do
			put "$PARAMETERS/slow_disk_us" "$limit"
			pause 0.2
		done
	done
}

changes_under_load() {
	trace_commands 'state == 3'
	keep_changing &
	defer put "$TMP/stop" ''
	wait_for 60 verified_at_both
	assert_no_recovery
	softib_clean
}

verified_at_both() {
	verify_io "$DISK" --bsrange=512-16k --size=8m --iodepth=32
	(($(entries_by H) && $(entries_by '')))
}

softib_up
export_lun ramdisk 16
srp_login ch_count=1
run_case "a slow disk is served at high priority" runs_at $ALL_SLOW H
run_case "a fast disk is served at normal priority again" runs_at $ALL_FAST ''
run_case "data stays whole while the priority changes" changes_under_load
