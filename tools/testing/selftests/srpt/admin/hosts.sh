#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 240
#
# Hosts by name: in the log, in targetcli and in srptctl, with their paths together.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/accounts.sh"
. "$SUITE_DIR/lib/manual.sh"

# An image on both ports. Sets ACLS, and leaves the helpers aimed at port 1.
two_paths() {
	local port

	defer end_exports
	backstore fileio disk0
	for port in 2 1; do
		softib_use "$port"
		add_tpg
		add_lun 0
		add_acl
		enable_tpg
		ACLS[port]=$ACL
	done
}

log_in_twice() {
	softib_use 2
	srp_login "$SMALL"
	SECOND=$HOST
	softib_use 1
	srp_login "$SMALL"
	wait_for 5 has_logged 2 'logged in'
}

# has_logged COUNT REGEX
has_logged() {
	(($(klog_count "ib_srpt: .*$2") == $1))
}

once_for_each_session() {
	local who="session [0-9]+, \"softib1\" ${INITIATOR#0x} \(fe80:[^)]*\) on softib0 port 1"

	two_paths
	srp_login ch_count=2,queue_size=8
	log_out
	assert_match "$(target_log)" "^$who: logged in"$'\n'"$who: logged out$" "the log"
	srp_login ch_count=2,queue_size=8
	disable_tpg
	assert_klog "$who: logged out, for the reason tpg-disabled"
	has_logged 2 'logged in'
	has_logged 2 'logged out'
}

ports_are_logged() {
	softib_link 2 down
	softib_link 2 up
	assert_klog 'softib0 port 2 is up'
	assert_eq "$(target_log | grep ^softib0)" $'softib0 port 2 is down\nsoftib0 port 2 is up'
}

# The scripted host needs no subnet manager to log in.
unanswered_query() {
	two_paths
	load_scripted
	kill -STOP "$(<"$SOFTIB_RUN/1/pid")"
	defer kill -CONT "$(<"$SOFTIB_RUN/1/pid")"
	scripted_login --ib softib1/1 softib0/1 --id "${INITIATOR#0x}" >/dev/null
	wait_for 5 no_sessions
	assert_match "$(target_log)" "^session [0-9]+, ${INITIATOR#0x} .*logged in.*logged out$"
}

tag_by_targetcli() {
	local port commands=()

	two_paths
	for port in 1 2; do
		commands+=("/srpt/ib.$(softib_gid 0 "$port")/acls tag ib.${ACLS[port]##*0x} web1")
	done
	run_targetcli "${commands[@]}" saveconfig >/dev/null
	clear_target
	quiet_targetctl restore
	log_in_twice
	has_logged 2 'session [0-9]+, "web1" .*: logged in'
	assert_match "$(srptctl status)" $'\n  web1: 2 of 2 paths up\n.* port 2, .* port 1, '
	doctor 0
	assert_reported 'ok +hosts: web1 has 2 paths'
	assert_reported 'ok +saved'
	run_targetcli "/srpt/ib.${TARGET#0x}/acls untag web1" >/dev/null
	assert_eq "$(srptctl status --json | jq -r '.hosts[].name' | xargs)" 'softib1 web1' "hosts"
	rm "$SAVED_CONFIG"
}

tags_as_typed() {
	local typed long

	two_paths
	for typed in 'web 1' $'web 1\r' ' web 1 '; do
		put "$ACL/tag" "$typed"
		assert_eq "$(<"$ACL/tag")" 'web 1' "the tag"
	done
	for typed in NULLbox déjà; do
		put "$ACL/tag" "$typed"
		assert_eq "$(<"$ACL/tag")" "$typed" "the tag"
	done
	printf -v long '%063d' 0
	put "$ACL/tag" "$long"
	assert_fails put "$ACL/tag" "${long}1"
	assert_klog 'tag must have at most 63 bytes'
	assert_eq "$(<"$ACL/tag")" "$long" "the tag"
}

# shellcheck disable=SC2016 # the name must not be expanded
tags_stay_text() {
	two_paths
	# bash would write each line by itself.
	cat <<<$'a"\e[2J\n$(b) c=d' >"$ACL/tag"
	srp_login "$SMALL"
	assert_klog 'logged in'
	assert_eq "$(target_log | cut -d '"' -f 2)" 'a\x22\x1b[2J\x0a$(b) c=d' "the name in the log"
	assert_eq "$(srptctl top -jc1 -i.01 | jq -r '.luns[].host')" 'a"\x1b[2J\x0a$(b) c=d'
}

one_path_left() {
	two_paths
	log_in_twice
	assert_match "$(srptctl status)" 'softib1: 2 of 2 paths up'
	srp_logout "$SECOND"
	assert_klog 'logged out'
	doctor 0
	assert_reported 'warning +hosts: softib1 is down to 1 of its 2 paths.* softib0 port 2 ended'
	# On a real initiator, the command wouldn't also try the target's own card.
	REPORT=${REPORT//'infiniband_srp/*'/'infiniband_srp/*-softib1-*'}
	paste_cure 'is down to' ' on the initiator' 2>/dev/null
	doctor 0
	assert_reported 'ok +hosts: softib1 has 2 paths'
}

healthy_target() {
	two_paths
	mkdir -p "$(<"$LIO/dbroot")/alua"
	defer rm -r "$SAVED_CONFIG"
	quiet_targetctl save
	log_in_twice
	round_trip "$DISK"
	assert_eq "$(srptctl doctor --quiet)" '' "the report"
}

mapped_after_login() {
	two_paths
	srp_login "$SMALL"
	backstore ramdisk late
	add_lun 5
	doctor 0
	assert_reported 'advice +rescan: .* has not found LUN 5 \(/backstores/ramdisk/late\)'
	paste_cure 'has not found' ' on the initiator'
	find_disk 5
	doctor 0
	[[ $REPORT != *rescan:* ]] || fail "the advice stays: $REPORT"
}

# assert_growth_is_advised BYTES
assert_growth_is_advised() {
	doctor 0
	assert_reported 'advice +rescan: .* has not seen that LUN [01] .* has grown'
	paste_cure 'has grown' ' on the initiator'
	assert_eq "$(blockdev --getsize64 "$DISK")" "$1" "the size on the host"
	doctor 0
	[[ $REPORT != *rescan:* ]] || fail "the advice stays: $REPORT"
}

grown_after_login() {
	two_paths
	backstore block device
	add_lun 1
	srp_login "$SMALL"
	manual_commands targetcli grow-image | sed "s|/tank/disk0.img|$TMP/disk0.img|; s/200G/20M/" |
		bash -e
	assert_growth_is_advised $((20 << 20))
	find_disk 1
	truncate -s 24M "$BACKING"
	losetup -c "$LOOP"
	assert_growth_is_advised $((24 << 20))
}

start_dbus
hide_saved_config
prepare_aptpl
SOFTIB_CABLES='1 2' softib_up
load_target
run_case "a login and a logout get a line each, with the node description" once_for_each_session
run_case "a subnet manager that is silent costs only the name" unanswered_query
run_case "a port that goes down and up gets a line each" ports_are_logged
run_case "targetcli's tag is saved, and names the host on both paths" tag_by_targetcli
run_case "a tag is taken as it is typed, and a long one is refused" tags_as_typed
run_case "a tag stays text in the log and in srptctl" tags_stay_text
run_case "doctor names a host that has one path left, and its cure works" one_path_left
run_case "doctor --quiet prints nothing for a healthy target in use" healthy_target
run_case "the rescan for a LUN that was mapped after the login works" mapped_after_login
run_case "the rescan for an image or a device that has grown works" grown_after_login
