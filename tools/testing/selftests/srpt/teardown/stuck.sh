#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# A fileio command sleeps in the backend. A channel that closes meanwhile
# says what it waits for, and goes when the backend moves.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/faults.sh"
. "$SUITE_DIR/lib/softib.sh"

sleeping_command() {
	hold_backend
	defer release_backend
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	wait_for 10 grep -qs srpt_file_submit /proc/[0-9]*/stack
	softib_set 0 break_qps 1
	wait_for 20 klog_has 'still has commands in a backend'
	release_backend
	wait $!
	round_trip "$DISK"
}

softib_up
slow_device
export_lun file_device "$SLOW_DEVICE"
patient_login
run_case "a command that is stuck in a backend is reported, and recovers" sleeping_command
