#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Deleting an ACL leaves no queue pair, however many channels it has or is about
# to have.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/faults.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly MANY_CHANNELS=ch_count=128,queue_size=4
readonly INQUIRY_TIMEOUT=/sys/module/scsi_mod/parameters/inq_timeout

many_channels() {
	add_acl
	srp_login "$MANY_CHANNELS"
	defer srp_logout
	assert_eq "$(softib_counter 0 qps)" 128 "the number of queue pairs"
	round_trip "$DISK"
	remove_acl "$ACL"
	wait_for 3 target_holds_no_channel
}

at_least_channels() {
	(($(softib_counter 0 qps) >= $1))
}

# delete_after COUNT: ib_srp opens channel after channel until one is refused.
delete_after() {
	klog_mark
	add_acl
	# With nothing mapped, the deletion is a single step.
	remove_all rm "$ACL"/lun_0/*
	rmdir "$ACL/lun_0"
	{ try_login ch_count=512,queue_size=4 2>/dev/null || true; } &
	wait_for 20 at_least_channels "$1"
	rmdir "$ACL"
	assert_klog 'Connection [0-9]+/512 to .* failed'
	wait_for 3 target_holds_no_channel
	wait_for 5 compgen -G '/sys/class/srp_remote_ports/port-*' >/dev/null
	srp_logout
	wait $!
}

racing_logins() {
	local count

	for count in 2 5 11 23; do
		delete_after "$count"
	done
}

# An initiator that reconnected or gave up would clean up in the target's place.
load_unregistered_initiator reconnect_delay=off fast_io_fail_tmo=off
# The scan of a host that has lost its channels would wait 18 s for INQUIRY.
defer put "$INQUIRY_TIMEOUT" "$(<"$INQUIRY_TIMEOUT")"
echo 2 >"$INQUIRY_TIMEOUT"
softib_up
load_target
backstore ramdisk disk0 1
add_tpg
add_lun 0
echo 64 >"$TPG/attrib/srp_sq_size"
enable_tpg
run_case "an ACL with 128 channels leaves no queue pair" many_channels
run_case "an ACL deleted while logins race in leaves no queue pair" racing_logins
