#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# A disk is its storage, and not the path that once led there.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"

# left_out NAME REGEX
left_out() {
	SAID=$(srptctl restore --missing "$1" 2>&1) && fail "it was restored: $SAID"
	assert_said "left out .*$1: .*$2"
	assert_fails is_running "$1"
}

# ext4 gives the new file the inode number of the old.
restored_image() {
	local image=$TMP/ext4/restored.img serial

	loop_device "$TMP/fs" 8
	mkfs.ext4 -q "$LOOP"
	mkdir "${image%/*}"
	mount "$LOOP" "${image%/*}"
	defer umount "${image%/*}"
	defer forget_disks
	ctl disk add restored "$image" --size 1M
	serial=$(cat "$LIO"/core/*/restored/wwn/vpd_unit_serial)
	quiet_targetctl clear
	rm "$image"
	truncate -s 1M "$image"
	ctl restore --boot
	assert_fails is_running restored
	left_out restored 'other storage .* srptctl disk accept'
	bash -c "${SAID##*run: }" >/dev/null
	ctl restore --boot
	file_is "$LIO"/core/*/restored/wwn/vpd_unit_serial "$serial"
}

moved_image() {
	defer forget_disks
	ctl disk add moved "$TMP/moved.img" --size 1M
	mv "$TMP"/moved.{img,old}
	truncate -s 1M "$TMP/moved.img"
	is_refused 'no longer leads to' resize moved 2M
	is_refused 'no longer leads to' disk accept moved
	assert_eq "$(stat -c %s "$TMP/moved.img")" 1048576 "the other file's size"
}

# An image may be shorter than its disk, as when its size was raised in the saved file.
saved_by_targetcli() {
	defer forget_disks
	backstore fileio old 2
	put "$BACKSTORE/udev_path" "$BACKING"
	truncate -s 1M "$BACKING"
	quiet_targetctl save
	for _ in first second; do
		ctl restore --boot
		is_running old
	done
	quiet_targetctl clear
	mv "$BACKING" "$BACKING.away"
	truncate -s 2M "$BACKING"
	left_out old 'other storage'
}

damaged_ledger() {
	defer forget_disks
	ctl disk add kept "$TMP/kept.img" --size 1M
	echo '{"version": 1, "numbers": {"web": {"0": []}}}' >"${SAVED_CONFIG%/*}/srptctl.json"
	is_refused 'srptctl.json is damaged' restore --boot
	is_running kept
}

copied_image() {
	local image=$TMP/copied.img copy

	defer forget_disks
	ctl disk add copied "$image" --size 2M
	quiet_targetctl clear
	truncate -s 1M "$image"
	left_out copied 'shorter than its saved 2 MiB'
	truncate -s 2M "$image"
	exec {copy}>>"$image"
	ctl restore --boot
	assert_said 'left out copied: .*open for writing'
	left_out copied 'open for writing'
	exec {copy}>&-
	ctl restore --missing --wait
	is_running copied
}

# loop_over [OPTION...] FILE: sets LOOP.
loop_over() {
	LOOP=$(losetup -f --show "$@")
	defer losetup -d "$LOOP"
}

image_twice() {
	defer forget_disks
	ctl disk add a "$TMP/a.img" --size 1M
	loop_over "$TMP/a.img"
	is_refused 'exported as /backstores/fileio/a' disk add x "$LOOP"
	ctl disk add b "$TMP/b.img" --size 1M
	mv "$TMP"/{b,c}.img
	is_refused 'exported as /backstores/fileio/b' disk add x "$TMP/c.img"
}

two_loops() {
	truncate -s 2M "$TMP/halves"
	loop_over --sizelimit 1M "$TMP/halves"
	defer forget_disks
	ctl disk add first "$LOOP"
	loop_over "$TMP/halves"
	is_refused 'exported as /backstores/block/first' disk add x "$LOOP"
	loop_over --offset 1M "$TMP/halves"
	ctl disk add second "$LOOP"
}

# A fileio backstore does not claim its device.
above_a_device() {
	truncate -s 4M "$TMP/whole"
	loop_over --partscan "$TMP/whole"
	addpart "$LOOP" 1 2048 2048
	defer forget_disks
	backstore file_device whole "$LOOP"
	put "$BACKSTORE/udev_path" "$LOOP"
	is_refused 'exported as /backstores/fileio/whole' disk add x "${LOOP}p1"
	dmsetup create --noudevsync above --table "0 2048 striped 1 8 $LOOP 0"
	defer dmsetup remove --noudevsync above
	dmsetup mknodes
	is_refused 'exported as /backstores/fileio/whole' disk add x /dev/mapper/above
}

hosts_volume_group() {
	local name

	loop_device "$TMP/shared" 16
	vgcreate -q host-vg "$LOOP" >/dev/null
	for name in one two; do
		lvcreate -q -an -Zn -L 4M -n $name host-vg &>/dev/null
	done
	defer vgchange -q -an host-vg
	defer forget_disks
	ctl disk add shared "$LOOP"
	quiet_targetctl clear
	vgchange -q -ay host-vg >/dev/null
	dmsetup mknodes
	is_refused 'saved as /backstores/block/shared' disk add x /dev/mapper/host--vg-one
	left_out shared 'volume group host-vg .*vgchange -an host-vg'
	ctl disk remove shared
	for name in one two; do
		ctl disk add $name /dev/mapper/host--vg-$name
	done
}

existing_file() {
	defer forget_disks
	echo notes >"$TMP/notes.txt"
	is_refused 'exists already, with 6 bytes' disk add x "$TMP/notes.txt" --size 1G
	assert_eq "$(stat -c %s "$TMP/notes.txt")" 6 "the file's size"
}

modprobe -a loop dm-mod
start_afresh
rxe_up 0
run_case "an image from a backup is exported once it is accepted" restored_image
run_case "resize leaves alone a file that has taken an image's place" moved_image
run_case "a disk that targetcli saved is known from the first boot on" saved_by_targetcli
run_case "a damaged record of the disks stops a restore before it clears" damaged_ledger
run_case "an image waits while it is short, or open for writing" copied_image
run_case "an image is not exported again through a loop device or a new name" image_twice
run_case "two loop devices are exported only if they share no block" two_loops
run_case "nor is a partition or a map of an exported device" above_a_device
run_case "a host's volume group is named, and its volumes are not exported" hosts_volume_group
run_case "disk add does not grow a file that it finds" existing_file
