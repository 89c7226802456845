#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 300
#
# A Linux host fills both of its paths, with the manual's login options and under the least
# limits. It gets no more than its limit, and none of its commands times out.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/accounts.sh"

readonly DEPTH=126 OPTIONS=queue_size=128,max_cmd_per_lun=126,max_sect=2048,cmd_sg_entries=255
# The queues hold 26 seconds of the limit in MB/s, so a target that only made them wait would fail.
readonly TIMEOUT_SECONDS=20

# Sets IN_FLIGHT and READ_BYTES, over both paths and from one look.
sample() {
	read -r IN_FLIGHT READ_BYTES < <(tr ' =' '\n ' <"$STATUS/luns" |
		awk '{ sum[$1] += $2 } END { printf "%.0f %.0f\n", sum["in_flight"], sum["read_bytes"] }')
}

now_us() {
	echo "${EPOCHREALTIME/./}"
}

# assert_within PID BYTES-A-SECOND BYTES-A-READ: for as long as the process runs. The time is
# counted from before the first read until after each look, so a slow machine can't fail this.
assert_within() {
	local before bytes elapsed deepest=0

	while kill -0 "$1" 2>/dev/null; do
		before=$(now_us)
		sample
		bytes=$((READ_BYTES - FIRST_BYTES))
		((IN_FLIGHT || bytes)) || BEGAN=$before
		elapsed=$(($(now_us) - BEGAN))
		# A host's first read is free, and so is one that it has saved up for.
		assert "$bytes - 2 * $3 <= $2 * $elapsed * 11 / 10 / 1000000" "the bytes after $elapsed us"
		((IN_FLIGHT < deepest)) || deepest=$IN_FLIGHT
		pause 0.5
	done
	note "$((bytes * 100000000 / elapsed / $2))% of the limit, with up to $deepest commands queued"
	assert "$deepest > $DEPTH" "the commands in the target"
}

# held_to LIMIT VALUE BYTES-A-SECOND BYTES-A-READ READS-A-PATH
held_to() {
	local disk jobs=() DISKS=()

	# A case leaves its channels short of credits, so each needs new ones.
	defer srp_logout
	log_in 1
	log_in 2
	wait_for 10 lun_has 0 in_flight $'0\n0'
	put "$ACL/attrib/$1" "$2"
	defer put "$ACL/attrib/$1" 0
	for disk in "${DISKS[@]}"; do
		jobs+=(--name=path --filename="$disk")
	done
	sample
	FIRST_BYTES=$READ_BYTES BEGAN=$(now_us)
	fio --thread --direct=1 --ioengine=libaio --iodepth=$DEPTH --rw=read --bs="$4" \
		--size=$(($4 * $5)) --clocksource=clock_gettime --disk_util=0 --eta=never \
		--output="$TMP/fio.log" "${jobs[@]}" &
	assert_within $! "$3" "$4"
	wait $!
	sample
	assert_eq $((READ_BYTES - FIRST_BYTES)) $((2 * $4 * $5)) "the bytes read"
	assert_eq "$(lun_field 0 abort_requests | sort -u)" 0 "the aborts"
	assert_no_recovery
}

# log_in PORT: the reads are not to be merged, nor counted with a search for partitions.
log_in() {
	softib_use "$1"
	srp_login "$OPTIONS"
	put "/sys/block/${DISK##*/}/device/timeout" $TIMEOUT_SECONDS
	put "/sys/block/${DISK##*/}/queue/nomerges" 2
	read_block "$DISK" 0
	DISKS+=("$DISK")
}

SOFTIB_CABLES='1 2' softib_up
load_target
backstore nullio disk 256
for port in 1 2; do
	softib_use $port
	add_tpg
	add_lun 0
	add_acl
	put "$ACL/tag" web1
	enable_tpg
done
run_case "10 MB/s holds with 252 reads of 1 MiB queued" held_to limit_mbps 10 10000000 1048576 150
run_case "20 IOPS holds with 252 small reads queued" held_to limit_iops 20 81920 4096 200
