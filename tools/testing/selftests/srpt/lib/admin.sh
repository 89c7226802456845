# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# The administrator's view: the log, srptctl and rtslib. Source this after lib.sh.

readonly NO_ACL=0x10006 NOT_SERVING=0x10001 CHANNEL_LIMIT=0x10006
readonly LINK_LOCAL=fe80000000000000
# Login options for the cheapest session that ib_srp can make.
readonly SMALL=ch_count=1,queue_size=8

# with_colons DIGITS: as sysfs shows a GID or GUID.
with_colons() {
	local digits=${1#0x} text=

	while [[ $digits ]]; do
		text+=:${digits:0:4} digits=${digits:4}
	done
	echo "${text#:}"
}

# disk_in_tpg [TARGET [NAME]]: an enabled TPG with LUN 0 and no ACL, for one case.
disk_in_tpg() {
	defer end_exports
	backstore ramdisk "disk$RANDOM" 1
	add_tpg "$@"
	add_lun 0
	enable_tpg
}

end_exports() {
	srp_logout
	clear_target
}

no_sessions() {
	[[ -z $(<"$STATUS/sessions") ]]
}

log_out() {
	srp_logout
	is_stock || wait_for 5 no_sessions
}

# assert_admitted ACL [OPTIONS]: a login succeeds, and it is this ACL's.
assert_admitted() {
	try_login "$SMALL${2:+,$2}"
	is_stock || assert_eq "$(status_field sessions acl)" "${1##*/}" "the session's ACL"
	log_out
}

# assert_refused REASON [OPTIONS]
assert_refused() {
	assert_rejected "$1" "$SMALL${2:+,$2}"
}

# The module's lines in the kernel's log.
target_log() {
	klog | sed -n 's/^.*ib_srpt: //p'
}

# The same, less the news of logins, logouts and ports.
target_complaints() {
	target_log | sed -E '/^session [0-9]+, |^[^ ]+ port [0-9]+ is (up|down)$/d'
}

# Run the command at the end of the module's last line, as if it were pasted.
paste_from_log() {
	local line

	line=$(target_complaints | tail -n 1)
	assert_match "$line" ' run: ' "the last line"
	bash -c "${line#* run: }" >/dev/null
}

# doctor EXIT-STATUS [WRAPPER...]: sets REPORT.
doctor() {
	local code=0

	REPORT=$("${@:2}" srptctl doctor 2>&1) || code=$?
	((code == $1)) || fail "doctor's status is $code, expected $1:"$'\n'"$REPORT"
}

# assert_reported REGEX
assert_reported() {
	assert_match "$REPORT" "$1" "doctor's report"
}

# paste_cure REGEX [' on the initiator']: run the first command for the target, or for
# the initiator, after this text in the report.
paste_cure() {
	local command

	command=$(sed -En "/$1/,\$s/^ +run${2:-}( \([^)]*\))?: //p" <<<"$REPORT")
	[[ $command ]] || fail "no command follows '$1' in:"$'\n'"$REPORT"
	bash -c "${command%%$'\n'*}" >/dev/null
}

# targetctl exits with 0 after an error, so its silence is the proof.
quiet_targetctl() {
	assert_eq "$(targetctl "$@" 2>&1)" "" "the output of targetctl $1"
}

# sorted FILE: a saved configuration, with every list in one order.
sorted() {
	jq -S 'walk(if type == "array" then sort else . end)' "$1"
}

# The target's side of a reboot.
reload_target() {
	srp_logout
	unload_target
	load_target "$@"
}

# Until the case or test ends, it has an empty directory for saved configurations.
# Sets SAVED_CONFIG.
hide_saved_config() {
	local dir=/etc/rtslib-fb-target

	[[ -d $dir ]] || dir=/etc/target
	mount -t tmpfs -o mode=755 saved "$dir"
	SAVED_CONFIG=$dir/saveconfig.json
	defer umount "$dir"
}
