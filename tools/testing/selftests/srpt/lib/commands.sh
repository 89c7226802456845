# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# srptctl's commands, for hosts that Soft-RoCE tells apart by their addresses.

. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/sharing.sh"

export LVM_SUPPRESS_FD_WARNINGS=1

# ctl ARGUMENT...: sets SAID.
ctl() {
	SAID=$(srptctl "$@" 2>&1) || fail "srptctl $* failed: $SAID"
}

# assert_said REGEX
assert_said() {
	assert_match "$SAID" "$1" "what srptctl said"
}

# paste_hint REGEX: run the host's command that has this purpose.
paste_hint() {
	local command

	command=$(sed -En "s|^run on [^(]*\($1[^)]*\): ||p" <<<"$SAID")
	[[ $command ]] || fail "no command for '$1' in:"$'\n'"$SAID"
	bash -c "$command" >/dev/null
}

# Prints all that runs and all that is saved, much faster than rtslib could.
snapshot() {
	find "$LIO"/{core,srpt} -name '*statistics' -prune -o -type d -print -o -type l -printf '%h %l\n' |
		sort
	grep -rsH '' "$LIO" --include={tag,blocked,limit_\*,write_protect,alua_access_state} \
		--include={enable,rdma_cm_port} | sort || true
	[[ ! -f $SAVED_CONFIG ]] || cat "$SAVED_CONFIG"
}

# changes_nothing COMMAND...
changes_nothing() {
	snapshot >"$TMP/snapshot"
	"$@"
	snapshot | diff "$TMP/snapshot" - >"$TMP/difference" ||
		fail "'$*' changed something: $(<"$TMP/difference")"
}

is_refused() {
	local status=0

	SAID=$(srptctl "${@:2}" 2>&1 </dev/null) || status=$?
	assert_said "$1"
	assert_eq "$status" 2 "the exit status"
}

# refuses REGEX ARGUMENT...
refuses() {
	changes_nothing is_refused "$@"
}

assert_saved_is_running() {
	quiet_targetctl save "$TMP/running.json"
	diff <(sorted "$SAVED_CONFIG") <(sorted "$TMP/running.json")
}

# address DEVICE HOST: each host is a number from 2, and has an address on each device.
address() {
	echo "198.18.$1.$2"
}

# login_from DEVICE HOST: sets HOST.
login_from() {
	rxe_use "$1"
	ip address replace "$(address "$@")/24" dev "srpt$1"
	srp_connect "$SMALL,src=$(address "$@"),initiator_ext=$2"
}

# assert_shut_out DEVICE HOST
assert_shut_out() {
	rxe_use "$1"
	assert_refused "$NO_ACL" "src=$(address "$@")"
}

# tpg_of DEVICE
tpg_of() {
	echo "$SRPT/0x$(port_gid "rxe$1" 1)/tpgt_1"
}

# acl_of DEVICE HOST
acl_of() {
	printf '%s/acls/0x%020dffffc612%02x%02x\n' "$(tpg_of "$1")" 0 "$1" "$2"
}

# An empty target, and a directory for the saved file as the package leaves it.
start_afresh() {
	hide_saved_config
	mkdir "${SAVED_CONFIG%/*}"/{pr,alua}
	defer clear_with_rtslib
	modprobe target_core_mod
}

# clear_target knows nothing of ALUA groups.
clear_with_rtslib() {
	srp_logout
	quiet_targetctl clear
}

# is_running DISK
is_running() {
	compgen -G "$LIO/core/*/$1" >/dev/null
}

# For a test whose cases each begin with nothing.
forget_disks() {
	clear_with_rtslib
	rm -f "${SAVED_CONFIG%/*}"/*.json
}
