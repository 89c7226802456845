#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# No command lets a host take one disk for another. Each case has hosts of its own.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"

# delete_mapping HOST LUN: as targetcli does.
delete_mapping() {
	find "$(acl_of 0 "$1")/lun_$2" -type l -delete
	rmdir "$(acl_of 0 "$1")/lun_$2"
}

# with_disk NAME HOST DISK: a new host that has this disk as LUN 0.
with_disk() {
	ctl host add "$1" "$(address 0 "$2")"
	ctl map "$3" "$1" --lun 0
}

stale_device() {
	defer srp_logout
	with_disk web 2 a
	login_from 0 2
	find_disk 0
	ctl unmap a web
	ctl map b web
	assert_fails dd if=/dev/urandom of="$DISK" bs=4k count=1 oflag=direct
	cmp -n 4096 "$TMP/b.img" /dev/zero
	assert_said 'web has b as LUN 1'
	refuses 'web may still know LUN 0 as a.*--force' map c web --lun 0
	paste_hint 'on ESXi'
	assert_fails test -b "$DISK"
	ctl map a web
	assert_said 'web has a as LUN 0'
}

removed_disk() {
	ctl disk add gone "$TMP/gone.img" --size 1M
	with_disk db 3 gone
	ctl disk remove gone
	quiet_targetctl save
	ctl restore --boot
	ctl disk add gone "$TMP/gone.img"
	ctl map gone db
	assert_said 'db has gone as LUN 1'
	ctl map c db --lun 0 --force
	ctl unmap c db
	ctl map c db
	assert_said 'db has c as LUN 0'
}

other_ports() {
	with_disk old 4 a
	with_disk new 5 c
	ctl host remove old
	refuses 'may still know LUN 0 as a' host add new "$(address 0 4)"
	is_refused 'may still know LUN 0 as a' replace "$(address 0 5)" "$(address 0 4)"
	ctl host add renamed "$(address 0 4)"
	is_refused 'may still know LUN 0 as a' map c renamed --lun 0
}

deleted_in_targetcli() {
	ctl host add hand "$(address 0 6)"
	map_lun "$(acl_of 0 6)" 0
	quiet_targetctl save
	delete_mapping 6 0
	is_refused 'may still know LUN 0 as a' map c hand --lun 0
}

late_disk() {
	ctl disk add late "$TMP/late.img" --size 1M
	with_disk slow 7 c
	ctl map late slow --lun 1
	ctl unmap c slow
	python3 -c 'import rtslib_fb; rtslib_fb.FileIOStorageObject("late").delete()'
	map_lun "$(acl_of 0 7)" 1
	ctl unblock slow
	assert_said 'so LUN 2 is saved for the absent .*late'
}

demo_mode() {
	put "$(tpg_of 0)/attrib/generate_node_acls" 1
	defer put "$(tpg_of 0)/attrib/generate_node_acls" 0
	ctl host add guest "$(address 0 8)"
	is_refused 'may still know LUN 0 as a' map b guest --lun 0
}

all_used() {
	ctl host add busy "$(address 0 9)"
	jq '.numbers.busy = ([range(256) | {(tostring): {"5e": "former"}}] | add)' \
		"${SAVED_CONFIG%/*}/srptctl.json" >"$TMP/ledger"
	cp "$TMP/ledger" "${SAVED_CONFIG%/*}/srptctl.json"
	is_refused 'every LUN from 0 to 255 .*--lun 0' map a busy
}

one_port_one_host() {
	local guid=0002c90300b17f31 other=0002c90300b17f32

	ctl host add by_gid $guid
	ctl host add by_id "0000000000000001$other"
	refuses 'belongs to by_gid already' host add thief "0000000000000000$guid"
	is_refused 'belongs to by_id already' host add thief $other
	is_refused 'belongs to by_gid already' replace "0000000000000001$other" "0000000000000001$guid"
}

port_of_an_address() {
	defer srp_logout
	ctl host add by_address "$(address 0 10)"
	login_from 0 10
	is_refused 'belongs to by_address already' host add thief "$(port_gid rxe0 1)"
}

one_name_one_disk() {
	python3 - <<-END
		from rtslib_fb import RDMCPStorageObject
		for serial in "lun1", "vol1": RDMCPStorageObject(serial, 1 << 20, serial)
	END
	ctl host add twins "$(address 0 11)"
	ctl map lun1 twins
	is_refused 'twins would take vol1 and lun1 for one disk' map vol1 twins
}

start_afresh
rxe_up 0
for name in a b c; do
	ctl disk add $name "$TMP/$name.img" --size 1M
done
run_case "a write for an unmapped disk does not land on the next" stale_device
run_case "a removed disk's number outlasts a save and a boot, until it is forced" removed_disk
run_case "a port's numbers follow it to another host" other_ports
run_case "a number that targetcli has freed is not given out" deleted_in_targetcli
run_case "a late disk that has lost its number gets none that is known" late_disk
run_case "a host may know the numbers of demo mode" demo_mode
run_case "when every number is known, map says how to reuse one" all_used
run_case "a port is not given to a second host by another of its names" one_port_one_host
run_case "nor is a port that is logged in by its address" port_of_an_address
run_case "a host gets no two disks with one NAA name" one_name_one_disk
