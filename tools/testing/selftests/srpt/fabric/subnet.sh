#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Whatever happens to the subnet, verified I/O runs again.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/faults.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly TARGET_PORT=/sys/class/infiniband/softib0/ports/1

# restart_sm [OPENSM-ARGUMENT...]
restart_sm() {
	softib_sm_stop 1
	softib_sm_start 1 "$@"
	softib_wait_active 1
}

# Each channel's first command has to stand in for the RTU. The CM counts a REP
# when it stops repeating it, which takes a minute unless the target tells it to.
lost_rtu() {
	local replies

	replies=$(<$TARGET_PORT/cm_tx_msgs/rep)
	softib_set 0 drop_rtu 1000
	defer softib_set 0 drop_rtu 0
	srp_login ch_count=1
	defer srp_logout
	round_trip "$DISK"
	assert "$(softib_get 0 drop_rtu) < 1000" "an RTU was lost"
	wait_for 10 changed "$TARGET_PORT/cm_tx_msgs/rep" "$replies"
	round_trip "$DISK"
	assert_no_recovery
}

sm_restart() {
	restart_sm
	assert_no_recovery
}

# An initiator with nothing to send finds out when a command times out.
link_flap() {
	command_timeout 1000
	load_advances
	softib_link 1 down
	wait_for 20 klog_has 'ib_srp: (failed|connection closed|receive)'
	command_timeout 30000
	softib_link 1 up
}

new_lid() {
	command_timeout 1000
	defer command_timeout 30000
	load_advances
	softib_sm_stop 1
	printf '0x%s 0x0042 0x0042\n\n' "$(softib_guid 0 1)" >"$SOFTIB_RUN/1/guid2lid"
	restart_sm --honor_guid2lid
	assert_eq "$(<$TARGET_PORT/lid)" 0x42 "the target's LID"
}

# The target keeps the name that it had under the old prefix.
new_prefix() {
	srp_logout
	restart_sm --subnet_prefix 0xfec0000000000007
	assert_match "$(softib_gid 0 1)" ^fec0000000000007 "the target's GID"
	softib_use 1
	srp_login
	round_trip "$DISK"
}

softib_up
slow_device
export_lun device "$SLOW_DEVICE"
run_case "a login whose RTU is lost" lost_rtu
patient_login
run_case "a restart of the subnet manager" survives sm_restart
run_case "a link flap" survives link_flap
run_case "a new LID" survives new_lid
run_case "a new subnet prefix" new_prefix
