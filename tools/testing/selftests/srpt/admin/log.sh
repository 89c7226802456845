#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Each refusal or disconnect logs one line: who, where, why, and a cure that works.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"
. "$SUITE_DIR/lib/admin.sh"

readonly DEVICE_MANAGEMENT=$((1 << 19))

is_advertised() {
	(($(</sys/class/infiniband/softib0/ports/1/cap_mask) & DEVICE_MANAGEMENT))
}

# assert_line ACTION REGEX: the module's only line is about the initiator.
assert_line() {
	local line who="(\"softib1\" )?${INITIATOR#0x} \(fe80:[^)]*\) on softib0 port 1"

	assert_klog "ib_srpt: $1"
	line=$(target_complaints)
	[[ $line != *$'\n'* ]] || fail "more than one line: $line"
	assert_match "$line" "^$1 $who: $2" "the line"
}

# srptctl saves what it makes, and doctor would miss that in the next case.
paste_host_add() {
	defer find "${SAVED_CONFIG%/*}" -type f -delete
	paste_from_log
}

not_configured() {
	defer end_exports
	assert_fails is_advertised
	assert_refused "$NOT_SERVING"
	assert_fails try_login "$SMALL"
	assert_fails try_login "$SMALL"
	assert_line 'refused login from' ".*is not configured.* run: srptctl host add "
	paste_host_add
	assert_admitted "0x$LINK_LOCAL${INITIATOR:18}"
}

disabled() {
	disk_in_tpg
	add_acl
	disable_tpg
	assert_fails is_advertised
	assert_refused "$NOT_SERVING"
	assert_line 'refused login from' ".*is disabled; srptctl doctor shows"
	doctor 1
	paste_cure 'TPG is disabled'
	wait_for 5 is_advertised
	assert_admitted "$ACL"
}

# The ACL has the card's node GUID, which ibstat shows above the port's.
wrong_acl() {
	local gid=0x$LINK_LOCAL${INITIATOR:18}

	disk_in_tpg
	add_acl "0x$LINK_LOCAL$(softib_node_guid 1)"
	assert_refused "$NO_ACL"
	assert_line 'refused login from' ".* run: srptctl host add host-${gid:18} ib\.${gid#0x}$"
	doctor 1
	assert_reported "ACL .* seems to have the GUID of this initiator's card"
	paste_host_add
	assert_eq "$(find "$TPG/acls/$gid" -name 'lun_*')" '' "its LUNs"
	assert_admitted "$gid" initiator_ext=1
	doctor 1
	assert_reported 'ok +refusals'
}

crossed_cables() {
	local other

	other=$(softib_target 2)
	disk_in_tpg "$other"
	add_acl
	disk_in_tpg
	assert_refused "$NO_ACL"
	doctor 1
	assert_reported "Its ACL is on the other port, ib.${other#0x}"
	paste_cure 'on the other port'
	assert_admitted "0x$LINK_LOCAL${INITIATOR:18}"
}

# beyond_targetcli TARGET TPG
beyond_targetcli() {
	disk_in_tpg "$@"
	assert_refused "$NO_ACL"
	assert_line 'refused login from' ".*no ACL names it; see srptctl doctor$"
	doctor 1
	paste_cure 'No ACL names it'
	try_login "$SMALL"
}

wrong_target_id() {
	disk_in_tpg
	add_acl
	assert_refused 0x10003 id_ext=1
	assert_line 'refused login from' ".*$(softib_service_guid)"
}

# disconnect REGEX COMMAND VARIABLE: the variable holds the argument of the command.
disconnect() {
	reload_target
	disk_in_tpg
	add_acl
	srp_login ch_count=2,queue_size=8
	assert_klog 'logged in'
	klog_mark
	"$2" "${!3}"
	wait_for 5 no_sessions
	assert_match "$(target_log | grep ^disconnected)" \
		"^disconnected \"softib1\" ${INITIATOR#0x} .*: $1[^"$'\n'"]*; [^"$'\n'"]+$"
	assert_match "$(grep -F "${1// /\\040}" "$STATUS/refusals")" '^age=[0-9]+ count=1 '
}

# refused_write FILE VALUE REGEX
refused_write() {
	klog_mark
	assert_fails put "$1" "$2"
	assert_klog "ib_srpt: .*${1##*/}.*$3"
}

refused_writes() {
	disk_in_tpg
	refused_write "$TPG/attrib/srp_max_rdma_size" 1M '65536 to 16777216'
	refused_write "$TPG/attrib/srp_max_rsp_size" 39 '40 to 1024'
	refused_write "$TPG/attrib/srp_sq_size" 65536 '4 to 65535'
	refused_write "$TPG/attrib/use_srq" 2 '0.*1'
	refused_write "$TPG/attrib/rdma_cm_port" srp '0 to 65535'
	refused_write "$SRPT/discovery_auth/rdma_cm_port" 65536 '0 to 65535'
}

# undiscoverable KNOB REGEX
undiscoverable() {
	unload_target
	softib_set 0 "port1/$1" 1
	defer softib_set 0 "port1/$1" 0
	defer unload_target
	load_target
	disk_in_tpg
	add_acl
	assert_klog 'ib_srpt: .*softib0 port 1 can.t be discovered.*log in by hand'
	doctor 0
	assert_reported "warning +discovery: .*$2.*a manual login works"
	srp_login "$SMALL"
	round_trip "$DISK"
}

count_symbol_errors() {
	local count=0

	while [[ ! -e $TMP/stop ]]; do
		softib_set 0 port1/symbol_errors $((++count))
		pause 0.1
	done
}

commands_reach() {
	(($(<"/sys/block/${DISK##*/}/device/device_busy") >= $1))
}

# The cable fails with several responses queued, so flush errors follow the first.
retries_exhausted() {
	local i

	load_target
	disk_in_tpg
	add_acl
	srp_login ch_count=1
	softib_set 0 hold_sends 1
	defer softib_set 0 hold_sends 0
	for i in 0 2 4 6; do
		dd if="$DISK" of=/dev/null bs=4k skip="$i" count=1 iflag=direct 2>/dev/null &
	done
	wait_for 10 commands_reach 4
	klog_mark
	softib_link 1 down
	# Or the initiator would take a minute to give up on its commands.
	defer softib_set 1 break_qps 1
	softib_set 0 hold_sends 0
	wait_for 10 no_sessions
	assert_line disconnected "the link of the target's own port was down.* check the cable"
	count_symbol_errors &
	defer put "$TMP/stop" ''
	wait_for 5 grep -qvx 0 /sys/class/infiniband/softib0/ports/1/counters/symbol_error
	doctor 1
	assert_reported 'softib0 port 1 has rising error counters: symbol_error'
	assert_reported "disconnected .*own port was down"
}

softib_up
load_target
start_dbus
hide_saved_config
run_case "an unconfigured port is not advertised, and says so once" not_configured
run_case "a disabled port is told apart, and doctor has the command" disabled
run_case "the ACL command from the log admits the initiator by GID, to no LUN" wrong_acl
run_case "doctor finds an ACL that is on the other port" crossed_cables
run_case "a target named after a GUID gets doctor's command" \
	beyond_targetcli "$TARGET_GUID" tpgt_1
run_case "a TPG with a name of its own gets doctor's command" \
	beyond_targetcli "$TARGET" "it's port \$1"
run_case "a wrong target port ID gets the right one" wrong_target_id
run_case "disabling a TPG logs one disconnect" disconnect 'its TPG was disabled' disable_tpg TPG
run_case "removing an ACL logs one disconnect" disconnect 'its ACL was removed' remove_acl ACL
run_case "a refused write logs the valid values" refused_writes
run_case "a card that ignores the device-management bit warns and serves" \
	undiscoverable ignore_dm_bit 'ignored the request'
run_case "a card that refuses the device-management bit warns and serves" \
	undiscoverable refuse_dm_bit 'ignored the request'
run_case "a port without a management agent warns and serves" \
	undiscoverable refuse_agent 'virtual function'
run_case "exhausted retries are named once, and doctor sees the errors rise" retries_exhausted
