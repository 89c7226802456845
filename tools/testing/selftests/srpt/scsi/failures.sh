#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# A full disk, a bad sector and a device that has gone each get their own answer.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/scsi_debug.sh"

# dm_disk NAME TABLE: sets NODE.
dm_disk() {
	dmsetup create "$1" --noudevsync --table "$2"
	defer dmsetup remove "$1" --noudevsync --retry
	NODE=$(dm_node "$1")
}

# A volume of 8 MiB, in a pool of 1 MiB. Sets NODE.
small_pool() {
	local metadata

	loop_device "$TMP/metadata" 4
	metadata=$LOOP
	loop_device "$TMP/data" 1
	dm_disk pool "0 2048 thin-pool $metadata $LOOP 128 0 1 error_if_no_space"
	dmsetup message pool 0 'create_thin 0'
	dm_disk thin "0 16384 thin $NODE 0"
}

# remove_export ACL BACKSTORE
remove_export() {
	remove_acl "$1"
	rm "$TPG/lun/lun_2/backstore"
	rmdir "$TPG/lun/lun_2" "$2"
}

write_past_pool() {
	dd if=/dev/zero of="$NODE" bs=64K seek=32 count=1 oflag=direct 2>"$TMP/error" || true
	: >"$TMP/ended"
}

# A host that takes the error for a dead path fails each path in turn, and then
# queues all I/O to the disk.
multipath_goes_on() {
	small_pool
	backstore device thin "$NODE"
	add_lun 2
	add_acl
	defer remove_export "$ACL" "$BACKSTORE"
	defer srp_logout
	srp_connect
	find_disk 2
	dm_disk map "0 16384 multipath 1 queue_if_no_path 0 1 1 service-time 0 1 1 $DISK 1"
	defer dmsetup message map 0 fail_if_no_path
	head -c 1M /dev/urandom >"$TMP/written"
	dd if="$TMP/written" of="$NODE" bs=256K oflag=direct status=none

	write_past_pool &
	wait_for 10 test -e "$TMP/ended"
	assert_match "$(<"$TMP/error")" 'No space left on device' "the write's error"
	assert_match "$(dmsetup status map)" ' [0-9]+:[0-9]+ A 0 ' "the state of the path"
	dd if="$NODE" bs=256K count=4 iflag=direct status=none | cmp - "$TMP/written"
}

modprobe -a loop ext4 dm-thin-pool dm-flakey dm-multipath dm-service-time
load_scsi_debug max_luns=1 dev_size_mb=16 lbpu=1 lbpws=1
SOFTIB_CABLES=1 scripted_ib
run_scripted failures
run_case "a multipath map that queues fails a write to a full pool, and goes on reading" \
	multipath_goes_on
