#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# doctor on disks that are lost, full, in standby or stalled.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"

readonly POOL=$TMP/pool IMAGE=$TMP/pool/image

export_backstore() {
	defer end_exports
	add_tpg
	add_lun 0
	add_acl
	enable_tpg
}

# A 16 MiB image, on a file system with space for half of it.
export_image() {
	mkdir -p "$POOL"
	mount -t tmpfs -o size=8M pool "$POOL"
	defer umount "$POOL"
	truncate -s 16M "$IMAGE"
	backstore file_device image "$IMAGE,fd_dev_size=$((16 << 20))"
	export_backstore
}

# map NAME TABLE
map() {
	dmsetup create "$1" --noudevsync <<<"$2"
	defer dmsetup remove --retry --noudevsync "$1"
}

lost_image() {
	export_image
	doctor 0
	assert_reported "ok +disks: /backstores/fileio/image is on $IMAGE"
	truncate -s 0 "$IMAGE"
	doctor 1
	assert_reported "$IMAGE is 0 bytes long"
	paste_cure 'is 0 bytes long'

	mount -t tmpfs late "$POOL"
	defer umount "$POOL"
	doctor 1
	assert_reported "$IMAGE was deleted or moved while exported"
	truncate -s 16M "$IMAGE"
	doctor 1
	assert_reported "$IMAGE was replaced or mounted over while exported"
}

image_in_use_here() {
	export_image
	loop_device "$IMAGE" 16
	mkfs.ext4 -q -O ^has_journal "$LOOP"
	mkdir "$TMP/mnt"
	mount "$LOOP" "$TMP/mnt"
	defer umount "$TMP/mnt"
	doctor 0
	assert_reported "warning +disks: $IMAGE is mounted on $TMP/mnt"
	paste_cure 'is mounted on'
}

full_file_system() {
	export_image
	fallocate -l 7400K "$POOL/other"
	doctor 1
	assert_reported "error +space: the file system under $IMAGE is full"
	paste_cure 'is full'
	mount -o remount,size=32M "$POOL"
	fallocate -l 30M "$POOL/other"
	doctor 0
	assert_reported "warning +space: the file system under $IMAGE is 93% full"
}

# The pool has 128 blocks of 64 KiB.
full_thin_pool() {
	local metadata thin

	modprobe dm-thin-pool
	loop_device "$TMP/metadata" 4
	metadata=$LOOP
	loop_device "$TMP/data" 8
	map pool "0 16384 thin-pool $metadata $LOOP 128 0 1 error_if_no_space"
	dmsetup message pool 0 create_thin 0
	map thin "0 65536 thin $(dm_node pool) 0"
	thin=$(dm_node thin)
	backstore device thin "$thin"
	export_backstore
	doctor 0
	assert_reported "ok +disks: /backstores/block/thin is on $thin"
	dd if=/dev/zero of="$thin" bs=64K count=120 oflag=direct status=none
	doctor 0
	assert_reported "warning +space: the thin pool pool under $thin is 93% full"
	dd if=/dev/zero of="$thin" bs=64K count=128 oflag=direct status=none
	doctor 1
	assert_reported "error +space: the thin pool pool under $thin is full"
	paste_cure 'is full'
}

write_to_full_file_system() {
	export_image
	srp_login "$SMALL"
	fallocate -l 8M "$POOL/other"
	assert_fails sg_raw -s 512 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 1 0
	doctor 1
	assert_reported "commands: /backstores/fileio/image \($IMAGE\) has failed 0 reads and 1 write"
	assert_reported 'There is no space left under it'
}

failing_reads() {
	local device

	loop_device "$TMP/bad" 16
	map bad "0 16384 linear $LOOP 0"$'\n'"16384 8 error"$'\n'"16392 16376 linear $LOOP 16392"
	device=$(dm_node bad)
	backstore device bad "$device"
	export_backstore
	srp_login "$SMALL"
	doctor 0
	assert_fails sg_raw -r 512 "$SG" 28 0 0 0 40 0 0 0 1 0
	doctor 1
	assert_reported "error +commands: /backstores/block/bad \($device\) has failed 1 read and 0"
	assert_reported "returned I/O errors.*Affected: $INITIATOR_ADDRESS, as LUN 0"
	paste_cure 'has failed'
}

# zfs_says VOLUME POOL: the figures of a stand-in for ZFS.
zfs_says() {
	cat >"$TMP/bin/zfs" <<-END
		#!/bin/sh
		case "\$*" in
		'list -Hp -o available,volsize,refreservation tank/vm 1') echo "$1" ;;
		'list -Hp -o used,available tank') echo "$2" ;;
		*) exit 1 ;;
		esac | tr ' ' '\t'
	END
	chmod +x "$TMP/bin/zfs"
}

full_zfs_pool() {
	local gib=$((1 << 30)) volume='/dev/zvol/tank/vm 1' PATH=$TMP/bin:$PATH

	loop_device "$TMP/volume" 16
	mkdir -p "$TMP/bin" "${volume%/*}"
	ln -s "$LOOP" "$volume"
	defer rm -r /dev/zvol
	backstore file_device volume "$volume"
	export_backstore
	zfs_says "$((5 * gib)) $((50 * gib)) 0" "$((95 * gib)) $((5 * gib))"
	doctor 0
	assert_reported "warning +space: the ZFS pool tank under $volume is 95% full"
	zfs_says "$((5 * gib)) $((50 * gib)) $((51 * gib))" "$((95 * gib)) $((5 * gib))"
	doctor 0
	assert_reported 'ok +disks: /backstores/fileio/volume'
	zfs_says "0 $((50 * gib)) 0" "$((100 * gib)) 0"
	doctor 1
	assert_reported "error +space: the ZFS pool tank under $volume is full"
}

all_paths_in_standby() {
	backstore ramdisk standby
	export_backstore
	echo 2 >"$BACKSTORE/alua/default_tg_pt_gp/alua_access_state"
	doctor 1
	assert_reported 'error +paths: no path to /backstores/ramdisk/standby is active'
	paste_cure 'no path to'
	doctor 0
}

is_blocked() {
	[[ $(ps -o stat= "$1") == D* ]]
}

deleting_a_stalled_lun() {
	local commands count deleter

	loop_device "$TMP/stalled" 16
	map stalled "0 32768 linear $LOOP 0"
	backstore device stalled "$(dm_node stalled)"
	export_backstore
	srp_login "$SMALL"
	dmsetup suspend --nolockfs --noudevsync stalled
	defer dmsetup resume --noudevsync stalled
	commands=$BACKSTORE/statistics/scsi_lu/num_cmds
	count=$(<"$commands")
	sg_dd if="$DISK" of=/dev/null bs=512 count=1 blk_sgio=1 &>/dev/null &
	wait_for 10 grep -qvx "$count" "$commands"
	rm "$TPG/lun/lun_0/backstore" &
	deleter=$!
	wait_for 10 is_blocked "$deleter"

	wait_for 10 grep -Eq 'oldest_us=([2-9]|[0-9]{2,})[0-9]{6} ' "$STATUS/luns"
	doctor 1 timeout 60
	assert_reported "error +configfs: $TPG/lun/lun_0 does not answer"
	assert_reported 'commands: /backstores/block/stalled .*has held a command'
	assert_match "$(timeout 60 srptctl status)" "is incomplete.*${INITIATOR#0x}: port GUID"
	is_blocked "$deleter"
	dmsetup resume --noudevsync stalled
	wait
}

hide_saved_config
modprobe dm-mod
rxe_up
load_target
listen
run_case "an image that is empty, gone or mounted over is named" lost_image
run_case "an image that is mounted here" image_in_use_here
run_case "a file system that is full, or nearly" full_file_system
run_case "a write that fails for lack of space is explained" write_to_full_file_system
run_case "a disk that fails a read is named, with its host" failing_reads
run_case "a ZFS pool that is full, or nearly, by a stand-in's figures" full_zfs_pool
run_case "a thin pool that is full, or nearly" full_thin_pool
run_case "the command for paths in standby makes one active" all_paths_in_standby
run_case "srptctl answers while a stalled LUN is being deleted" deleting_a_stalled_lun
