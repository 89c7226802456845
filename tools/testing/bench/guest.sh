#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh STEP...: the guest's half of the benchmark. Each step is a function
# of this file with its arguments, and leaves its figures in /out/bench.
BENCH_DIR=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/selftests/srpt/lib.sh
. "$BENCH_DIR/../selftests/srpt/lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/zfs.sh"
# shellcheck source=tools/testing/bench/disks.sh
. "$BENCH_DIR/disks.sh"
# shellcheck source=tools/testing/bench/images.sh
. "$BENCH_DIR/images.sh"
# shellcheck source=tools/testing/bench/durable.sh
. "$BENCH_DIR/durable.sh"
# shellcheck source=tools/testing/bench/limits.sh
. "$BENCH_DIR/limits.sh"
# shellcheck source=tools/testing/bench/fabrics.sh
. "$BENCH_DIR/fabrics.sh"
# shellcheck source=tools/testing/bench/crowd.sh
. "$BENCH_DIR/crowd.sh"

readonly OUT=/out/bench
readonly STOCK_MODULE=kernel/drivers/infiniband/ulp/srpt/ib_srpt.ko
# Instant completions would leave nothing to batch.
readonly EVENT_DELAY_US=200
readonly DEPTH_PER_CHANNEL=4
readonly FIO=(fio --max-jobs=4 --eta=never --runtime=600 --clocksource=clock_gettime
	--disk_util=0 --output=/dev/null)
# A step may set its own options for "bench-meter run".
METER_OPTIONS=()

# use_driver stock|ours: until the end of the step.
use_driver() {
	defer unload_target
	if [[ $1 == stock ]]; then
		export SRPT_STOCK=1
		insmod "/lib/modules/$(uname -r)/$STOCK_MODULE"
	fi
}

# serve stock|ours [DEVICE|IMAGE]: by default a disk that does nothing, until the end of the step.
serve() {
	use_driver "$1"
	if [[ -f ${2:-} ]]; then
		export_lun file_device "$2,fd_dev_size=$(stat -c %s "$2")"
	else
		export_lun device "${2:-/dev/nullb0}"
	fi
	defer srp_logout
}

# set_cards KNOB VALUE
set_cards() {
	softib_set 0 "$@"
	softib_set 1 "$@"
}

# A scheduler or a merge would change the requests that fio asks for.
plain_queue() {
	echo none >"/sys/block/${DISK##*/}/queue/scheduler"
	echo 2 >"/sys/block/${DISK##*/}/queue/nomerges"
}

# relogin large|small: ib_srp asks for IUs of 580 bytes when it has space for
# 32 descriptors and no immediate data.
relogin() {
	local immediate=/sys/module/ib_srp/parameters/use_imm_data

	srp_logout
	if [[ $1 == small ]]; then
		echo N >"$immediate"
		srp_login ch_count=1,cmd_sg_entries=32
		echo Y >"$immediate"
	else
		srp_login "ch_count=1,$LARGE_IO"
	fi
	plain_queue
}

# meter_load NAME SAMPLE-MS COMMAND...
meter_load() {
	bench-meter run "${METER_OPTIONS[@]}" "$2" "$OUT/$1.samples" "${@:3}" >"$OUT/$1.json"
	softib_clean
	assert_no_recovery
}

# meter NAME SAMPLE-MS DELAY-US FIO-ARGUMENT...
meter() {
	set_cards skip_payload 1
	set_cards event_delay_us "$3"
	meter_load "$1" "$2" "${FIO[@]}" "${@:4}"
	set_cards event_delay_us 0
	set_cards skip_payload 0
}

# save_symbols NAME: in large writes, because each one is a round trip to the host.
save_symbols() {
	dd if=/proc/kallsyms of="$OUT/$1.kallsyms" ibs=4k obs=1M status=none
}

# How much of fio's buffer is in transparent huge pages is chance, and moves the
# initiator's cost at 1 MiB by half. Reserved huge pages leave no chance.
reserve_huge_pages() {
	echo 8 >/proc/sys/vm/nr_hugepages
	defer put /proc/sys/vm/nr_hugepages 0
}

# fio_memory SECTION: prints the kind of memory for its buffers.
fio_memory() {
	if [[ $1 == 1m-* ]]; then
		echo mmaphuge
	else
		echo malloc
	fi
}

# workloads DRIVER ROUND SAMPLE-MS NAME:SECTION:LOGIN:DEPTH...
workloads() {
	local workload name section login depth current=

	reserve_huge_pages
	serve "$1"
	for workload in "${@:4}"; do
		IFS=: read -r name section login depth <<<"$workload"
		[[ $login == "$current" ]] || relogin "$login"
		current=$login
		meter "$name.$1.$2" "$3" $((depth > 1 ? EVENT_DELAY_US : 0)) \
			--filename="$DISK" --iomem="$(fio_memory "$section")" --section="$section" \
			"$BENCH_DIR/jobs.fio"
	done
	(($3 == 0)) || save_symbols "$1"
}

# Pages on the per-CPU lists are free too, and run to megabytes.
free_bytes() {
	pause 2
	echo 3 >/proc/sys/vm/drop_caches
	pause 2
	awk '/^  pages free / { n += $3 } /^ +count: / { n += $2 } END { printf "%.0f", n * 4096 }' \
		/proc/zoneinfo
}

# admit FIRST LAST: ACLs for add_logins.
admit() {
	local i

	for ((i = $1; i <= $2; i++)); do
		printf -v ACL '0x%016d%s' "$i" "${INITIATOR:18}"
		add_acl "$ACL"
	done
}

# add_logins FIRST LAST: each is a host with one channel. The extension is
# hexadecimal, but any distinct numbers will do.
add_logins() {
	local i disks

	for ((i = $1; i <= $2; i++)); do
		try_login "ch_count=1,initiator_ext=$i"
	done
	until disks=(/sys/block/sd*) && ((${#disks[@]} > $2)); do
		pause 0.1
	done
	pause 1
}

# memory DRIVER LOGINS: on Soft-RoCE. A first login bears the one-off costs.
memory() {
	local before

	rxe_up
	defer rxe_remove_all
	serve "$1"
	admit 1 "$2"
	srp_login ch_count=1
	before=$(free_bytes)
	add_logins 1 "$2"
	echo "{\"bytes\": $((before - $(free_bytes)))}" >"$OUT/memory.$1.json"
}

# scale CHANNELS...: in rising order. Login 0 bears the one-off costs, and idles.
scale() {
	local count have=0 free start logins=0 disks
	# Up to a twentieth of a window's requests are in flight at once.
	local METER_OPTIONS=(-w)

	serve ours
	admit 1 "${*: -1}"
	srp_login ch_count=1
	free=$(free_bytes)
	for count; do
		start=$(bench-meter busy)
		add_logins $((have + 1)) "$count"
		logins=$((logins + $(bench-meter busy) - start))
		have=$count disks=
		echo "{\"instructions\": $logins, \"bytes\": $((free - $(free_bytes)))}" \
			>"$OUT/logins.$count.json"
		for DISK in /dev/sd[b-z] /dev/sd[a-z][a-z]; do
			[[ -b $DISK ]] || continue
			plain_queue
			disks+=${disks:+:}$DISK
		done
		sed "s/^iodepth=.*/iodepth=$((count * DEPTH_PER_CHANNEL))/" "$BENCH_DIR/jobs.fio" \
			>"$TMP/jobs.fio"
		meter "scale.$count" 0 "$EVENT_DELAY_US" --filename="$disks" --section=4k-read \
			"$TMP/jobs.fio"
	done
}

bench-meter check
mkdir "$OUT"
uname -r >"$OUT/kernel"
# Sampling is slow here, and the kernel would cut its rate.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
modprobe null_blk irqmode=0 max_sectors=2048
modprobe -a target_core_iblock rdma_cm
softib_load
# Without sweeps, the subnet manager is in no figure.
softib_sm_start 1 --sweep 0
softib_wait_active 1
softib_use 1
for step; do
	read -ra words <<<"$step"
	run_case "${words[*]:0:3}" "${words[@]}"
done
