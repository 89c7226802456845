#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Whom ACLs, TPGs and demo mode admit, over the RDMA CM.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"

ipv4_acl() {
	disk_in_tpg "$TARGET_GUID"
	add_acl "$TARGET_ADDRESS"
	assert_refused "$NO_ACL"
	remove_acl "$ACL"
	add_acl "$INITIATOR_ADDRESS"
	assert_admitted "$ACL"
	assert_refused "$NO_ACL" "src=$TARGET_ADDRESS"
}

ipv6_acl() {
	ip address add 2001:db8::1/64 dev srpt0 nodad
	ip address add 2001:db8::2/64 dev srpt0 nodad
	wait_for 5 grep -qs '^2001:0db8:.*:0002$' /sys/class/infiniband/rxe0/ports/1/gids/?
	LOGIN_PATH="dest=[2001:db8::1]:$RDMA_CM_PORT"
	disk_in_tpg "$TARGET_GUID"
	add_acl 2001:0db8:0000:0000:0000:0000:0000:0002
	assert_admitted "$ACL" 'src=[2001:db8::2]'
	assert_refused "$NO_ACL" 'src=[2001:db8::1]'
}

# Sets OTHER_TPG, which admits extension 1. TPG admits extension 0.
two_tpgs() {
	disk_in_tpg "$TARGET" rxe0-port1
	add_acl "0x0000000000000001${INITIATOR:18}"
	OTHER_TPG=$TPG
	disk_in_tpg "$TARGET" tpgt_7
	add_acl
}

disabled_beside_enabled() {
	two_tpgs
	disable_tpg
	disable_tpg "$OTHER_TPG"
	enable_tpg "$OTHER_TPG"
	assert_refused "$NOT_SERVING"
	try_login "$SMALL,initiator_ext=1"
	log_out
	enable_tpg
	disable_tpg "$OTHER_TPG"
	assert_refused "$NOT_SERVING" initiator_ext=1
	assert_admitted "$ACL"
}

attributes_are_per_tpg() {
	local pair name before

	two_tpgs
	for pair in srp_max_rdma_size=131072 srp_max_rsp_size=512 srp_sq_size=128 use_srq=1 \
		generate_node_acls=1; do
		name=${pair%=*}
		before=$(<"$OTHER_TPG/attrib/$name")
		echo "${pair#*=}" >"$TPG/attrib/$name"
		assert_eq "$(<"$TPG/attrib/$name")" "${pair#*=}" "$name"
		assert_eq "$(<"$OTHER_TPG/attrib/$name")" "$before" "the other TPG's $name"
	done
}

one_tpg_is_removed() {
	two_tpgs
	srp_login "$SMALL"
	remove_tpg "$OTHER_TPG"
	round_trip "$DISK"
	assert_no_recovery
	log_out
	assert_admitted "$ACL"
}

precedence() {
	local name names=("$INITIATOR" "0x$LINK_LOCAL${INITIATOR:18}" "$INITIATOR_ADDRESS")

	disk_in_tpg
	echo 1 >"$TPG/attrib/generate_node_acls"
	# Neither the order of their making nor its reverse is the right one.
	for name in "${names[1]}" "${names[0]}" "${names[2]}"; do
		add_acl "$name"
	done
	for name in "${names[@]}"; do
		assert_admitted "$name"
		remove_acl "$TPG/acls/$name"
	done
	try_login "$SMALL"
	assert_eq "$(status_field sessions dynamic)" 1 "the session's demo flag"
}

demo_mode() {
	disk_in_tpg
	assert_refused "$NO_ACL"
	echo 1 >"$TPG/attrib/generate_node_acls"
	srp_login "$SMALL"
	dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct status=none
	# Past the initiator's own check, so that it is the target that refuses.
	assert_match "$(sg_raw -s 512 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 1 0 2>&1 || true)" \
		'Write protected'
	log_out
	echo 0 >"$TPG/attrib/demo_mode_write_protect"
	srp_login "$SMALL"
	round_trip "$DISK"
	log_out
	echo 0 >"$TPG/attrib/generate_node_acls"
	assert_refused "$NO_ACL"
}

production_write_protect() {
	disk_in_tpg
	echo 1 >"$TPG/attrib/prod_mode_write_protect"
	add_acl
	assert_eq "$(<"$ACL/lun_0/write_protect")" 1 "write_protect of a new mapping"
}

no_demo_session() {
	[[ $(<"$STATUS/sessions") != *dynamic=1* ]]
}

# A demo session ends when its initiator gets an ACL, so that the ACL applies.
demo_mode_shadows_nothing() {
	disk_in_tpg "$TARGET" demo
	echo 1 >"$TPG/attrib/generate_node_acls"
	try_login "$SMALL"
	disk_in_tpg
	add_acl "$INITIATOR_ADDRESS"
	wait_for 2 no_demo_session
	log_out
	assert_admitted "$ACL"
}

# LIO would find the cached ACL first, as it has the initiator's exact port ID.
cached_demo_acl_shadows_nothing() {
	disk_in_tpg
	echo 1 >"$TPG/attrib/generate_node_acls"
	echo 1 >"$TPG/attrib/cache_dynamic_acls"
	try_login "$SMALL"
	log_out
	add_acl "$INITIATOR_ADDRESS"
	assert_admitted "$ACL"
	add_acl
	srp_login "$SMALL"
	round_trip "$DISK"
}

cached_demo_acls_are_bounded() {
	local extension

	disk_in_tpg
	echo 1 >"$TPG/attrib/generate_node_acls"
	echo 1 >"$TPG/attrib/cache_dynamic_acls"
	defer put "$PARAMETERS/max_channels" "$(<"$PARAMETERS/max_channels")"
	echo 1 >"$PARAMETERS/max_channels"
	for extension in 1 2; do
		try_login "$SMALL,initiator_ext=$extension"
		log_out
	done
	assert_refused "$CHANNEL_LIMIT" initiator_ext=3
	assert_klog 'limit on cached ACLs.*max_channels'
	try_login "$SMALL,initiator_ext=1"
}

rxe_up
load_target
listen
run_case "an IPv4 ACL admits that peer and no other" ipv4_acl
run_case "an IPv6 ACL admits that peer and no other" ipv6_acl
run_case "a disabled TPG admits nobody beside an enabled one" disabled_beside_enabled
run_case "attributes belong to one TPG" attributes_are_per_tpg
run_case "a TPG keeps serving when another on its port is removed" one_tpg_is_removed
run_case "the port ID wins, then the GID, the address and demo mode" precedence
run_case "demo mode is off, and then read-only, by default" demo_mode
run_case "prod_mode_write_protect makes new mappings read-only" production_write_protect
run_case "demo mode in another TPG never shadows an ACL" demo_mode_shadows_nothing
run_case "an ACL cached by demo mode never shadows an ACL" cached_demo_acl_shadows_nothing
run_case "demo mode caches twice max_channels ACLs, and no more" cached_demo_acls_are_bounded
