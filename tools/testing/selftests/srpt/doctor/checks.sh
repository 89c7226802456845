#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# srptctl doctor on a running kernel. tools/testing/srptctl has the cases that
# need other hardware.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"
. "$SUITE_DIR/lib/admin.sh"

nothing_there() {
	compgen -G '/sys/class/infiniband/*' >/dev/null && skip "this machine has a card"
	doctor 0
	assert_reported 'the ib_srpt module is not loaded'
	assert_reported 'there is no RDMA device'
}

no_subnet_manager() {
	doctor 1
	assert_reported 'error +subnet-manager: softib0 port 1 is stuck in Initialize with LID 0'
	assert_reported "no subnet manager.*opensm -g 0x${TARGET:18}"
}

# Port 2, which nobody exports, is still in Initialize.
healthy() {
	doctor 0
	assert_reported 'advice +subnet-manager: softib0 port 2 is stuck'
	assert_reported 'softib0 port 1 runs at 40 Gb/sec \(4X QDR\); ceiling 4000 MB/s'
	assert_reported 'This end supports [0-9]+X QDR, and the far end [0-9]+X QDR'
	assert_reported 'softib0 port 1 listens on the IB CM, and is advertised'
}

disabled() {
	disable_tpg
	doctor 1
	paste_cure 'is disabled'
	doctor 0
	assert_admitted "$ACL"
}

no_mapped_lun() {
	rm "$ACL/lun_0/lun"
	rmdir "$ACL/lun_0"
	srp_connect "$SMALL"
	doctor 1
	assert_reported "ACL ib.${INITIATOR#0x} .*has no mapped LUN"
	paste_cure 'has no mapped LUN'
	paste_cure 'has no mapped LUN' ' on the initiator'
	find_disk 0
	round_trip "$DISK"
}

saved() {
	doctor 0
	assert_reported 'the configuration is not saved'
	paste_cure 'is not saved'
	doctor 0
	assert_reported 'ok +saved'
	assert_reported '0 errors, 0 warnings'
}

# ib_srp tells two logins of one port apart by their port IDs alone.
printed_logins_work() {
	local port command

	softib_sm_start 2
	softib_wait_active 2
	reload_target srp_max_req_size=4148
	for port in 1 2; do
		softib_use "$port"
		disk_in_tpg
		add_acl "0x$LINK_LOCAL${INITIATOR:18}"
	done
	while read -r command; do
		bash -c "$command" 2>/dev/null
	done < <(srptctl status | sed -n 's/^ *Linux login: //p')
	assert_eq "$(status_field sessions port | xargs)" '1 2' "the ports in use"
	assert_eq "$(status_field sessions initiator_id | cut -c-16 | uniq | wc -l)" 2 \
		"the number of extensions"
}

# Both ACLs name one port ID, which allows no initiator_ext. No port of the lab reaches two
# targets, so the usual line for the second one stands in for the line for the first.
printed_logins_share_a_port() {
	local n own

	softib_down
	rxe_up 0
	rxe_up 1
	load_target
	listen
	own=$INITIATOR
	for n in 0 1; do
		rxe_use "$n"
		disk_in_tpg
		add_acl "$own"
	done
	put "$SRP_PORT/add_target" "$(srptctl status --json | jq -r '.exports[1].login')"
	assert_eq "$(status_field sessions device)" rxe1 "the device in use"
	# ib_srp doesn't say "Already connected", and the target keeps the login that it has.
	assert_rejected 0x10003
	assert_klog 'logged in here already with another id_ext'
}

no_privileges() {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

	doctor 0 "${nobody[@]}"
	assert_reported 'not running as root.*sudo srptctl doctor'
	assert_reported '0 errors, 1 warning'
	[[ $REPORT != *ibwarn* ]] || fail "libibmad's warnings are in the report"
	assert_match "$("${nobody[@]}" srptctl status)" 'unknown: only root'
}

start_dbus
hide_saved_config
run_case "no module and no card are said plainly" nothing_there
softib_load
softib_use 1
export_lun
run_case "a port in Initialize needs a subnet manager" no_subnet_manager
softib_sm_start 1
softib_wait_active 1
run_case "a healthy target exits with 0, and both ends of its cable answer" healthy
run_case "the command for a disabled TPG enables it" disabled
run_case "the commands for an ACL without a LUN bring the disk" no_mapped_lun
run_case "the command for an unsaved configuration saves it" saved
run_case "a lack of privileges is said plainly" no_privileges
run_case "each port's login line works, under a low limit on IUs" printed_logins_work
run_case "the second line differs from the first, even with ACLs by port ID" printed_logins_share_a_port
