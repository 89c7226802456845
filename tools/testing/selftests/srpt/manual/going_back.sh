#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: needs-stock
#
# The manual's way back, srpt-ng-to-stock, leaves a configuration that the
# kernel's own driver restores and serves to the same initiators.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/manual.sh"

readonly SAVED=/etc/rtslib-fb-target/saveconfig.json
PATH=$MANUAL/../scripts/install:$PATH

follow_page() {
	manual_commands migration back-config >"$TMP/page"
	bash -e "$TMP/page"
}

# port_id EXTENSION: the 32 digits of a login with that initiator_ext.
port_id() {
	printf '%016x%s\n' "$1" "${INITIATOR:18}"
}

# saved_acls FILE
saved_acls() {
	jq -r '[.targets[].tpgs[].node_acls[].node_wwn] | sort | join(" ")' "$1"
}

# modprobe prefers srpt-ng, so the kernel's own driver is loaded by its path.
switch_to_stock() {
	srp_logout
	unload_target
	insmod "/lib/modules/$(uname -r)"/kernel/drivers/infiniband/ulp/srpt/ib_srpt.ko*
	SRPT_STOCK=1 load_target
}

stock_serves_the_converted_file() {
	local gid=$LINK_LOCAL${INITIATOR:18} extension

	defer unload_target
	defer srp_logout
	load_target
	# The first run of targetctl sets LIO's dbroot, which a backstore would prevent.
	quiet_targetctl clear
	listen
	backstore fileio disk0 1
	add_tpg
	add_lun 0
	add_acl "0x$gid"
	add_acl "0x$(port_id 3)"
	add_acl "0x$(port_id 4)"
	put "$ACL/attrib/blocked" 1
	echo 512 >"$TPG/attrib/srp_sq_size"
	enable_tpg
	srp_login "$SMALL,initiator_ext=1"
	srp_login "$SMALL,initiator_ext=2"

	follow_page
	assert_eq "$(saved_acls $SAVED)" "ib.$(port_id 1) ib.$(port_id 2) ib.$(port_id 3)" \
		"the converted list of ACLs"
	assert_eq "$(saved_acls $SAVED.srpt-ng)" "ib.$(port_id 3) ib.$(port_id 4) ib.$gid" \
		"the copy's list of ACLs"
	assert_eq "$(stat -c %a $SAVED)" 600 "the converted file's mode"

	switch_to_stock
	quiet_targetctl restore $SAVED
	assert_eq "$(<"$TPG/attrib/srp_sq_size")" 512 srp_sq_size
	listen
	for extension in 1 2 3; do
		srp_login "$SMALL,initiator_ext=$extension"
		round_trip "$DISK"
	done
}

nothing_is_written_without_the_driver() {
	local status=0

	echo untouched >$SAVED
	follow_page 2>"$TMP/error" || status=$?
	assert_eq $status 1 "the exit status"
	assert_match "$(<"$TMP/error")" 'with srpt-ng loaded' "the message"
	assert_eq "$(<$SAVED)" untouched "the saved configuration"
}

hide_saved_config
rxe_up
run_case "the kernel's own driver serves a converted configuration" stock_serves_the_converted_file
run_case "without srpt-ng loaded, the saved configuration stays as it is" \
	nothing_is_written_without_the_driver
