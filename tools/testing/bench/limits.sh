# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The step of guest.sh that holds a host with two paths to its limits.

# The window is long enough for the slowest limit to serve its queue several times.
readonly SLOW_LIMIT_SECONDS=30 LIMIT_SECONDS=2

# second_path: the host of LUN 0 gets another ACL, on the other cable.
second_path() {
	put "$ACL/tag" limited
	softib_sm_start 2 --sweep 0
	defer softib_sm_stop 2
	softib_wait_active 2
	softib_use 2
	add_tpg
	add_lun 0
	add_acl
	put "$ACL/tag" limited
	enable_tpg
	defer srp_logout
	srp_login "ch_count=1,$LARGE_IO"
	plain_queue
}

# Prints the disk's requests, its sectors, the milliseconds spent in it, and the clock's.
disk_counts() {
	local fields

	read -ra fields </sys/block/slow_raw/stat
	echo "$((fields[0] + fields[4])) $((fields[2] + fields[6])) ${fields[10]}" \
		$((${EPOCHREALTIME/./} / 1000))
}

# limited_job NAME SECTION SECONDS DISK DISK: the ramp leaves out the filling of the queues.
limited_job() {
	local fio

	{
		sed -n "/^\[global\]/,/^\$/p; /^\[$2\]/,/^\$/{/^\[/!p}" "$BENCH_DIR/jobs.fio"
		printf '[path]\nfilename=%s\n' "${@:4}"
	} >"$TMP/limited.fio"
	fio --eta=never --clocksource=clock_gettime --disk_util=0 --group_reporting \
		--ramp_time=$(($3 / 2)) --runtime="$3" --output-format=json --output="$OUT/$1.json" \
		"$TMP/limited.fio" &
	fio=$!
	pause $(($3 / 2)).5
	disk_counts >"$OUT/$1.disk"
	pause $(($3 - 1))
	disk_counts >>"$OUT/$1.disk"
	wait $fio
}

# limits NAME:LIMIT:VALUE:SECTION...
limits() {
	local row name limit value section first seconds

	make_slow_disks
	serve ours /dev/slow_raw
	echo 2 >/sys/block/slow_raw/queue/nomerges
	relogin large
	first=$DISK
	second_path
	set_cards skip_payload 1
	defer set_cards skip_payload 0
	for row; do
		IFS=: read -r name limit value section <<<"$row"
		seconds=$LIMIT_SECONDS
		[[ $limit == depth ]] || ((value > 20)) || seconds=$SLOW_LIMIT_SECONDS
		put "$ACL/attrib/limit_$limit" "$value"
		limited_job "$name" "$section" $seconds "$first" "$DISK"
		put "$ACL/attrib/limit_$limit" 0
	done
	softib_clean
	assert_no_recovery
}
