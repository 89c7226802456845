# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # guest.sh reads the variables
#
# The steps of guest.sh that use storage with a volatile cache, through a
# target or with fio's own O_DSYNC.

# The window spans at least one of ZFS's transaction groups.
readonly DURABLE_WINDOW_IOS=15000 ZVOL_MIB=64
readonly UNCACHED_MIB=128

# cached_disk NAME [SETTING...]: a write and a flush each take 2 ms. Sets STORAGE.
cached_disk() {
	step_disk "$1" 1 cache_size=$((2 * IMAGE_MIB)) fua=0 "${@:2}"
	assert_eq "$(<"/sys/block/$1/queue/write_cache"), $(<"/sys/block/$1/queue/fua")" \
		'write back, 0' "the disk's cache and FUA"
}

# zfs_storage DISK-NAME zvol|image MIB RECORD-BYTES all|metadata: the last is what ZFS
# may cache. Sets STORAGE, which is written in full. The card moves no payload, and
# compression would make holes of its zeros.
zfs_storage() {
	local properties=(-o compression=off -o "primarycache=$5")

	cached_disk "$1" size=1024
	load_zfs
	zfs_pool bench "$STORAGE"
	if [[ $2 == zvol ]]; then
		zvol bench/storage "$3" -o "volblocksize=$4" "${properties[@]}"
		STORAGE=$(readlink -f "$ZVOL")
	else
		zfs create -o "recordsize=$4" "${properties[@]}" bench/storage
		STORAGE=$TMP/bench/storage/image
	fi
	fill "$STORAGE" "$3"
	zpool sync bench
}

# ZFS has each block of this volume in memory when a part of it changes.
cached_zvol() {
	zfs_storage "$1" zvol $ZVOL_MIB 16384 all
}

# reach stock|ours|local: sets DISK to where that user finds STORAGE, and SYNC to fio's mode.
reach() {
	if [[ $1 == local ]]; then
		DISK=$STORAGE SYNC=dsync
	else
		serve "$1" "$STORAGE"
		relogin large
		SYNC=none
	fi
}

# durable stock|ours|local disk|zvol
durable() {
	local METER_OPTIONS

	"cached_$2" "cached_$1_$2"
	reach "$1"
	METER_OPTIONS=(-d "${DISK##*/}" -n "$DURABLE_WINDOW_IOS")
	meter "durable-$2.$1" 0 0 --filename="$DISK" --sync="$SYNC" --section=4k-write \
		"$BENCH_DIR/jobs.fio"
}

# On a file of ZFS, libaio runs one request at a time. So this prints the jobs with a thread
# for each request in flight, in a part of the file of its own. They go through ZFS's
# cache, as a target's requests do.
threaded_jobs() {
	awk -F= -v mib=$UNCACHED_MIB '
		$1 == "ioengine" { $0 = "ioengine=psync" }
		$1 == "direct" { $0 = "direct=0" }
		$1 == "iodepth" { $0 = "numjobs=" $2 "\nsize=" mib / $2 "m\noffset_increment=" mib / $2 "m" }
		{ print }' "$BENCH_DIR/jobs.fio"
}

# on_zfs stock|ours|local zvol|image RECORD-BYTES NAME:SECTION:WINDOW-IOS...
# ZFS caches no data here, as if the storage were far larger than the memory.
on_zfs() {
	local row name section ios behind=zfs_$1 job counted METER_OPTIONS

	reserve_huge_pages
	zfs_storage "$behind" "$2" $UNCACHED_MIB "$3" metadata
	# The windows are short, and must still bear their share of the transaction groups.
	put /sys/module/zfs/parameters/zfs_txg_timeout 1
	reach "$1"
	job=("$BENCH_DIR/jobs.fio") counted=(-d "${DISK##*/}")
	if [[ -f $DISK ]]; then
		threaded_jobs >"$TMP/jobs.fio"
		job=(--max-jobs=64 --iomem=malloc "$TMP/jobs.fio")
		counted=(-z "$(grep -l bench/storage /proc/spl/kstat/zfs/bench/objset-*)")
	fi
	for row in "${@:4}"; do
		IFS=: read -r name section ios <<<"$row"
		METER_OPTIONS=("${counted[@]}" -b "$behind" -n "$ios")
		meter "$name.$1" 0 0 --filename="$DISK" --sync="$SYNC" \
			--iomem="$(fio_memory "$section")" --section="$section" "${job[@]}"
		zpool sync bench
	done
}
