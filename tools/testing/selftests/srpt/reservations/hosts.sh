#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Reservations and unit attentions belong to an initiator, not to a channel.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/sharing.sh"

readonly EXCLUSIVE_ACCESS=--prout-type=3

# write_block NODE CHANNEL
write_block() {
	on_channel "$2" sg_raw -s 512 -i /dev/zero "${SGS[$1]}" 2a 0 0 0 0 0 0 0 1 0
}

# assert_writes NODE STATUS: on both channels.
assert_writes() {
	assert_status "$2" write_block "$1" 0
	assert_status "$2" write_block "$1" 1
}

# assert_attention NODE TEXT: reported once, whichever channel asks.
assert_attention() {
	assert_match "$(on_channel 1 sg_turs -v "${SGS[$1]}" 2>&1 || true)" "$2" "the sense"
	assert_status 0 on_channel 0 sg_turs "${SGS[$1]}"
}

reserve6() {
	on_channel "$2" sg_raw "${SGS[$1]}" 16 0 0 0 0 0
}

release6() {
	on_channel "$2" sg_raw "${SGS[$1]}" 17 0 0 0 0 0
}

# persist NODE CHANNEL OPTION...
persist() {
	assert_status 0 on_channel "$2" sg_persist --no-inquiry --out "${@:3}" "${SGS[$1]}"
}

reserve6_fences() {
	assert_status 0 reserve6 0 0
	assert_writes 0 0
	assert_writes 1 "$SG_CONFLICT"
	assert_status "$SG_CONFLICT" reserve6 1 0
	assert_status 0 release6 1 0
	assert_writes 1 "$SG_CONFLICT"
	assert_status 0 release6 0 1
	assert_writes 1 0
}

reset_breaks_reserve6() {
	assert_status 0 reserve6 0 1
	sg_reset --no-esc --device "${SGS[1]}"
	assert_attention 0 'Bus device reset function occurred'
	# Older kernels tell only the others.
	sg_turs "${SGS[1]}" &>/dev/null || assert_eq $? "$SG_UNIT_ATTENTION"
	assert_writes 1 0
}

relogin_ends_reserve6() {
	assert_status 0 reserve6 0 1
	sg_reset --no-esc --host "${SGS[0]}"
	assert_attention 0 'I_T nexus loss occurred'
	assert_writes 1 0
}

new_lun_is_announced() {
	backstore ramdisk disk1 1
	add_lun 1
	assert_attention 0 'Reported luns data has changed'
	assert_attention 1 'Reported luns data has changed'
}

persistent_reservation_fences() {
	persist 0 0 --register --param-sark=a
	persist 1 0 --register --param-sark=b
	persist 0 1 --reserve --param-rk=a "$EXCLUSIVE_ACCESS"
	assert_writes 0 0
	assert_writes 1 "$SG_CONFLICT"

	sg_reset --no-esc --host "${SGS[0]}"
	assert_writes 0 0
	assert_writes 1 "$SG_CONFLICT"

	persist 1 1 --preempt-abort --param-rk=b --param-sark=a "$EXCLUSIVE_ACCESS"
	assert_attention 0 'Re(gistr|serv)ations preempted'
	assert_writes 0 "$SG_CONFLICT"
	assert_writes 1 0
	persist 1 0 --clear --param-rk=b
	assert_writes 0 0
}

aptpl_survives_a_reload() {
	persist 0 0 --register --param-sark=a --param-aptpl
	persist 1 0 --register --param-sark=b --param-aptpl
	persist 0 1 --reserve --param-rk=a "$EXCLUSIVE_ACCESS"
	targetctl save "$TMP/saved.json"
	srp_logout
	targetctl clear
	rmdir "$SRPT"
	rmmod ib_srpt

	targetctl restore "$TMP/saved.json"
	! is_stock || listen
	node_login 0
	node_login 1
	assert_match "$(sg_persist --no-inquiry --read-keys "${SGS[1]}")" '0xa.*0xb|0xb.*0xa' keys
	assert_writes 1 "$SG_CONFLICT"
	assert_writes 0 0
}

prepare_aptpl
rxe_up
export_lun fileio 1
serial=$(<"$BACKSTORE/wwn/vpd_unit_serial")
defer rm -f "$APTPL_DIR/aptpl_${serial##* }"
add_second_acl
node_login 0
node_login 1
run_case "RESERVE(6) fences the other initiator and spans channels" reserve6_fences
run_case "a LUN reset breaks RESERVE(6), with a unit attention" reset_breaks_reserve6
run_case "RESERVE(6) ends with its nexus, with a unit attention" relogin_ends_reserve6
run_case "a new LUN is announced once to each initiator" new_lun_is_announced
run_case "a persistent reservation fences, spans channels and is preempted" \
	persistent_reservation_fences
run_case "APTPL survives save, clear, a reload and restore" aptpl_survives_a_reload
