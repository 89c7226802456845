#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke fault
#
# A RoCE device is removed under I/O. When it returns the target serves again,
# and nobody has touched its configuration.
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/faults.sh"

device_returns() {
	start_load "$DISK" --retry
	during_stall rxe_down
	is_stock || assert_eq "$(<"$STATUS/sessions")$(<"$STATUS/devices")" '' "what is left"
	rxe_up
	patient_login
	load_on "$DISK"
	load_advances
	stop_load
}

load_unregistered_initiator reconnect_delay=1
rxe_up
slow_device
export_lun device "$SLOW_DEVICE"
srp_login
run_case "the target serves again when its device returns" device_returns
