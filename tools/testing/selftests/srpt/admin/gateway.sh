#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: quirks
#
# What the module gives Pacemaker: the attribute "fence", which waits for the disks, and roles.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/sharing.sh"
. "$SUITE_DIR/lib/load.sh"

readonly SG_NOT_READY=2 SET_PORT_GROUPS=(a4 0a 0 0 0 0 0 0 0 8 0 0)

# take_role ROLE
take_role() {
	srp_logout
	put "$TPG/fence" 1
	put "$TPG/role" "$1"
	put "$TPG/fence" 0
}

fence_waits_for_the_disk() {
	srp_login "$SMALL"
	put "/sys/class/srp_remote_ports/port-${HOST#host}:1/reconnect_delay" off
	put "/sys/class/srp_remote_ports/port-${HOST#host}:1/fast_io_fail_tmo" 0
	head -c 4096 /dev/urandom >"$TMP/late"
	hold_backend
	defer release_backend
	dd if="$TMP/late" of="$DISK" bs=4k oflag=direct status=none 2>/dev/null &
	wait_for 10 file_is "$TPG/backend_commands" 1
	assert_fails put "$TPG/fence" 1
	assert_klog 'not fenced yet, with 1 commands in a backend'
	assert_fails put "$TPG/role" standby
	release_backend
	put "$TPG/fence" 1
	cmp -n 4096 "$TMP/late" "$SLOW_IMAGE"
	assert_eq "$(<"$TPG/backend_commands")" 0 "the commands in a backend"
	wait $! || true
	srp_logout
}

fence_outlasts_enable() {
	put "$TPG/fence" 1
	disable_tpg
	enable_tpg
	assert_refused $NOT_SERVING
	assert_klog 'its TPG is fenced'
	doctor 1
	paste_cure 'is fenced'
	assert_admitted "$ACL"
}

peer_admits_nobody() {
	take_role peer
	defer take_role single
	assert_refused $NOT_SERVING
	assert_eq "$(srptctl status --json | jq '.exports | length')" 0 "the number of exports"
}

bad_values() {
	assert_fails put "$TPG/role" master
	assert_fails put "$TPG/fence" 2
	put "$TPG/attrib/write_back" all
	defer put "$TPG/attrib/write_back" none
	assert_fails put "$TPG/role" active
	assert_eq "$(<"$TPG/role") $(<"$TPG/fence")" 'single 0' "the role and the fence"
}

keys() {
	grep -c Key: "$BACKSTORE/pr/res_pr_registered_i_pts" || true
}

standby_keeps_no_key() {
	local action

	take_role standby
	defer take_role single
	srp_login "$SMALL"
	assert_status 0 sg_persist --out --register --param-sark=1 "$SG"
	assert_status 0 sg_persist --out --register-ignore --param-sark=1 "$SG"
	assert_eq "$(keys)" 0 "the number of keys"
	for action in reserve release clear preempt preempt-abort; do
		assert_status $SG_NOT_READY sg_persist --out "--$action" --prout-type=5 \
			--param-rk=1 --param-sark=2 "$SG"
	done
	assert_status $SG_NOT_READY sg_persist --read-keys "$SG"
	assert_status $SG_NOT_READY sg_raw -s 8 -i /dev/zero "$SG" "${SET_PORT_GROUPS[@]}"

	take_role active
	srp_login "$SMALL"
	assert_status 0 sg_persist --out --register --param-sark=1 "$SG"
	assert_eq "$(keys)" 1 "the number of keys on an active gateway"
}

rxe_up
load_unregistered_initiator
slow_device
defer unload_target
export_lun device "$SLOW_DEVICE"
run_case "a fence fails while a disk has a write, and holds once that has landed" \
	fence_waits_for_the_disk
run_case "a fence outlasts enable, and doctor says how to lift it" fence_outlasts_enable
run_case "a peer's TPG admits nobody, and is no export" peer_admits_nobody
run_case "other values are refused" bad_values
run_case "a standby keeps no key, and refuses all but a registration" standby_keeps_no_key
