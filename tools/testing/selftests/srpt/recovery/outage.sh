#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# Links that go down, under a card that retries for as long as its queue pair says.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly OUTAGE_SECONDS=60

log_in() {
	srp_login "$SMALL"
	defer srp_logout
	defer softib_set 1 break_qps 1
	put "/sys/class/srp_remote_ports/port-${HOST#host}:1/fast_io_fail_tmo" 0
	round_trip "$DISK"
}

idle_session_outlasts_outage() {
	local session

	log_in
	session=$(status_field sessions id)
	softib_link 1 down
	pause $OUTAGE_SECONDS
	softib_link 1 up
	assert_eq "$(status_field sessions id)" "$session" "the session"
	round_trip "$DISK"
	assert_no_recovery
	assert_eq "$(target_complaints)" '' "what the target complained of"
}

dead_host_on_a_direct_cable() {
	put "$PARAMETERS/link_timeout" 5
	defer put "$PARAMETERS/link_timeout" 180
	softib_set 0 max_retry_ms 1000
	defer softib_set 0 max_retry_ms 0
	log_in
	softib_link 1 down
	defer softib_link 1 up
	wait_for 20 no_sessions
	assert_eq "$(status_field refusals reason)" link-down "the reason"
}

# The subnet manager's timeout gives the card 34 seconds, which is two health checks.
silent_host_is_not_called_deaf() {
	echo 'subnet_timeout 19' >"$TMP/opensm.conf"
	softib_sm_stop 1
	softib_sm_start 1 -F "$TMP/opensm.conf"
	softib_wait_active 1
	log_in
	put "/sys/class/srp_remote_ports/port-${HOST#host}:1/reconnect_delay" off
	softib_set 1 break_qps 1
	wait_for 40 no_sessions
	assert_klog 'retries exhausted'
	assert_no_klog 'stopped receiving'
}

softib_up
softib_set 0 max_retry_ms 0
export_lun
run_case "an idle session outlasts a minute without a link, and serves at once" \
	idle_session_outlasts_outage
run_case "a link that stays down ends the session, and is named as the cause" \
	dead_host_on_a_direct_cable
run_case "a host that is silent for the card's whole retry time is reported as such" \
	silent_host_is_not_called_deaf
