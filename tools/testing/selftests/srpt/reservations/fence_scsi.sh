#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# The fence_scsi agent of Pacemaker, against a host with writes in flight.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/fencing.sh"

# agent HOST ACTION KEY: the agent keeps its host's key in /run, so each has its own.
agent() {
	local output

	mkdir -p "$TMP/run$1"
	# shellcheck disable=SC2016 # expanded by the inner shell
	output=$(unshare --mount sh -c 'mount -n --bind "$0" /run && exec "$@"' "$TMP/run$1" \
		fence_scsi --action="$2" --key="$3" --devices="${DISKS[$1]}" --power-timeout=60 2>&1) ||
		fail "fence_scsi failed: $output"
	assert_match "$output" '^Success' "the agent's answer"
}

unfence() {
	agent "$1" on "$(key "$1")"
}

fence() {
	agent "$1" off "$(key "$2")"
}

prepare_aptpl
rxe_up
slow_device
load_target
listen
backstore device disk0 "$SLOW_DEVICE"
add_tpg
add_lun 0
enable_tpg
for host in "${SHARERS[@]}"; do
	host_acl "$host"
	srp_login "initiator_ext=$host"
	DISKS[host]=$DISK
	unfence "$host"
done
assert_match "$(sg_persist --no-inquiry --read-reservation "$DISK")" "Key=0x$(key 0)" "the holder"
run_case "fence_scsi fences a registrant with stalled writes" fences_stalled_writer 1 2
run_case "fence_scsi fences the holder with stalled writes" fences_stalled_writer 0 1
run_case "a second fence_scsi does not succeed before the first" fences_stalled_writer 2 0 1
