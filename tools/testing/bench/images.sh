# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # guest.sh reads the variables
#
# Images on XFS, and the step of guest.sh that sends the commands which a host
# offloads to its storage.

readonly XFS_DIR=$TMP/xfs XFS_IMAGE=$TMP/xfs/image XFS_SPARE_MIB=512
# No window of 1 MiB requests comes back to a range, which would by then be cached.
readonly LARGE_IMAGE_MIB=8192
readonly OFFLOAD_WINDOW_IOS=80

# step_disk NAME KEEPS-DATA SETTING...: a 2 ms disk, until the end of the step. Sets STORAGE.
step_disk() {
	timed_disk "$1" "$DISK_LATENCY_NS" "${@:2}"
	defer rmdir "$NULLB/$1"
	STORAGE=/dev/$1
}

# fill PATH MIB: writes zeros to all of it. Unlike dd, fio does not make them anew each time.
fill() {
	"${FIO[@]}" --name=fill --filename="$1" --size="$2m" --rw=write --bs=8m --direct=1 \
		--zero_buffers --end_fsync=1
}

# mount_xfs DEVICE MKFS-OPTIONS [MOUNT-OPTION...]: until the end of the step.
mount_xfs() {
	modprobe xfs
	# Without Linux's usual read-ahead, the page cache would fetch 1 MiB a page at a time.
	echo 128 >"/sys/block/${1##*/}/queue/read_ahead_kb"
	# shellcheck disable=SC2086 # one word per option
	mkfs.xfs -q $2 "$1"
	mkdir -p "$XFS_DIR"
	mount "${@:3}" "$1" "$XFS_DIR"
	defer umount "$XFS_DIR"
}

# A disk that keeps data copies it, which would cost as much as the page cache's copy does.
# So the image is on XFS's realtime device, which holds no metadata and need keep nothing.
large_image() {
	step_disk large_data 0 size=$((LARGE_IMAGE_MIB + XFS_SPARE_MIB))
	step_disk large_metadata 1 size=$XFS_SPARE_MIB
	mount_xfs "$STORAGE" '-d rtinherit=1 -r rtdev=/dev/large_data' -o rtdev=/dev/large_data
	fill "$XFS_IMAGE" $LARGE_IMAGE_MIB
}

# offload DRIVER NAME COMMAND DEPTH image|block MIB: the storage is new each time,
# since each command leaves it changed.
offload() {
	local behind=offload_$1 METER_OPTIONS

	step_disk "$behind" 1 size=$(($6 + XFS_SPARE_MIB))
	if [[ $5 == image ]]; then
		mount_xfs "$STORAGE" '-m reflink=1'
		STORAGE=$XFS_IMAGE
		fill "$STORAGE" "$6"
	fi
	serve "$1" "$STORAGE"
	relogin large
	METER_OPTIONS=(-c "${DISK##*/}" -b "$behind" -n "$OFFLOAD_WINDOW_IOS")
	# The card moves the payload here, since that has the parameters and what is compared.
	meter_load "$2.$1" 0 bench-meter offload "$3" "${DISK##*/}" "$4"
}
