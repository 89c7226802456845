# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Three hosts write to one slow disk, each in a region of its own, and a fencing
# tool cuts one of them off. The test fills in DISKS, and defines these:
#
#   unfence HOST      register the host's key
#   fence HOST VICTIM have the host preempt the victim's key, and abort its commands

. "$SUITE_DIR/lib/load.sh"
. "$SUITE_DIR/lib/trace.sh"

readonly SHARERS=(0 1 2)
# A region is a host's verified load, and then the blocks of its single writes.
readonly REGION=$((1 << 20)) LOAD_SIZE=$((1 << 19)) BLOCK=4096 STALLED_WRITES=4
DISKS=()

# key HOST
key() {
	echo "c0de$1"
}

# host_acl HOST: in TPG, for a login with initiator_ext=HOST.
host_acl() {
	add_acl "0x000000000000000$1${INITIATOR:18}"
}

# region HOST: prints a digest of what the backend holds there.
region() {
	dd if="$SLOW_IMAGE" bs="$REGION" skip="$1" count=1 status=none | md5sum
}

# write_block HOST NUMBER
write_block() {
	dd if=/dev/urandom of="${DISKS[$1]}" bs="$BLOCK" count=1 oflag=direct status=none \
		seek=$((($1 * REGION + LOAD_SIZE) / BLOCK + $2))
}

# start_writer HOST [--retry]: without --retry, any I/O error fails the case.
start_writer() {
	rm -f "$TMP/writer$1"
	"$SUITE_DIR/lib/load.py" "${DISKS[$1]}" "$TMP/mirror$1" --start $(($1 * REGION)) \
		--size "$LOAD_SIZE" --threads 4 "${@:2}" >"$TMP/writer$1" &
	WRITERS[$1]=$!
	defer kill_writer $!
}

kill_writer() {
	[[ ! -d /proc/$1 ]] || kill -KILL "$1"
	wait_for 30 test ! -d "/proc/$1/fd/0"
}

# has_written HOST OLD-DIGEST
has_written() {
	[[ -d /proc/${WRITERS[$1]} ]] || fail "host $1 had an I/O error"
	[[ -s $TMP/writer$1 && $(region "$1") != "$2" ]]
}

# hosts_write HOST...
hosts_write() {
	local host

	for host; do
		wait_for 30 has_written "$host" "$(region "$host")"
	done
}

# start_writers VICTIM
start_writers() {
	local host

	for host in "${SHARERS[@]}"; do
		if ((host == $1)); then
			start_writer "$host" --retry
		else
			start_writer "$host"
		fi
	done
	hosts_write "${SHARERS[@]}"
}

# Every read was right, and the backend holds exactly what was acknowledged.
stop_writers() {
	local host

	kill "${WRITERS[@]}"
	for host in "${SHARERS[@]}"; do
		wait "${WRITERS[host]}" || fail "host $host had an I/O error or read wrong data"
		cmp -i "0:$((host * REGION))" -n "$LOAD_SIZE" "$TMP/mirror$host" "$SLOW_IMAGE"
	done
}

# trace_single_writes HOST: as they reach the backend, even a suspended one.
trace_single_writes() {
	local event=$TRACE/events/block/block_bio_queue major minor

	IFS=: read -r major minor <"/sys/block/${SLOW_DEVICE##*/}/dev"
	trace_open
	echo "dev == $((major << 20 | minor)) && sector >= $((($1 * REGION + LOAD_SIZE) / 512))" \
		"&& sector < $((($1 + 1) * REGION / 512))" >"$event/filter"
	echo 1 >"$event/enable"
}

single_writes_arrived() {
	(($(trace_count block_bio_queue) >= STALLED_WRITES))
}

# stall_writes HOST: returns once writes of the host are stuck in the backend. Each may
# end either way. Sets STALLED to their processes.
stall_writes() {
	local block

	trace_single_writes "$1"
	hold_backend
	defer release_backend
	for ((block = 0; block < STALLED_WRITES; block++)); do
		{ write_block "$1" "$block" 2>/dev/null || true; } &
		STALLED[block]=$!
	done
	wait_for 10 single_writes_arrived
}

# fence_and_look HOST VICTIM: records the victim's region as the tool reports success.
fence_and_look() {
	fence "$1" "$2"
	region "$2" >"$TMP/seen-by$1"
}

# done_or_waiting PID COUNT: the process has ended, or that many requests for
# reservations have been left unanswered. Only time can show the latter.
done_or_waiting() {
	[[ ! -d /proc/$1 ]] || (($(pgrep -c --older 3 'persist$' || true) >= $2))
}

# start_fencing HOST VICTIM: gives the tool its chance to finish too soon.
start_fencing() {
	fence_and_look "$1" "$2" &
	FENCERS[$1]=$!
	wait_for 30 done_or_waiting $! "${#FENCERS[@]}"
}

# assert_fenced VICTIM: nothing of the victim's has landed since any tool's success.
assert_fenced() {
	local host

	wait "${STALLED[@]}"
	assert_match "$(write_block "$1" 0 2>&1 || true)" 'Invalid exchange' "the victim's error"
	for host in "${SHARERS[@]}"; do
		((host == $1)) || hosts_write "$host"
	done
	# Suspending the backend waits for all that is in it.
	hold_backend
	release_backend
	for host in "${!FENCERS[@]}"; do
		[[ $(region "$1") == "$(<"$TMP/seen-by$host")" ]] ||
			fail "host $1 wrote after host $host was told that it was fenced"
	done
}

# A case that fails must not leave the next one a host short.
readmit() {
	write_block "$1" 0 2>/dev/null || unfence "$1"
}

# fences_stalled_writer VICTIM HOST...: each host starts while those before it wait.
fences_stalled_writer() {
	local victim=$1 host FENCERS=()

	defer readmit "$victim"
	start_writers "$victim"
	stall_writes "$victim"
	for host in "${@:2}"; do
		start_fencing "$host" "$victim"
	done
	release_backend
	for host in "${FENCERS[@]}"; do
		wait "$host"
	done
	assert_fenced "$victim"

	unfence "$victim"
	hosts_write "$victim"
	stop_writers
	assert_no_recovery
}
