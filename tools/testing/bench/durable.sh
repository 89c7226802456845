# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # guest.sh reads the variables
#
# The step of guest.sh that writes to storage with a volatile cache, through a
# target or with fio's own O_DSYNC.

# The window spans at least one of ZFS's transaction groups.
readonly DURABLE_WINDOW_IOS=15000 ZVOL_MIB=64

# cached_disk NAME [SETTING...]: a write and a flush each take 2 ms. Sets STORAGE.
cached_disk() {
	timed_disk "$1" "$DISK_LATENCY_NS" 1 cache_size=$((2 * IMAGE_MIB)) fua=0 "${@:2}"
	defer rmdir "$NULLB/$1"
	STORAGE=/dev/$1
	assert_eq "$(<"/sys/block/$1/queue/write_cache"), $(<"/sys/block/$1/queue/fua")" \
		'write back, 0' "the disk's cache and FUA"
}

# The card moves no payload, and compression would make holes of its zeros. The volume
# is written in full, so that ZFS has each block in memory when a part of it changes.
cached_zvol() {
	cached_disk "$1" size=1024
	load_zfs
	zfs_pool bench "$STORAGE"
	zvol bench/volume $ZVOL_MIB -o compression=off
	STORAGE=$(readlink -f "$ZVOL")
	dd if=/dev/zero of="$STORAGE" bs=1M count=$ZVOL_MIB oflag=direct status=none
	zpool sync bench
}

# durable stock|ours|local disk|zvol
durable() {
	local METER_OPTIONS options=()

	"cached_$2" "cached_$1_$2"
	if [[ $1 == local ]]; then
		DISK=$STORAGE options=(--sync=dsync)
	else
		serve "$1" "$STORAGE"
		relogin large
	fi
	METER_OPTIONS=(-d "${DISK##*/}" -n "$DURABLE_WINDOW_IOS")
	meter "durable-$2.$1" 0 0 --filename="$DISK" "${options[@]}" --section=4k-write \
		"$BENCH_DIR/jobs.fio"
}
