#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# A disk is its storage, and not the path that once led there.
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/verbs.sh"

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
	verb disk add restored "$image" --size 1M
	serial=$(cat "$LIO"/core/*/restored/wwn/vpd_unit_serial)
	quiet_targetctl clear
	rm "$image"
	truncate -s 1M "$image"
	verb restore --boot
	assert_fails is_running restored
	left_out restored 'other storage .* srptctl disk accept'
	bash -c "${SAID##*run: }" >/dev/null
	verb restore --boot
	file_is "$LIO"/core/*/restored/wwn/vpd_unit_serial "$serial"
}

moved_image() {
	defer forget_disks
	verb disk add moved "$TMP/moved.img" --size 1M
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
		verb restore --boot
		is_running old
	done
	quiet_targetctl clear
	mv "$BACKING" "$BACKING.away"
	truncate -s 2M "$BACKING"
	left_out old 'other storage'
}

damaged_ledger() {
	defer forget_disks
	verb disk add kept "$TMP/kept.img" --size 1M
	echo '{"version": 1, "numbers": {"web": {"0": []}}}' >"${SAVED_CONFIG%/*}/srptctl.json"
	is_refused 'srptctl.json is damaged' restore --boot
	is_running kept
}

copied_image() {
	local image=$TMP/copied.img copy

	defer forget_disks
	verb disk add copied "$image" --size 2M
	quiet_targetctl clear
	truncate -s 1M "$image"
	left_out copied 'shorter than its saved 2 MiB'
	truncate -s 2M "$image"
	exec {copy}>>"$image"
	verb restore --boot
	assert_said 'left out copied: .*open for writing'
	left_out copied 'open for writing'
	exec {copy}>&-
	verb restore --missing --wait
	is_running copied
}

modprobe -a loop dm-mod
start_afresh
rxe_up 0
run_case "an image from a backup is exported once it is accepted" restored_image
run_case "resize leaves alone a file that has taken an image's place" moved_image
run_case "a disk that targetcli saved is known from the first boot on" saved_by_targetcli
run_case "a damaged record of the disks stops a restore before it clears" damaged_ledger
run_case "an image waits while it is short, or open for writing" copied_image
