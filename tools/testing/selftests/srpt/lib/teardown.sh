# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Whatever ends a channel while its commands are in the backend, its queue pair
# goes, the target serves again, and no acknowledged write is lost.

. "$SUITE_DIR/lib/faults.sh"
. "$SUITE_DIR/lib/softib.sh"

run_teardown_cases() {
	softib_up
	slow_device
	export_lun device "$SLOW_DEVICE"
	patient_login
	run_case "a disabled TPG" survives fault_disable
	run_case "a deleted ACL" survives fault_acl_removal
	run_case "a deleted LUN" survives fault_lun_removal
	run_case "a QP error" survives fault_qp_error
	run_case "a CQ error" survives fault_cq_error
	run_case "a vanished peer" survives fault_vanished_peer
	run_case "a vanished peer, with nothing to send it" survives fault_vanished_peer_unanswered
	run_case "a peer that never answers the disconnect" survives fault_silent_peer
	run_case "a device that is removed, and returns" survives fault_device_removal
	run_case "a fatal event" survives fault_fatal_event
	run_case "an unload" survives fault_unload
	# Last, because the new login's HOST and DISK stay within the case.
	run_case "a logout" survives fault_logout
}
