#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: manual parallel
# timeout: 700
#
# A disk stalls for five minutes under Linux's default timeouts, and so through
# aborts, LUN resets and reconnects. Two hosts each have writes stuck in it, one by
# iblock and one by fileio. Their other LUN and a third host keep serving.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/sharing.sh"

readonly STALL_SECONDS=300 WRITERS=8
readonly STALLED=(srpt-stall0 srpt-stall1) KINDS=(device file_device)

# add_host N: LUN 0 is a ramdisk of its own. Hosts 0 and 1 get a LUN 1 that stalls.
add_host() {
	local acl=$TPG/acls/0x000000000000000$1${INITIATOR:18}

	backstore ramdisk "ram$1" 4
	mkdir "$TPG/lun/lun_$1" "$acl"
	ln -s "$BACKSTORE" "$TPG/lun/lun_$1/backstore"
	map_lun "$acl" "$1" 0
	(($1 < 2)) || return 0
	loop_device "$TMP/stall$1.img" 4
	dmsetup create "${STALLED[$1]}" --noudevsync --table "0 8192 linear $LOOP 0"
	defer dmsetup remove "${STALLED[$1]}" --noudevsync --deferred
	backstore "${KINDS[$1]}" "stall$1" "$(dm_node "${STALLED[$1]}")"
	mkdir "$TPG/lun/lun_1$1"
	ln -s "$BACKSTORE" "$TPG/lun/lun_1$1/backstore"
	map_lun "$acl" "1$1" 1
}

# each_stalled_disk DMSETUP-COMMAND...
each_stalled_disk() {
	local name

	for name in "${STALLED[@]}"; do
		dmsetup "$@" "$name" --noudevsync
	done
}

# Linux gives up on a write after six timeouts, as it would under any target.
write_until_it_lands() {
	until dd if="$TMP/pattern" of="$1" bs=4k seek="$2" count=1 oflag=direct conv=notrunc \
		status=none 2>/dev/null; do
		pause 1
	done
}

assert_all_running() {
	local state

	for state in /sys/class/scsi_device/*/device/state; do
		assert_match "$(<"$state")" '^(running|blocked)$' "$state"
	done
}

# The kernel would report each thread that sleeps in a stalled disk, under any target.
allow_long_sleeps() {
	local limit=/proc/sys/kernel/hung_task_timeout_secs

	defer put $limit "$(<$limit)"
	put $limit $((2 * STALL_SECONDS))
}

long_stall() {
	local node block writers=() end=$((SECONDS + STALL_SECONDS)) rounds=0

	allow_long_sleeps
	head -c 4096 /dev/urandom >"$TMP/pattern"
	each_stalled_disk suspend --nolockfs
	defer each_stalled_disk resume
	for node in 0 1; do
		for ((block = 0; block < WRITERS; block++)); do
			write_until_it_lands "${SLOW_DISKS[node]}" "$block" &
			writers+=($!)
		done
	done
	for (( ; SECONDS < end; rounds++)); do
		for node in 0 1 2; do
			round_trip "${DISKS[node]}" 4
		done
		assert_all_running
		pause 2
	done
	note "$rounds rounds of I/O on the other LUNs"
	assert_klog 'SRP abort called'
	assert_klog 'SRP reset_device called'
	assert_klog 'reconnect succeeded'
	assert_no_klog 'Device offlined'

	each_stalled_disk resume
	wait "${writers[@]}"
	for node in 0 1; do
		for ((block = 0; block < WRITERS; block++)); do
			cmp -n 4096 -i "0:$((block * 4096))" "$TMP/pattern" "$TMP/stall$node.img"
		done
		round_trip "${SLOW_DISKS[node]}"
	done
	assert_all_running
}

modprobe dm-mod
rxe_up
load_target
listen
add_tpg
for node in 0 1 2; do
	add_host "$node"
done
defer clear_target
defer srp_logout
enable_tpg
for node in 0 1 2; do
	node_login "$node"
	((node == 2)) || { find_disk 1 && SLOW_DISKS[node]=$DISK; }
done
run_case "five minutes of stall take no disk offline, and stop no other LUN" long_stall
