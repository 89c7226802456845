#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke fault
#
# The initiator's error handling, fired into verified I/O on two channels, loses
# no data and no credit.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/faults.sh"

# survives_thrice FAULT
survives_thrice() {
	local round

	start_load "$DISK"
	for ((round = 0; round < 3; round++)); do
		"$1"
		load_advances
	done
	stop_load
	assert_full_credits
}

lio_count() {
	echo "$(<"$BACKSTORE/statistics/scsi_tgt_dev/$1")"
}

# A new connection starts with new credits, and so would hide a loss.
assert_same_connection() {
	assert_no_klog 'SRP reset_host called|reconnect'
}

aborts() {
	local found

	survives_thrice fault_abort
	found=$(if is_stock; then lio_count aborts_complete; else luns_total aborted; fi)
	assert "$found >= 3" "aborts that found their command"
	assert_no_klog 'SRP reset_device called'
	assert_same_connection
}

lun_resets() {
	local before

	before=$(lio_count resets)
	survives_thrice fault_lun_reset
	assert_eq $(($(lio_count resets) - before)) 3 "the number of resets"
	assert_klog 'Sending SRP abort'
	assert_same_connection
}

host_resets() {
	survives_thrice fault_host_reset
	assert_eq "$(klog_count 'reconnect succeeded')" 3 "the number of relogins"
}

rxe_up
slow_device
export_lun device "$SLOW_DEVICE"
patient_login
run_case "aborts lose no data and no credit" aborts
run_case "LUN resets lose no data and no credit" lun_resets
run_case "host resets lose no data and no credit" host_resets
