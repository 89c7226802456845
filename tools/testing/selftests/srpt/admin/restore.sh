#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A configuration outlasts a reboot and its device, in whichever order they come.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/admin.sh"

readonly SAVED=$TMP/saved.json
# 198.18.0.2, the initiator's address on rxe0.
readonly ADDRESS_ACL=0x00000000000000000000ffffc6120002

# extension_acl N: the port ID of a login with initiator_ext=N.
extension_acl() {
	printf '0x%016x%s\n' "$1" "${INITIATOR:18}"
}

# Two targets with three ACLs each. Only extension 2 is read-only.
save_two_targets() {
	local n

	# Its first run sets LIO's dbroot, which a backstore would prevent.
	quiet_targetctl clear
	listen
	for n in 1 0; do
		rxe_use "$n"
		backstore fileio "disk$n" 1
		add_tpg
		add_lun 0
		add_acl "$(extension_acl 1)"
		add_acl "$(extension_acl 2)"
		echo 1 >"$ACL/lun_0/write_protect"
		add_acl "$ADDRESS_ACL"
		echo $((512 << n)) >"$TPG/attrib/srp_sq_size"
		enable_tpg
	done
	quiet_targetctl save "$SAVED"
}

serves() {
	srp_login "$SMALL${1:+,$1}"
	round_trip "$DISK"
	log_out
}

restored_before_the_device() {
	rxe_down 0
	rxe_down 1
	reload_target
	quiet_targetctl restore "$SAVED"
	assert_klog "ib_srpt: .*${TARGET#0x}.* no port"
	doctor 1
	assert_reported "ib.${TARGET#0x} has no port"
	rxe_up 1
	rxe_up 0
	serves initiator_ext=1
}

nothing_is_lost() {
	local n

	quiet_targetctl save "$TMP/again.json"
	assert_eq "$(jq '[.targets[].tpgs[].node_acls[]] | length' "$SAVED")" 6 "the ACL count"
	# configfs lists directories in the order of their making.
	diff <(sorted "$SAVED") <(sorted "$TMP/again.json")
	for n in 0 1; do
		rxe_use "$n"
		serves initiator_ext=1
		srp_login "$SMALL,initiator_ext=2"
		assert_eq "$(<"/sys/block/${DISK##*/}/ro")" 1 "the disk's read-only flag"
		log_out
	done
}

address_acl_survived() {
	assert_admitted "$ADDRESS_ACL"
	assert_eq "$(scripted_login --ip "$TARGET_ADDRESS" "$RDMA_CM_PORT" \
		--src "$TARGET_ADDRESS" --id "${ADDRESS_ACL#0x}" || true)" "rejected $NO_ACL"
}

written_while_the_device_is_gone() {
	rxe_down
	disable_tpg
	echo 256 >"$TPG/attrib/srp_sq_size"
	echo 1 >"$TPG/attrib/use_srq"
	add_acl "$(extension_acl 3)"
	enable_tpg
	rxe_up
	assert_admitted "$ACL" initiator_ext=3
	serves initiator_ext=3
}

assert_listener() {
	assert_eq "$(<"$SRPT/discovery_auth/rdma_cm_port")" "$1" "the listener's port"
	assert_eq "$(<"$TPG/attrib/rdma_cm_port")" "$1" "the attribute"
}

listener_from_the_parameter() {
	reload_target rdma_cm_port="$RDMA_CM_PORT"
	disk_in_tpg
	add_acl
	assert_listener "$RDMA_CM_PORT"
	srp_login "$SMALL"
	echo 0 >"$TPG/attrib/rdma_cm_port"
	echo "$RDMA_CM_PORT" >"$TPG/attrib/rdma_cm_port"
	assert_listener "$RDMA_CM_PORT"
	round_trip "$DISK"
	assert_no_recovery
	log_out
	assert_admitted "$ACL"

	listen 0
	assert_listener 0
	assert_fails try_login "$SMALL"
	echo 5556 >"$TPG/attrib/rdma_cm_port"
	assert_listener 5556
	assert_admitted "$ACL" "dest=$TARGET_ADDRESS:5556"
}

rxe_up 1
rxe_up 0
load_scripted
load_target
save_two_targets
run_case "an export restored before its device serves when that appears" \
	restored_before_the_device
run_case "two targets with several ACLs each lose nothing" nothing_is_lost
run_case "a restored IPv4 ACL admits the address, not a peer that claims it" \
	address_acl_survived
run_case "a TPG changed while its device is gone serves when that returns" \
	written_while_the_device_is_gone
run_case "the attribute shows the listener, and only discovery_auth stops it" \
	listener_from_the_parameter
