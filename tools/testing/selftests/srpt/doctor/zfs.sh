#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: zfs
# timeout: 600
#
# doctor on real ZFS: a volume that is renamed or replaced, and sync=disabled.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"
. "$SUITE_DIR/lib/zfs.sh"

readonly VOLUME=/dev/zvol/tank/vms/vm1

make_pool() {
	load_zfs
	loop_device "$TMP/pool" 128
	zfs_pool tank "$LOOP"
	zfs create -p tank/vms/images
	zvol tank/vms/vm1 4
}

# leads_to DEVICE: which is empty for none.
leads_to() {
	zvol_links && [[ $(readlink -e $VOLUME) == "$1" ]]
}

unsynced() {
	zfs set sync=disabled tank
	defer zfs inherit sync tank
	doctor 1
	assert_reported 'error +disks: tank has sync=disabled, under [^ ]*/vm1, [^ ]*/vm2'
	assert_reported $'\n1 error,'
	paste_cure 'has sync=disabled'
	doctor 0
	assert_eq "$(zfs get -H -o value sync tank/vms)" disabled "the parent's setting"
	zfs set sync=disabled tank/vms/vm1
	doctor 1
	assert_reported $'tank/vms/vm1 has sync=disabled, under /backstores/block/vm1\n'
	paste_cure 'has sync=disabled'
}

# rename_and_cure [REPLACED]
rename_and_cure() {
	local held

	held=$(readlink -e $VOLUME)
	zfs rename tank/vms/vm1 tank/vms/vm1-old
	wait_for 10 leads_to ''
	(($# == 0)) || zvol tank/vms/vm1 4
	doctor 1
	assert_reported "error +disks: $VOLUME no longer leads to the device of /backstores/block/vm1"
	assert_reported 'tank/vms/vm1-old'
	paste_cure 'no longer leads'
	wait_for 10 leads_to "$held"
	doctor 0
}

other_volume_at_the_boot() {
	clear_with_rtslib
	zfs rename tank/vms/vm1 tank/vms/right
	wait_for 10 leads_to ''
	zvol tank/vms/vm1 4
	ctl restore --boot
	doctor 1
	assert_reported 'error +saved: /backstores/block/vm1 .* is saved, but not running'
	assert_match "$(tr -s ' \n' ' ' <<<"$REPORT")" 'is other storage than.*srptctl disk accept'
	assert_fails paste_cure 'is saved, but not running'
	zfs rename tank/vms/vm1 tank/vms/wrong
	zfs rename tank/vms/right tank/vms/vm1
	find_zvol tank/vms/wrong
	find_zvol tank/vms/vm1
	paste_cure 'is saved, but not running'
	doctor 0
}

rxe_up
make_pool
start_afresh
ctl disk add vm1 $VOLUME
ctl disk add vm2 "$TMP/tank/vms/images/vm2.img" --size 4M
ctl host add web "$(address 0 2)"
ctl map vm1 web
run_case "sync=disabled is one error for each setting, also when inherited" unsynced
run_case "a renamed volume is named, and renamed back" rename_and_cure
run_case "so is one whose name a new volume has got" rename_and_cure replaced
run_case "the boot leaves out other storage, and doctor says so" other_volume_at_the_boot
