#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke fault
#
# A RoCE device is removed under I/O. When it returns the target serves again,
# and nobody has touched its configuration.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/faults.sh"
. "$SUITE_DIR/lib/trace.sh"

# rdma(8) shows nothing of a device that is being removed, so this asks the target,
# which calls a channel dead once it has destroyed the queue pair.
channels_are_dead() {
	(($(trace_count state=DEAD) == CHANNELS))
}

device_returns() {
	trace_open
	echo 1 >"$TRACE/events/srpt/srpt_channel_state/enable"
	start_load "$DISK" --retry
	during_stall channels_are_dead rxe_down
	assert_eq "$(cat "$STATUS/sessions" "$STATUS/devices")" '' "what is left"
	rxe_up
	patient_login
	load_on "$DISK"
	load_advances
	stop_load
}

! is_stock || skip "needs the tracepoints of srpt-ng"
load_unregistered_initiator reconnect_delay=1
rxe_up
slow_device
export_lun device "$SLOW_DEVICE"
srp_login
CHANNELS=$(<"/sys/class/scsi_host/$HOST/ch_count")
run_case "the target serves again when its device returns" device_returns
