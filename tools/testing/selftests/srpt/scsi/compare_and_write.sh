#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# COMPARE AND WRITE, which is ESXi's lock, is atomic among initiators and among
# their channels.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/sharing.sh"
. "$SUITE_DIR/lib/load.sh"

readonly INCREMENTS=5

read_counter() {
	dd if="$1" bs=512 count=1 iflag=direct status=none
}

# count_up NODE CHANNEL: starts from 0 unread, so the first attempts all collide.
count_up() {
	local file=$TMP/swap$1$2 value=0 left=$INCREMENTS status

	while ((left)); do
		printf '%-512d%-512d' "$value" $((value + 1)) >"$file"
		status=0
		on_channel "$2" sg_compare_and_write --quiet --lba=0 --in="$file" "${SGS[$1]}" \
			2>/dev/null || status=$?
		if ((status)); then
			assert_eq "$status" "$SG_MISCOMPARE" "the status of a lost race"
			echo >>"$TMP/miscompares"
			value=$(($(read_counter "${DISKS[$1]}")))
		else
			left=$((left - 1)) value=$((value + 1))
		fi
	done
}

two_outstanding() {
	local device=/sys/block/${1##*/}/device

	(($(<"$device/iorequest_cnt") - $(<"$device/iodone_cnt") >= 2))
}

racing_counter() {
	local node channel pid pids=()

	printf '%-512d' 0 | dd of="${DISKS[0]}" bs=512 oflag=direct status=none
	hold_backend
	defer release_backend
	for node in 0 1; do
		for channel in 0 1; do
			count_up "$node" "$channel" &
			pids+=($!)
		done
		wait_for 10 two_outstanding "${DISKS[node]}"
	done
	release_backend
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	assert_eq $(($(read_counter "$SLOW_DEVICE"))) $((4 * INCREMENTS)) "the counter"
	assert "$(wc -l <"$TMP/miscompares") >= 3" "lost races"
}

miscompare_changes_nothing() {
	printf '%-512s' held | dd of="${DISKS[0]}" bs=512 oflag=direct status=none
	printf '%-511s!%-512s' held stolen >"$TMP/swap"
	assert_status "$SG_MISCOMPARE" sg_compare_and_write --lba=0 --in="$TMP/swap" "${SGS[1]}"
	assert_match "$(read_counter "$SLOW_DEVICE")" '^held +$' "the block"
}

rxe_up
slow_device
export_lun device "$SLOW_DEVICE"
add_second_acl
node_login 0
node_login 1
run_case "two initiators racing on one counter lose no update" racing_counter
run_case "a difference in the last byte writes nothing" miscompare_changes_nothing
