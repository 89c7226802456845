#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: zfs
# timeout: 500
#
# What was answered survives a power cut: on a zvol, and in an image in a dataset.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/power.sh"
. "$SUITE_DIR/lib/zfs.sh"

format_zvol() {
	zfs_pool "$@"
	zvol "$1/disk" $STACK_MIB
	BACKING=$ZVOL
}

open_zvol() {
	import_pool "$@"
	find_zvol "$1/disk"
	BACKING=$ZVOL
}

close_zvol() {
	export_pool "$1"
}

format_dataset() {
	zfs_pool "$@"
	new_image "$TMP/$1"
}

open_dataset() {
	import_pool "$@"
	BACKING=$TMP/$1/image
}

close_dataset() {
	export_pool "$1"
}

power_up 96 0,0
# A periodic transaction group might stand in for the target's flush.
load_zfs zfs_txg_timeout=3600
add_stack zvol zvol
add_stack image dataset buffered
run_power_cases
