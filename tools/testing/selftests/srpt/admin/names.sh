#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the names of targets and ACLs mean on InfiniBand, however they are spelt.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/admin.sh"

# spell DIGITS: sets SPELLINGS to what people copy from ibstat, sysfs or a log.
spell() {
	local colons

	colons=$(with_colons "$1")
	SPELLINGS=("0x$1" "$1" "0X${1^^}" "$colons" "${colons^^}" "0x$colons" "ib.$1"
		"0x$1"$'\n' "$colons"$'\n')
}

# assert_taken DIRECTORY NAME...
assert_taken() {
	local before=("$1"/*) after

	klog_mark
	assert_fails env -C "$1" mkdir -- "${@:2}"
	after=("$1"/*)
	assert_eq "${after[*]}" "${before[*]}" "the directory"
	assert_klog 'ib_srpt: .*exists already'
}

# spellings TARGET-DIGITS ACL-DIGITS: each spelling serves, and excludes the others.
spellings() {
	local targets acls i

	spell "$1" && targets=("${SPELLINGS[@]}")
	spell "$2" && acls=("${SPELLINGS[@]}")
	defer end_exports
	for i in "${!targets[@]}"; do
		add_tpg "${targets[i]}"
		add_acl "${acls[i]}"
		enable_tpg
		try_login "$SMALL" || fail "no login to '${targets[i]}' as '${acls[i]}'"
		srp_logout
		if ((i == 0)); then
			assert_taken "$SRPT" "${targets[@]}"
			assert_taken "$TPG/acls" "${acls[@]}"
		fi
		rmdir "$ACL" "$TPG" "${TPG%/*}"
	done
}

# assert_explained DIRECTORY NAME
assert_explained() {
	klog_mark
	assert_fails mkdir "$1/$2"
	assert_klog 'ib_srpt: .*32 hex'
}

nonsense() {
	local name

	disk_in_tpg
	for name in "${TARGET%?}" "${TARGET}0" "${TARGET%?}g" 192.0.2.1; do
		assert_explained "$SRPT" "$name"
	done
	for name in iqn.2003-01.org.example:host "${INITIATOR%?}" 192.0.2.256; do
		assert_explained "$TPG/acls" "$name"
	done
	# The card may come later, and so may the initiator.
	mkdir "$SRPT/0x${LINK_LOCAL}0123456789abcdef" "$TPG/acls/0123:4567:89ab:cdef"
}

gid_acl() {
	local gid_acl

	disk_in_tpg
	add_acl "0x$(softib_gid 1 1)"
	gid_acl=$ACL
	add_acl "0x0000000000000007${INITIATOR:18}"
	assert_admitted "$gid_acl"
	assert_admitted "$gid_acl" initiator_ext=123456789abcdef0
	assert_admitted "$ACL" initiator_ext=7
}

gid_comes_from_the_path() {
	local guid=0123456789abcdef

	disk_in_tpg
	add_acl "0x$LINK_LOCAL$guid"
	assert_eq "$(scripted_login --ib softib1/1 softib0/1 --id "0000000000000000$guid" ||
		(($? == 1)))" "rejected $NO_ACL"
}

port_id_does_not_widen() {
	disk_in_tpg
	add_acl
	add_acl "0xfec0000000000000${INITIATOR:18}"
	assert_refused "$NO_ACL" initiator_ext=1
}

port_name_is_canonical() {
	disk_in_tpg "$(with_colons "$TARGET")"
	add_acl
	srp_login "$SMALL"
	assert_match "$(sg_vpd --page=di "$SG")" "$TARGET,t,0x0001"
}

prefix_is() {
	[[ $(softib_gid 0 1) == "$1"* && $(softib_gid 1 1) == "$1"* ]]
}

another_subnet_prefix() {
	local prefix=fec0000000000042

	disk_in_tpg
	add_acl "0x$LINK_LOCAL${INITIATOR:18}"
	softib_sm_stop 1
	softib_sm_start 1 --subnet_prefix "0x$prefix"
	softib_wait_active 1
	wait_for 10 prefix_is "$prefix"
	softib_use 1
	assert_admitted "$ACL"
	remove_acl "$ACL"
	add_acl "0x$prefix${INITIATOR:18}"
	assert_admitted "$ACL" initiator_ext=1
}

softib_up
load_scripted
load_target
run_case "each spelling of a GID and a port ID names the same thing" \
	spellings "${TARGET#0x}" "${INITIATOR#0x}"
run_case "each spelling of a port GUID names the same thing" \
	spellings "${TARGET:18}" "${INITIATOR:18}"
run_case "only a name that can never match is refused, with the valid forms" nonsense
run_case "a GID ACL matches any extension, and an exact port ID wins" gid_acl
run_case "a GID ACL ignores what the initiator claims" gid_comes_from_the_path
run_case "a port ID ACL admits no other extension" port_id_does_not_widen
run_case "the port name in VPD page 0x83 has one spelling" port_name_is_canonical
run_case "names survive a change of subnet prefix" another_subnet_prefix
