# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A slow backend that can be held still, and verified I/O that runs on it while
# a test does its worst.

readonly SLOW_NAME=srpt-slow SLOW_IMAGE=$TMP/slow.img
# Under stock, an unmapped LUN 0 reads as 32 KiB of zeros. Past those, a read
# fails instead of looking like lost data.
readonly LOAD_START=32768

# Sets SLOW_DEVICE: 4 MiB, on which every request takes 50 ms.
slow_device() {
	modprobe -a dm-delay loop
	loop_device "$SLOW_IMAGE" 4
	dmsetup create "$SLOW_NAME" --noudevsync --table "0 8192 delay $LOOP 0 50"
	defer dmsetup remove "$SLOW_NAME" --noudevsync --deferred
	SLOW_DEVICE=$(dm_node "$SLOW_NAME")
}

# Requests that reach the backend from now on stay there.
hold_backend() {
	dmsetup suspend "$SLOW_NAME" --noudevsync --nolockfs
}

release_backend() {
	dmsetup resume "$SLOW_NAME" --noudevsync
}

# load_on DEVICE: where the load opens its disk from now on.
load_on() {
	ln -sf "$1" "$TMP/load.disk"
}

# start_load DEVICE [--retry]: without --retry, any I/O error fails the case.
start_load() {
	load_on "$1"
	"$SUITE_DIR/lib/load.py" "$TMP/load.disk" "$TMP/load.mirror" --start "$LOAD_START" \
		"${@:2}" >"$TMP/load.out" &
	echo $! >"$TMP/load.pid"
	defer abandon_load
	wait_for 30 test -s "$TMP/load.out"
	load_advances
}

abandon_load() {
	[[ -f $TMP/load.pid ]] || return 0
	kill -KILL "$(<"$TMP/load.pid")" 2>/dev/null || true
	rm "$TMP/load.pid"
	release_backend
}

# Every read was right, and the backend holds exactly what was acknowledged.
stop_load() {
	local pid

	pid=$(<"$TMP/load.pid")
	kill "$pid"
	wait "$pid" || fail "the load failed"
	rm "$TMP/load.pid" "$TMP/load.out"
	cmp -i "0:$LOAD_START" -n "$(stat -c %s "$TMP/load.mirror")" "$TMP/load.mirror" "$SLOW_IMAGE"
}

# load_reached DEVICE STATISTIC VALUE
load_reached() {
	[[ -d /proc/$(<"$TMP/load.pid") ]] || fail "the load failed"
	(($(block_stat "$1" "$2") >= $3))
}

# load_advances [DEVICE]: more writes than were in flight, so some are new.
load_advances() {
	local device=${1:-$SLOW_DEVICE}

	wait_for 20 load_reached "$device" writes $(($(block_stat "$device" writes) + 12))
}

# every_thread_stopped PID
every_thread_stopped() {
	! grep -q '^State:.[^T]' /proc/"$1"/task/*/status
}

# Returns once each request that the load has in flight is done. A thread cannot
# stop before its request ends.
await_requests_in_flight() {
	local pid

	pid=$(<"$TMP/load.pid")
	kill -STOP "$pid"
	wait_for 20 every_thread_stopped "$pid"
	kill -CONT "$pid"
}

# Returns once the load's commands are stuck in the backend.
stall_load() {
	hold_backend
	wait_for 10 load_reached "$(readlink "$TMP/load.disk")" in_flight 8
}

# during_stall CONDITION COMMAND...: the backend stays held until CONDITION shows
# that the command has struck. The command itself may wait for the backend.
during_stall() {
	local striker

	stall_load
	"${@:2}" &
	striker=$!
	wait_for 10 "$1"
	release_backend
	wait "$striker"
}
