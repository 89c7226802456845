#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# doctor on the ways in which a write lands on the wrong disk, made without srptctl's
# commands, which refuse them. Each cure is pasted.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"

readonly IMAGE=$TMP/image

# A TPG whose ACL gets each LUN. Until the case ends, nothing else is saved.
begin() {
	start_afresh
	quiet_targetctl clear
	load_target
	listen
	add_tpg
	add_acl
	enable_tpg
}

# export_disks 'PLUGIN NAME ARGUMENTS'...: by targetcli, as LUNs from 0.
export_disks() {
	local disk plugin name rest commands=()

	for disk; do
		read -r plugin name rest <<<"$disk"
		commands+=("/backstores/$plugin create $name $rest"
			"/srpt/ib.${TARGET#0x}/luns create /backstores/$plugin/$name")
	done
	run_targetcli "${commands[@]}" saveconfig >"$TMP/said" 2>&1
	[[ -d $ACL/lun_$(($# - 1)) ]] || fail "targetcli said: $(<"$TMP/said")"
}

# assert_one_error REGEX
assert_one_error() {
	doctor 1
	assert_reported "error +$1"
	assert_reported $'\n1 error,'
}

# linear NAME DEVICE FIRST-SECTOR: a map of 1 MiB.
linear() {
	dmsetup create "$1" --noudevsync --table "0 2048 linear $2 $3"
	defer dmsetup remove --retry --noudevsync "$1"
}

same_blocks() {
	loop_device "$IMAGE" 4
	linear one "$LOOP" 0
	linear two "$LOOP" 2048
	loop_device "$IMAGE" 4
	linear three "$LOOP" 4095
	begin
	export_disks "block a $(dm_node one)" "block b $(dm_node two)" "block c $(dm_node three)"
	assert_one_error "disks: /backstores/block/b and /backstores/block/c have the same blocks"
	assert_reported "$IMAGE"
	paste_cure 'the same blocks'
	doctor 0
}

same_id() {
	begin
	echo kept >"$TMP/vol1"
	truncate -s 1M "$TMP/vol1"
	export_disks "fileio lun1 $TMP/lun1 1M wwn=lun1" "fileio vol1 $TMP/vol1 wwn=vol1"
	assert_one_error 'disks: /backstores/fileio/lun1 and /backstores/fileio/vol1 have the same ID'
	paste_cure 'the same ID'
	doctor 0
	assert_reported 'ok +disks: /backstores/fileio/vol1'
	assert_eq "$(head -n 1 "$TMP/vol1")" kept "the data"
}

two_owners() {
	local gid_acl=0x$LINK_LOCAL${INITIATOR:18}

	begin
	backstore ramdisk disk 1
	add_lun 0
	put "$ACL/tag" web
	add_acl "$gid_acl"
	put "$ACL/tag" db
	assert_one_error 'hosts: one port belongs to both db and web'
	paste_cure 'belongs to both'
	doctor 0
	assert_admitted "$gid_acl"
}

# The first disk is saved, but is not running, as if the boot had left it out.
lose_disk() {
	local store

	store=$(readlink -e "$TPG"/lun/lun_0/* | grep /core/)
	remove_all rm "$ACL"/lun_0/* "$TPG"/lun/lun_0/*
	rmdir "$ACL/lun_0" "$TPG/lun/lun_0" "$store" "${store%/*}"
}

# Prints the report without the breaks in its paragraphs.
unfolded() {
	tr -s ' \n' ' ' <<<"$REPORT"
}

image_being_copied() {
	local writer

	begin
	export_disks "fileio late $TMP/late 2M" "ramdisk other 1M"
	exec {writer}>>"$TMP/late"
	assert_one_error 'disks: /backstores/fileio/late has a second writer'
	paste_cure 'a second writer'
	lose_disk
	truncate -s 1M "$TMP/late"
	assert_one_error 'saved: /backstores/fileio/late'
	assert_match "$(unfolded)" 'only 1048576 of its 2097152 bytes.*has it open for writing'
	exec {writer}>&-
	truncate -s 2M "$TMP/late"
	doctor 1
	paste_cure 'is saved, but not running'
	doctor 0
}

# The case has a configuration of its own, which has a filter already.
private_lvm() {
	cp -a /etc/lvm "$TMP/lvm"
	mount --bind "$TMP/lvm" /etc/lvm
	defer umount /etc/lvm
	echo 'devices { global_filter = [ "r|^/dev/rbd|" ] }' >/etc/lvm/lvm.conf
	export DM_DISABLE_UDEV=1
}

forget_volume() {
	! dmsetup info host--vg-vm--100 &>/dev/null || dmsetup remove host--vg-vm--100
}

hosts_volume_group() {
	private_lvm
	loop_device "$TMP/shared" 16
	begin
	export_disks "block shared $LOOP" "ramdisk other 1M"
	lose_disk
	vgcreate -q host-vg "$LOOP"
	lvcreate -q -L 4M -Z n -n vm-100 host-vg
	defer forget_volume
	assert_one_error 'saved: /backstores/block/shared'
	assert_match "$(unfolded)" 'activated the volume group host-vg in it'
	paste_cure 'is saved, but not running'
	paste_cure 'then, to hide'
	paste_cure 'then, to hide'
	assert_fails vgchange -ay host-vg
	assert_match "$(lvmconfig devices/global_filter 2>&1)" '^global_filter=.*"r\|\^/dev/rbd\|"]$'
	paste_cure 'after that'
	doctor 0
}

modprobe -a dm-mod loop
rxe_up
run_case "two maps that share one block, through two loop devices" same_blocks
run_case "two serial numbers that give one ID" same_id
run_case "one port with the ACLs of two hosts" two_owners
run_case "an image that a program writes to, exported and awaited" image_being_copied
run_case "a host's volume group that this machine has activated" hosts_volume_group
