#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# After a restore that left something out, doctor's commands bring it back and
# lose nothing.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"

readonly POOL=$TMP/pool
readonly OTHER_HOST=0x00000000000000000002c90300b17f31
readonly OLD_CARD=fe800000000000000002c90300a05de1

# INITIATOR has all three disks. The other host has only the image, read-only.
save_three_disks() {
	mkdir "$POOL"
	truncate -s 16M "$POOL/image"
	loop_device "$TMP/device" 16
	listen
	python3 - "${TARGET#0x}" "$INITIATOR" "$OTHER_HOST" "$LOOP" "$POOL/image" <<-'END'
		import sys
		from rtslib_fb import *
		RTSRoot()
		target, host, other, device, image = sys.argv[1:]
		tpg = TPG(Target(FabricModule("srpt"), target), 1)
		disks = (RDMCPStorageObject("early", 16 << 20), BlockStorageObject("device", device),
		         FileIOStorageObject("image", image, 16 << 20))
		for number, disk in enumerate(disks):
		    tpg.node_acl(host).mapped_lun(number, tpg.lun(number, disk))
		tpg.node_acl(other).mapped_lun(5, 2, write_protect=True)
		tpg.enable = True
		RTSRoot().save_to_file()
	END
	cp "$SAVED_CONFIG" "$TMP/saved.json"
}

# assert_running FILE: what runs is what the file holds, serial numbers included.
assert_running() {
	quiet_targetctl save "$TMP/running.json"
	diff <(sorted "$1") <(sorted "$TMP/running.json")
}

# assert_left_out REGEX: what the restore says about the disks that it can't bring back.
assert_left_out() {
	local said status=0

	said=$(srptctl restore --missing) || status=$?
	assert_eq "$status" 1 "the exit status"
	assert_match "$said" "$1"
}

boot_without_two_disks() {
	clear_target
	mv "$POOL" "$POOL.away"
	mkfs.ext4 -q "$LOOP"
	mkdir "$TMP/mnt"
	mount "$LOOP" "$TMP/mnt"
	targetctl restore 2>/dev/null
	mkdir "$POOL"
}

late_disks() {
	boot_without_two_disks
	srp_login "$SMALL"
	doctor 1
	assert_reported "error +saved: /backstores/block/device \($LOOP\).* mounted it on $TMP/mnt"
	assert_reported "error +saved: /backstores/fileio/image .*$POOL/image is absent"
	assert_fails grep -E 'run.*: .*(saveconfig|targetctl| create )' <<<"$REPORT"

	# The mount point is there now, in which LIO would make an empty image.
	assert_left_out 'image is still absent'
	assert_left_out 'device: .*already in use'
	assert_fails test -e "$POOL/image"

	umount "$TMP/mnt"
	mv -T "$POOL.away" "$POOL"
	paste_cure 'device .* is saved, but not running'
	assert_fails test -e "$LIO"/core/fileio_*/image
	paste_cure 'image .* is saved, but not running'
	assert_running "$TMP/saved.json"
	cmp "$SAVED_CONFIG" "$TMP/saved.json"
	paste_cure 'is saved, but not running' ' on the initiator'
	find_disk 2
	round_trip "$DISK"
	assert_no_recovery
	log_out
}

empty_image() {
	clear_target
	mount -t tmpfs early "$POOL"
	quiet_targetctl restore
	doctor 1
	assert_match "$REPORT" 'is 0 bytes long.*is mounted\): ([^'$'\n'']*)'
	umount -l "$POOL"
	bash -c "${BASH_REMATCH[1]}"
	assert_running "$TMP/saved.json"
}

number_taken() {
	targetcli /backstores/fileio delete image >/dev/null
	TPG=$SRPT/$TARGET/tpgt_1
	backstore ramdisk usurper 1
	add_lun 2
	assert_left_out 'image: another disk is LUN 2 of'
	remove_tpg "$TPG"
	rmdir "$BACKSTORE"
	srptctl restore --missing
	assert_running "$TMP/saved.json"
}

image_reused() {
	targetcli /backstores/fileio delete image >/dev/null
	backstore file_device other "$POOL/image,fd_dev_size=$((16 << 20))"
	put "$BACKSTORE/udev_path" "$POOL/image"
	assert_left_out 'image is exported as /backstores/fileio/other now'
	rmdir "$BACKSTORE"
	srptctl restore --missing
	assert_running "$TMP/saved.json"
}

replaced_card() {
	sed -i "s/ib.${TARGET#0x}/ib.$OLD_CARD/" "$SAVED_CONFIG"
	quiet_targetctl restore
	assert_fails srptctl replace "$OLD_CARD" "${OLD_CARD%1}2"
	doctor 1
	paste_cure "ib.$OLD_CARD has no port"
	assert_running "$TMP/saved.json"
	diff <(sorted "$SAVED_CONFIG") <(sorted "$TMP/saved.json")
	assert_admitted "$INITIATOR"
}

start_dbus
hide_saved_config
rxe_up
load_target
save_three_disks
run_case "late and busy disks are named, and come back with no session cut" late_disks
run_case "an empty image gives way to the real one" empty_image
run_case "a disk whose number is taken waits, and a missing target is restored" number_taken
run_case "an image that another backstore has taken is not exported twice" image_reused
run_case "a new card takes over the LUNs and ACLs, running and saved" replaced_card
run_case "doctor calls a file saved exactly when rtslib restores all of it" \
	python3 "$SUITE_DIR/lib/edited_saves.py" "$SAVED_CONFIG"
