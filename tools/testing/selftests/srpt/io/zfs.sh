#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: zfs
#
# Linux's initiator on real OpenZFS: a zvol, and an image in a dataset.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/fileio.sh"
. "$SUITE_DIR/lib/softib.sh"
. "$SUITE_DIR/lib/volatile.sh"
. "$SUITE_DIR/lib/zfs.sh"

readonly MIB=8 DATASETS=(tank/zvol tank/images) NAMES=("a zvol" "an image in a dataset")
BACKINGS=()

add_thin_lun() {
	echo 1 >"$BACKSTORE/attrib/emulate_tpu"
	BACKINGS[$1]=$BACKING
	add_lun "$1"
}

export_pool_disks() {
	load_target
	add_tpg
	zvol tank/zvol $MIB
	backstore device zvol "$ZVOL"
	add_thin_lun 0
	zfs create tank/images
	truncate -s ${MIB}M "$TMP/tank/images/image"
	fileio_backstore image "$TMP/tank/images/image" $MIB buffered
	add_thin_lun 1
	add_acl
	enable_tpg
}

# fill LUN: with random bytes, which $TMP/LUN gets too. Sets DISK and SG.
fill() {
	find_disk "$1"
	head -c ${MIB}M /dev/urandom >"$TMP/$1"
	dd if="$TMP/$1" of="$DISK" bs=1M oflag=direct status=none
}

# assert_holds LUN: what $TMP/LUN does, both to the host and on the target.
assert_holds() {
	find_disk "$1"
	cmp_disk "$DISK" "$TMP/$1"
	# Until then, a direct read in OpenZFS 2.3 finds the old data where a hole was punched.
	zpool sync tank
	cmp_disk "${BACKINGS[$1]}" "$TMP/$1"
}

used_kib() {
	zpool sync tank
	echo $(($(zfs get -Hpo value used "${DATASETS[$1]}") >> 10))
}

verified_io() {
	find_disk "$1"
	verify_io "$DISK" --bssplit=512/20:3584/20:4k/20:16k/20:68k/15:1m/5 --size=${MIB}m
	cmp_disk "$DISK" "${BACKINGS[$1]}"
	assert_no_recovery
}

# The range is 4 MiB of whole records, which LIO lets one UNMAP of an image have.
unmap_frees_space() {
	local before

	fill "$1"
	before=$(used_kib "$1")
	sg_unmap --force --lba=2048 --num=8192 "$SG"
	dd if=/dev/zero of="$TMP/$1" bs=1M seek=1 count=4 conv=notrunc status=none
	assert_holds "$1"
	assert "$before - $(used_kib "$1") >= 4000" "the KiB that came back"
}

# copies DESTINATION SOURCE
copies() {
	local source

	fill "$2"
	source=$SG
	(($1 == $2)) || fill "$1"
	assert_match "$(sg_xcopy if="$source" of="$SG" bs=512 skip=5 seek=7001 count=6000 \
		id_usage=disable 2>&1)" '6000 blocks'
	dd if="$TMP/$2" of="$TMP/$1" bs=64K iflag=skip_bytes,count_bytes oflag=seek_bytes \
		skip=$((5 * 512)) seek=$((7001 * 512)) count=$((6000 * 512)) conv=notrunc status=none
	assert_holds "$1"
}

pool_is_sound() {
	zpool scrub -w tank
	assert_eq "$(zpool status -x tank)" "pool 'tank' is healthy"
}

softib_up
load_volatile 192 0
load_zfs
zfs_pool tank /dev/volatile0
export_pool_disks
srp_connect "$LARGE_IO"
defer srp_logout
for lun in 0 1; do
	run_case "512 B to 1 MiB verify on ${NAMES[lun]}" verified_io "$lun"
	run_case "UNMAP on ${NAMES[lun]} gives the space back, and reads as zeros" \
		unmap_frees_space "$lun"
	run_case "a copy within ${NAMES[lun]} reads back as its source" copies "$lun" "$lun"
	run_case "a copy from ${NAMES[1 - lun]} to ${NAMES[lun]} reads back as its source" \
		copies "$lun" $((1 - lun))
done
run_case "a scrub finds no error" pool_is_sound
