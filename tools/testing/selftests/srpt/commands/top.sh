#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# srptctl top tells a slow disk from a slow fabric. Each delay is made by a timer and is
# compared with the other columns, so the speed of the machine doesn't matter.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/accounts.sh"

readonly DELAY_US=200000

end_load() {
	kill "$1"
	wait_for 20 lun_has 0 in_flight 0
}

# load JOBS read|write: for the rest of the case. All are on the same blocks, and too long
# to be immediate data.
load() {
	local commands

	commands=$(lun_field 0 commands)
	fio --name=load --filename="$DISK" --thread --direct=1 --numjobs="$1" --rw="$2" --bs=64k \
		--size=64k --time_based --runtime=600 --clocksource=clock_gettime &>/dev/null &
	defer end_load $!
	wait_for 20 has_answered $((commands + $1 + 1))
}

has_answered() {
	(($(lun_field 0 commands) >= $1))
}

# assert_slowest STAGE: it has most of the delay, and twice as much as either other.
assert_slowest() {
	local row

	row=$(srptctl top --json --interval 3 --count 1 | jq -c '.luns[] | select(.lun == 0)')
	note "$(jq -c '{iops, in_flight, queue_us, backend_us, fabric_us, p99_us}' <<<"$row")"
	jq -e --arg slow "$1_us" --argjson delay "$DELAY_US" '.[$slow] as $time |
		.host == "web1" and .backstore == "iblock_0/slow" and .iops > 0 and
		$time > $delay / 2 and .p99_us > $delay / 2 and
		([.queue_us, .backend_us, .fabric_us | select(2 * . > $time)] | length == 1)' \
		<<<"$row" >/dev/null || fail "$1 is not the slow stage in $row"
}

# slow_disk STAGE JOBS read|write
slow_disk() {
	set_delay slow $((DELAY_US / 1000))
	defer set_delay slow 0
	load "$2" "$3"
	assert_slowest "$1"
}

# The target hears late that the card has sent.
slow_fabric() {
	softib_set 0 event_delay_us $DELAY_US
	defer softib_set 0 event_delay_us 0
	load 1 "$1"
	assert_slowest fabric
}

softib_up
load_target
delayed_disk slow
add_tpg
add_lun 0
add_acl
put "$ACL/tag" web1
enable_tpg
srp_login
run_case "a slow disk raises the backend's time of reads" slow_disk backend 1 read
run_case "a slow disk raises the backend's time of writes" slow_disk backend 1 write
run_case "a slow fabric raises the fabric's time of reads" slow_fabric read
run_case "a slow fabric raises the fabric's time of writes" slow_fabric write
run_case "writes that wait for each other raise the queue's time" slow_disk queue 6 write
