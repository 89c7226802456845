#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: quirks
# timeout: 600
#
# A new port, of the target or of a host, takes over the reservations, so a fenced
# host stays fenced. The holder's LUN 0 is saved with APTPL, and LUN 1 is not.
# LUN 2 is saved too, and its disk is absent during each change.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"

readonly HOLDER=2 FENCED=3 NEW_HOLDER=4 KEY=c0de

use_lun() {
	find_disk "$1"
	wait_for 5 sg_turs "$SG" &>/dev/null
}

# reserve LUN [OPTION]
reserve() {
	use_lun "$1"
	assert_status 0 sg_persist --out --register --param-sark=$KEY "${@:2}" "$SG"
	assert_status 0 sg_persist --out --reserve --prout-type=5 --param-rk=$KEY "$SG"
}

# assert_writes DEVICE HOST STATUS LUN...
assert_writes() {
	local lun

	login_from "$1" "$2"
	for lun in "${@:4}"; do
		use_lun "$lun"
		assert_status "$3" sg_raw -s 512 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 1 0
		assert_match "$(sg_persist -n -k "$SG")" "1 registered .* 0x$KEY\$" "the list of keys"
	done
	log_out
}

# assert_fence DEVICE HOLDER LUN...
assert_fence() {
	assert_writes "$1" $FENCED "$SG_CONFLICT" "${@:3}"
	assert_writes "$1" "$2" 0 "${@:3}"
}

# rtslib sets up in one start what would take the commands eight.
set_up() {
	python3 - "${TARGET#0x}" "$TMP" "$(acl_of 0 $HOLDER)" "$(acl_of 0 $FENCED)" <<-'END'
		import sys
		from rtslib_fb import *
		RTSRoot()
		target, directory, holder, fenced = sys.argv[1:]
		tpg = TPG(Target(FabricModule("srpt"), target), 1)
		tpg.set_attribute("rdma_cm_port", 5555)
		for number in range(3):
		    with open(f"{directory}/{number}.img", "w") as image:
		        image.truncate(1 << 20)
		    tpg.lun(number, FileIOStorageObject(f"disk{number}", image.name, 1 << 20))
		for tag, path in ("holder", holder), ("fenced", fenced):
		    acl = tpg.node_acl(path[-32:])
		    acl.tag = tag
		    for number in range(3):
		        acl.mapped_lun(number, number)
		tpg.enable = True
		RTSRoot().save_to_file()
	END
	login_from 0 $HOLDER
	reserve 0 --param-aptpl
	reserve 1
	reserve 2 --param-aptpl
	log_out
	lose_third_disk
}

# As in a shutdown, its keys stay saved since its TPG is not serving.
lose_third_disk() {
	put "$(tpg_of 0)/enable" 0
	python3 -c 'import rtslib_fb; rtslib_fb.FileIOStorageObject("disk2").delete()'
	put "$(tpg_of 0)/enable" 1
}

# The new card gets the old one's addresses, so the hosts keep their ACLs.
new_target_port() {
	local old=$TARGET

	rxe_down 0
	ip link set srpt0 address 02:00:00:00:00:aa
	rxe_up 0
	changes_nothing ctl replace "$old" rxe0/1 --dry-run
	ctl replace "$old" rxe0/1
	assert_fails test -e "$SRPT/$old"
	changes_nothing ctl replace "$old" rxe0/1
	ctl restore --missing
	assert_fence 0 $HOLDER 0 1 2
}

new_host_port() {
	lose_third_disk
	login_from 0 $HOLDER
	refuses 'last path from holder' replace "$(address 0 $HOLDER)" "$(address 0 $NEW_HOLDER)"
	log_out
	refuses 'belongs to fenced' replace "$(address 0 $HOLDER)" "$(address 0 $FENCED)"
	ctl replace "$(address 0 $HOLDER)" "$(address 0 $NEW_HOLDER)"
	assert_eq "$(<"$(acl_of 0 $NEW_HOLDER)/tag")" holder "the new port's host"
	assert_shut_out 0 $HOLDER
	ctl restore --missing
	assert_fence 0 $NEW_HOLDER 0 1 2
}

after_a_restore() {
	assert_saved_is_running
	quiet_targetctl restore
	assert_fence 0 $NEW_HOLDER 0 2
}

third_file() {
	echo "${SAVED_CONFIG%/*}/pr/aptpl_$(jq -r '.storage_objects[] | select(.name == "disk2").wwn' \
		"$SAVED_CONFIG")"
}

# torn_file OPTION
torn_file() {
	local file

	file=$(third_file)
	lose_third_disk
	cp "$file" "${file/aptpl_/spare_}"
	: >"$file"
	ctl restore "$1"
	assert_fence 0 $NEW_HOLDER 2
}

# The step that fails comes after the mappings.
failed_restore() {
	lose_third_disk
	PYTHONPATH=$SUITE_DIR/../../../srptctl python3 -B - restore --missing <<-'END'
		from unittest import mock
		from srptconf import cli
		with mock.patch("srptconf.apply.set_acls", side_effect=[OSError("it fails"), None]):
		    assert cli.main()
	END
	ctl restore --missing
	assert_fence 0 $NEW_HOLDER 2
}

unmapped_while_disabled() {
	put "$(tpg_of 0)/enable" 0
	defer put "$(tpg_of 0)/enable" 1
	is_refused "disk2 can't be ended through a disabled target" unmap disk2 holder
}

unmapped_while_absent() {
	lose_third_disk
	ctl unmap disk2 holder
	ctl restore --missing
	assert_match "$(<"$(echo "$LIO"/core/*/disk2)/pr/res_holder")" '^No ' "the holder"
	ctl map disk2 holder
}

unfit_acls() {
	local new holder text

	new=$(tpg_of 0)/acls/$INITIATOR holder=$(acl_of 0 $NEW_HOLDER)
	mkdir "$new"
	defer rmdir "$new"
	for text in '' / a/b a/b/acls/ "${holder#"$SRPT/"}0" "${holder#"$SRPT/"}"; do
		assert_fails put "$new/inherit" "$text"
	done
	put "$holder/inherit" "${holder#"$SRPT/"}"
	assert_fence 0 $NEW_HOLDER 0
}

# A fence of the key would not wait for what the session still has in the disk.
unfit_moments() {
	local holder fenced

	defer log_out
	holder=$(acl_of 0 $NEW_HOLDER) fenced=$(acl_of 0 $FENCED)
	login_from 0 $NEW_HOLDER
	assert_match "$(put "$fenced/inherit" "${holder#"$SRPT/"}" 2>&1 || true)" 'busy'
	log_out
	login_from 0 $FENCED
	use_lun 0
	assert_status 0 sg_persist --out --register --param-sark=bad --param-aptpl "$SG"
	assert_match "$(put "$fenced/inherit" "${holder#"$SRPT/"}" 2>&1 || true)" 'exists'
	log_out
	put "$fenced/tag" holder
	ctl limit holder --depth 9
	refuses 'registered another key' replace "$(address 0 $NEW_HOLDER)" "$(address 0 $FENCED)"
}

start_afresh
rxe_up 0
set_up
run_case "a target's new port keeps its reservations" new_target_port
run_case "a host's new port keeps its reservations, and its name" new_host_port
run_case "the moved reservations are restored" after_a_restore
run_case "a late disk whose file is empty is restored from the spare" torn_file --missing
run_case "a boot restores a disk whose file is empty from the spare" torn_file --boot
run_case "a restore that is taken back keeps the saved keys" failed_restore
run_case "unmap refuses to leave a key in a disabled target" unmapped_while_disabled
run_case "unmap ends the keys of an absent disk" unmapped_while_absent
run_case "a new ACL that lacks the disks, or a bad name, takes no key" unfit_acls
run_case "no key leaves an ACL that is in use, or displaces another" unfit_moments
