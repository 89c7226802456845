#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: zfs
# timeout: 600
#
# The commands on real ZFS volumes, whose names and device numbers change.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"
. "$SUITE_DIR/lib/zfs.sh"

reboot_pool() {
	clear_with_rtslib
	export_pool tank
	import_pool tank "$TMP/vdev"
	find_zvol tank/vm
	ctl restore --boot
}

grows() {
	defer srp_logout
	ctl resize vm 16M
	login_from 0 2
	find_disk 0
	assert_eq "$(blockdev --getsize64 "$DISK")" $((16 << 20)) "the size that the host sees"
	round_trip "$DISK"
}

same_storage() {
	zfs snapshot tank/vm@before
	zfs rollback tank/vm@before
	reboot_pool
	is_running vm
	is_running image
}

renamed() {
	zfs rename tank/vm tank/vm-old
	find_zvol tank/vm-old
	zvol tank/vm 8
	is_refused 'no longer leads to .*tank/vm-old' resize vm 32M
	assert_eq "$(zfs get -Hpo value volsize tank/vm)" $((8 << 20)) "the new volume's size"
}

not_restored() {
	reboot_pool
	assert_fails is_running vm
	assert_said 'left out vm: .*other storage'
	find_zvol tank/vm-old
	is_refused 'saved as /backstores/block/vm' disk add x "$ZVOL"
	ctl disk accept vm
	is_running vm
}

load_zfs
truncate -s 256M "$TMP/vdev"
zfs_pool tank "$TMP/vdev"
zvol tank/vm 8
start_afresh
rxe_up 0
ctl disk add vm "$ZVOL"
ctl disk add image "$TMP/tank/image" --size 1M
ctl host add web "$(address 0 2)"
ctl map vm web
run_case "a volume grows" grows
run_case "a volume and an image are the same after a rollback and an import" same_storage
run_case "resize does not grow a volume that has taken another's name" renamed
run_case "nor does a boot export it, until it is accepted" not_restored
