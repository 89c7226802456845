# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # guest.sh and the suite's library read the variables
#
# The steps of guest.sh that serve a disk which takes time: how fast each kind
# of backstore is on it, and what it does to a fast LUN on the same channel.

readonly NULLB=/sys/kernel/config/nullb
readonly DISK_LATENCY_NS=2000000 FLASH_LATENCY_NS=10000
readonly IMAGE=/mnt/image IMAGE_MIB=128 CACHED_MIB=8
# A target that runs one command at a time answers in bursts of 32.
readonly SLOW_WINDOW_IOS=1000
readonly NEIGHBOUR_DEPTH=8
readonly STALLED=bench-stalled

# timed_disk NAME NANOSECONDS KEEPS-DATA [SETTING...]: by default, /dev/NAME has no write cache.
timed_disk() {
	local setting

	mkdir "$NULLB/$1"
	for setting in size=$((2 * IMAGE_MIB)) blocksize=4096 max_sectors=2048 "memory_backed=$3" \
		irqmode=2 "completion_nsec=$2" "${@:4}" power=1; do
		echo "${setting#*=}" >"$NULLB/$1/${setting%=*}"
	done
	echo none >"/sys/block/$1/queue/scheduler"
	# Each cold read must wait for the disk itself.
	echo 0 >"/sys/block/$1/queue/read_ahead_kb"
}

# The image is written in full, so that no later write needs a commit of ext4's.
make_slow_disks() {
	[[ ! -f $IMAGE ]] || return 0
	timed_disk flash $FLASH_LATENCY_NS 0
	timed_disk slow_raw $DISK_LATENCY_NS 1
	timed_disk slow_ext4 $DISK_LATENCY_NS 1
	mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 /dev/slow_ext4
	mount /dev/slow_ext4 "${IMAGE%/*}"
	dd if=/dev/zero of="$IMAGE" bs=1M count=$IMAGE_MIB oflag=direct conv=fsync status=none
}

# slow_backstore dsync|buffered|aio|iblock|large: sets BACKSTORE, BEHIND to its disk,
# and STORAGE to the image.
slow_backstore() {
	local control=fd_dev_name=$IMAGE,fd_dev_size=$((IMAGE_MIB << 20))

	BACKSTORE=$LIO/core/fileio_0/$1 BEHIND=slow_ext4 STORAGE=$IMAGE
	case $1 in
	buffered) control+=,fd_buffered_io=1 ;;
	aio) control+=,fd_async_io=1 ;;
	iblock) BACKSTORE=$LIO/core/iblock_0/$1 BEHIND=slow_raw control=udev_path=/dev/slow_raw ;;
	large)
		BEHIND=large_data STORAGE=$XFS_IMAGE
		control=fd_dev_name=$STORAGE,fd_dev_size=$((LARGE_IMAGE_MIB << 20))
		;;
	esac
	mkdir -p "$BACKSTORE"
	echo "$control" >"$BACKSTORE/control"
	echo 1 >"$BACKSTORE/enable"
}

# attach LUN: BACKSTORE appears on the login that exists, as DISK.
attach() {
	add_lun "$1"
	echo "0 0 $1" >"/sys/class/scsi_host/$HOST/scan"
	find_disk "$1"
	plain_queue
}

# cache_image cold|cached: leaves none of STORAGE, or its start, in the page cache.
cache_image() {
	dd of="$STORAGE" oflag=nocache conv=notrunc,fdatasync count=0 status=none </dev/null
	[[ $1 == cold ]] || dd if="$STORAGE" of=/dev/null bs=1M count=$CACHED_MIB status=none
}

# disks DRIVER SAMPLE-MS NAME:SECTION:BACKSTORE:cold|cached...
disks() {
	local row name section kind cache current='' lun=0 delay job METER_OPTIONS

	make_slow_disks
	[[ $* != *:large:* ]] || large_image
	reserve_huge_pages
	serve "$1"
	relogin large
	for row in "${@:3}"; do
		IFS=: read -r name section kind cache <<<"$row"
		if [[ $kind != "$current" ]]; then
			# Linux shares a host's tags among the disks that were used in the
			# last 30 seconds, which would leave this one fewer than 32.
			echo 1 >"/sys/block/${DISK##*/}/device/delete"
			slow_backstore "$kind"
			attach $((++lun))
			current=$kind
		fi
		cache_image "$cache"
		# The shift register visits no block twice. Delayed events would add to the
		# disk's latency, and the disk spreads the completions out by itself.
		delay=0 job=--random_generator=lfsr
		[[ $cache == cold ]] || delay=$EVENT_DELAY_US job=--size=${CACHED_MIB}m
		METER_OPTIONS=(-d "${DISK##*/}" -b "$BEHIND" -n "$SLOW_WINDOW_IOS")
		meter "$name.$1" "$2" "$delay" --filename="$DISK" "$job" --section="$section" \
			--iomem="$(fio_memory "$section")" "$BENCH_DIR/jobs.fio"
	done
	(($2 == 0)) || save_symbols "disks.$1"
}

neighbour_is_full() {
	(($(block_stat "$DISK" in_flight) == NEIGHBOUR_DEPTH))
}

# Writes to DISK until stop_neighbour.
start_neighbour() {
	"${FIO[@]}" --filename="$DISK" --random_generator=lfsr --section=4k-write-neighbour \
		"$BENCH_DIR/jobs.fio" >&2 &
	NEIGHBOUR=$!
	wait_for 5 neighbour_is_full
}

# A neighbour that had ended by itself would not die of the signal.
stop_neighbour() {
	local status=0

	kill -KILL "$NEIGHBOUR"
	wait "$NEIGHBOUR" 2>/dev/null || status=$?
	assert_eq "$status" 137 "the neighbour's exit status"
}

# Sets BACKSTORE to an O_DSYNC fileio whose disk dmsetup can suspend.
stallable_backstore() {
	modprobe dm-zero
	dmsetup create $STALLED --noudevsync --table "0 $((IMAGE_MIB << 11)) zero"
	defer dmsetup remove $STALLED --noudevsync --deferred
	backstore file_device stalled "$(dm_node $STALLED)"
}

# isolation DRIVER FAST-DISK: LUN 0 is the fast one.
isolation() {
	local fast

	make_slow_disks
	serve "$1" "/dev/$2"
	relogin large
	fast=${DISK##*/}
	slow_backstore dsync
	attach 1
	cache_image cold
	set_cards skip_payload 1
	bench-meter latency "$fast" "${DISK##*/}" >"$OUT/alone.$2.$1.json"
	start_neighbour
	bench-meter latency "$fast" "${DISK##*/}" >"$OUT/slow.$2.$1.json"
	stop_neighbour
	set_cards skip_payload 0

	stallable_backstore
	attach 2
	set_cards skip_payload 1
	dmsetup suspend $STALLED --noudevsync --nolockfs
	defer dmsetup resume $STALLED --noudevsync
	start_neighbour
	bench-meter latency "$fast" "${DISK##*/}" >"$OUT/stalled.$2.$1.json"
	dmsetup resume $STALLED --noudevsync
	stop_neighbour
	set_cards skip_payload 0
	softib_clean
	assert_no_recovery
}
