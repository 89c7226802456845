#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: quirks
# timeout: 500
#
# What was answered survives a power cut: on disks, on dm-thin, and in images on ext4.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/power.sh"

readonly DISK_MIB=24 METADATA=8192

open_disk() {
	BACKING=$2
}

format_disk() {
	open_disk "$@"
}

close_disk() {
	:
}

# dm_disk NAME TABLE: sets BACKING.
dm_disk() {
	dmsetup create "$1" --noudevsync --table "0 $2"
	BACKING=$(dm_node "$1")
}

open_pool() {
	local metadata data=$((DISK_MIB * 2048 - METADATA))

	dm_disk "$1-metadata" "$METADATA linear $2 0"
	metadata=$BACKING
	dm_disk "$1-data" "$data linear $2 $METADATA"
	dm_disk "$1-pool" "$data thin-pool $metadata $BACKING 128 0"
}

open_volume() {
	dm_disk "$1" "$((STACK_MIB * 2048)) thin $BACKING 0"
}

format_thin() {
	open_pool "$@"
	dmsetup message "$1-pool" 0 "create_thin 0"
	open_volume "$1"
}

open_thin() {
	open_pool "$@"
	open_volume "$1"
}

close_thin() {
	dmsetup remove --noudevsync --retry "$1" "$1"-{pool,data,metadata}
}

# A periodic commit would flush the disk, and so might stand in for the target's flush.
open_ext4() {
	mount -t ext4 -o commit=3600 "$2" "$TMP/$1"
	BACKING=$TMP/$1/image
}

format_ext4() {
	mkfs.ext4 -q -b 4096 -E lazy_itable_init=0 "$2"
	mkdir "$TMP/$1"
	open_ext4 "$@"
	new_image "$TMP/$1"
}

close_ext4() {
	wait_for 10 umount "$TMP/$1"
}

modprobe dm-thin-pool
power_up $DISK_MIB 1,0,0,0,0,0,0,1
add_stack fua disk
add_stack no-fua disk
add_stack fileio-on-disk disk buffered
add_stack thin thin
add_stack buffered ext4 buffered
add_stack synchronous ext4 synchronous
add_stack aio ext4 aio
add_stack buffered-aio ext4 buffered,aio
run_power_cases
