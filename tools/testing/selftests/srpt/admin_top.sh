#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# srptctl top tells a slow disk from a slow fabric. Each delay is made by a timer and is
# compared with the other columns, so the speed of the machine doesn't matter.
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/accounts.sh"

readonly DELAY_US=200000

keep_busy() {
	while [[ ! -e $TMP/stop ]]; do
		"$@" &>/dev/null
	done
}

end_load() {
	: >"$TMP/stop"
	wait_for 10 lun_has 0 in_flight 0
}

# load COUNT COMMAND...: that many at once, for the rest of the case.
load() {
	local i

	rm -f "$TMP/stop"
	defer end_load
	for ((i = 0; i < $1; i++)); do
		keep_busy "${@:2}" &
	done
	wait_for 10 lun_has 0 in_flight '[1-9]'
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

reads() {
	sg_dd if="$SG" of=/dev/null bs=512 bpt=8 count=32
}

# They overlap, and are too long to be immediate data.
writes() {
	sg_dd if=/dev/zero of="$SG" bs=512 bpt=128 count=128
}

# slow_disk STAGE COUNT COMMAND
slow_disk() {
	set_delay slow $((DELAY_US / 1000))
	defer set_delay slow 0
	load "$2" "$3"
	assert_slowest "$1"
}

# The target's card sends only between the pauses.
stutter() {
	softib_set 0 hold_sends 1
	pause 0.4
	softib_set 0 hold_sends 0
}

slow_fabric() {
	load 1 "$1"
	keep_busy stutter &
	assert_slowest fabric
	end_load
	wait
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
run_case "a slow disk raises the backend's time of reads" slow_disk backend 1 reads
run_case "a slow disk raises the backend's time of writes" slow_disk backend 1 writes
run_case "a slow fabric raises the fabric's time of reads" slow_fabric reads
run_case "a slow fabric raises the fabric's time of writes" slow_fabric writes
run_case "writes that wait for each other raise the queue's time" slow_disk queue 6 writes
