#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The I/O cases over Soft-RoCE, with a shared receive queue.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/io.sh"

one_queue_for_all() {
	fresh_login ch_count=4
	assert_eq "$(rdma resource show srq | grep -c ib_srpt)" 1 "the number of SRQs"
}

silent_logout() {
	srp_login ch_count=2
	round_trip "$DISK"
	klog_mark
	srp_logout
	wait_for 5 nothing_is_connected
	assert_no_klog 'drain'
	assert_eq "$(target_complaints)" '' "what the target complained of"
}

# The target has had its last word on a session once it no longer lists it.
nothing_is_connected() {
	local queue_pairs

	queue_pairs=$(rdma resource show qp) || fail "rdma cannot list the queue pairs"
	[[ $queue_pairs != *'type RC'* ]] && { is_stock || file_is "$STATUS/sessions" ''; }
}

USE_SRQ=1
rxe_up
load_target
listen
export_io_luns
run_case "logout is silent" silent_logout
run_case "rdma res shows one SRQ for four channels" one_queue_for_all
run_io_cases
