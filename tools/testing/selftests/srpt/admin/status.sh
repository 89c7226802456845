#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Sessions, counters and events, as the status files, the tracepoints, targetcli
# and srptctl show them.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/trace.sh"

# session_has KEY=VALUE...
session_has() {
	local record pair

	record=" $(<"$STATUS/sessions") "
	for pair; do
		assert_match "$record" " $pair " "the session"
	done
}

describes_the_session() {
	session_has "target=$TARGET" tpg=tpgt_1 "acl=$INITIATOR" dynamic=0 device=rxe0 port=1 \
		cm=rdma "initiator_id=${INITIATOR#0x}" "initiator_guid=${INITIATOR:18}" \
		"address=$INITIATOR_ADDRESS" state=live channels=2 aborts=0 \
		{credit,sq,buffer}'_waits=[0-9]+' 'pool_misses=[0-9]+'
	assert_match "$(<"$STATUS/ports")" "device=rxe0 port=1 gid=${TARGET#0x} .*link=roce"
	assert_match "$(<"$STATUS/devices")" "device=rxe0 channels=2 "
}

# Through the generic device, so that the initiator adds no command of its own.
counts_exactly() {
	local -A before
	local key

	for key in commands read_bytes write_bytes errors; do
		before[$key]=$(status_field sessions "$key")
	done
	sg_raw -s 1024 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 2 0 2>/dev/null
	sg_raw -r 65536 -o /dev/null "$SG" 28 0 0 0 0 0 0 0 80 0 2>/dev/null
	assert_fails sg_raw -r 512 "$SG" 28 0 ff ff ff 0 0 0 1 0
	session_has "commands=$((before[commands] + 3))" "errors=$((before[errors] + 1))" \
		"read_bytes=$((before[read_bytes] + 65536))" \
		"write_bytes=$((before[write_bytes] + 1024))"
}

counts_refusals() {
	assert_refused "$NO_ACL" initiator_ext=9
	assert_refused "$NO_ACL" initiator_ext=9
	assert_match "$(<"$STATUS/refusals")" "count=2 kind=login reason=no-acl device=rxe0 port=1"
	assert_match "$(<"$STATUS/refusals")" \
		"initiator_id=0{15}9${INITIATOR:18} address=$INITIATOR_ADDRESS text=[^ ]+$"
}

targetcli_sessions() {
	local output

	# An idle ACL must not disturb it.
	add_acl "0x0000000000000005${INITIATOR:18}"
	output=$(run_targetcli sessions 'sessions detail' 2>&1)
	assert_eq "$(grep -c 'session-state: LOGGED_IN' <<<"$output")" 2 "the sessions in: $output"
	assert_match "$output" "name: ib.${INITIATOR#0x}"
	assert_match "$output" 'mapped-lun: 0 backstore: ramdisk/disk0 mode: rw'
	assert_eq "$(grep -c "address: $INITIATOR_ADDRESS .*LOGGED_IN" <<<"$output")" 2 \
		"the connections in: $output"
	assert_match "$(<"$ACL/info")" '^No active'
}

srptctl_status() {
	local command

	for command in status doctor; do
		assert_eq "$({ srptctl "$command" --json || true; } |
			jq -r '[.ports[].guid, (.initiators[] | .port_guid, .channels)] | join(" ")')" \
			"${TARGET:18} ${INITIATOR:18} 2" "the JSON of $command"
	done
}

# The rates of all intervals must add up to what was written in them.
srptctl_watch() {
	local reports=$TMP/reports watcher

	srptctl status --watch --json --interval 0.3 >"$reports" &
	watcher=$!
	defer kill "$watcher"
	wait_for 5 test -s "$reports"
	dd if=/dev/zero of="$DISK" bs=64k count=32 oflag=direct status=none
	wait_for 5 grep -q "\"write_bytes\":$(status_field sessions write_bytes)," "$reports"
	assert_eq "$(jq -s '[.[] | .seconds * .initiators[0].write_bytes_per_second] |
		add / 65536 | round' "$reports")" 32 "the sum of the rates, in requests"
}

printed_login_works() {
	local report

	log_out
	report=$(srptctl status)
	assert_match "$report" 'Linux login: ([^'$'\n'']*)'
	bash -c "${BASH_REMATCH[1]}"
	assert_eq "$(status_field sessions acl)" "$INITIATOR" "the session's ACL"
}

# traced EVENT KEY: the values of the key, in order.
traced() {
	sed -nE "s/.* $1: (.* )?$2=([^ ]*).*/\2/p" "$TRACE/trace" | paste -s -d ' '
}

tracepoints() {
	log_out
	trace_open
	# Of the commands, only the one write.
	echo 'len == 65536' >"$TRACE/events/srpt/srpt_cmd_state/filter"
	echo 1 >"$TRACE/events/srpt/enable"
	assert_refused "$NO_ACL" initiator_ext=9
	srp_login "$SMALL,$LARGE_IO"
	dd if=/dev/zero of="$DISK" bs=64k count=1 oflag=direct status=none
	log_out
	assert_match "$(traced srpt_login reject)" "^$NO_ACL (0x)?0$"
	assert_match "$(traced srpt_login initiator)" " ${INITIATOR#0x}$"
	assert_eq "$(traced srpt_cmd_state state)" 'PARKED IN_LIO DATA_OUT IN_LIO RESPONDING FREE'
	wait_for 5 grep -q state=DEAD "$TRACE/trace"
	assert_match "$(traced srpt_channel_state state)" 'LIVE CLOSING DEAD$'
}

rxe_up
export_lun
srp_login ch_count=2,queue_size=8
run_case "the status files describe the port, the device and the session" describes_the_session
run_case "commands, bytes and errors are counted exactly" counts_exactly
run_case "refusals are recorded and counted" counts_refusals
run_case "targetcli shows the session, and each channel in detail" targetcli_sessions
run_case "srptctl's JSON has the GUIDs of both ports" srptctl_status
run_case "srptctl status --watch shows the throughput" srptctl_watch
run_case "the login line of srptctl status works" printed_login_works
run_case "tracepoints cover login, a command's life and teardown" tracepoints
