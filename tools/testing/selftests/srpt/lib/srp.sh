# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# The initiator's side: Linux's ib_srp, and I/O on its disks.

# Login options without which ib_srp splits a request of 1 MiB.
readonly LARGE_IO=max_sect=2048,sg_tablesize=256,cmd_sg_entries=255

# load_initiator [PARAMETER=VALUE...]: reloads ib_srp if it is loaded.
load_initiator() {
	[[ ! -d /sys/module/ib_srp ]] || rmmod ib_srp
	modprobe ib_srp "$@"
	[[ -d /sys/module/sd_mod && -d /sys/module/sg ]] || modprobe -a sd_mod sg
	(($# == 0)) || defer unload_initiator
}

# For a test on Soft-RoCE that removes a host whose connection broke under I/O. ib_srp
# frees its requests before it polls their flushed registrations, and can oops there.
load_unregistered_initiator() {
	load_initiator never_register=1 "$@"
}

unload_initiator() {
	srp_logout
	[[ -d /sys/module/ib_srp ]] || return 0
	# A removed disk lets go of the module a moment later.
	wait_for 5 file_is /sys/module/ib_srp/refcnt 0
	rmmod ib_srp
}

# The SCSI hosts of ib_srp, such as "host2". They are known by proc_name, because
# ib_srp removes its own attributes as the first step of a host's removal.
srp_hosts() {
	local path driver

	for path in /sys/class/scsi_host/host*; do
		read -r driver 2>/dev/null <"$path/proc_name" || continue
		[[ $driver != ib_srp ]] || echo "${path##*/}"
	done
}

# try_login [OPTIONS]: for add_target; a later option overrides an earlier one.
try_login() {
	local guid

	guid=$(<"$PARAMETERS/srpt_service_guid")
	guid=${guid#0x}
	wait_for 10 login_answered "id_ext=$guid,ioc_guid=$guid,$LOGIN_PATH${1:+,$1}"
	[[ ! -s $TMP/login-error ]] || { cat "$TMP/login-error" >&2 && return 1; }
}

# ib_srp remembers a connection for a moment after its host has left sysfs.
login_answered() {
	put "$SRP_PORT/add_target" "$1" 2>"$TMP/login-error" ||
		[[ $(<"$TMP/login-error") != *'File exists'* ]]
}

# srp_connect [OPTIONS]: log in, and set HOST.
srp_connect() {
	local before host

	before=" $(srp_hosts) "
	try_login "${1:-}"
	for host in $(srp_hosts); do
		[[ $before == *[[:space:]]${host}[[:space:]]* ]] || HOST=$host
	done
}

# srp_login [OPTIONS]: log in, and set HOST, and DISK and SG for LUN 0.
srp_login() {
	srp_connect "${1:-}"
	find_disk 0
}

# find_disk LUN: set DISK and SG for a LUN of HOST.
find_disk() {
	wait_for 10 disk_appeared "/sys/class/scsi_device/${HOST#host}:0:0:$1/device"
}

# The node exists a moment before it can be opened.
disk_appeared() {
	local block=("$1"/block/*) generic=("$1"/scsi_generic/*)

	DISK=/dev/${block[0]##*/} SG=/dev/${generic[0]##*/}
	[[ -b $DISK && -c $SG ]] && true 2>/dev/null <"$DISK"
}

# srp_logout [HOST...]: by default, of every target.
#
# The target must stay until the hosts are gone, because of a race in Linux's
# initiator. sd flushes a disk's cache as the disk is removed, and the SRP
# transport cannot block a disk that is being removed. If the connection ends just
# then, a failed reconnect leaves ib_srp posting the flush to a queue pair that is
# not connected (Soft-RoCE logs "qp not ready to send"). With unlimited retries that
# lasts until dev_loss_tmo, and the removal of the RDMA device waits for it.
srp_logout() {
	local host hosts=${*:-$(srp_hosts)}

	for host in $hosts; do
		# The host may be on its way out already.
		put "/sys/class/srp_remote_ports/port-${host#host}:1/delete" 1 2>/dev/null || true
	done
	for host in $hosts; do
		wait_for 30 test ! -e "/sys/class/scsi_host/$host"
	done
	# With some hosts left, the removal of another may be waiting for a stalled disk.
	(($#)) || wait_for 30 removals_have_ended
}

# ib_srp refuses the same login as a duplicate until the work that removes its host
# has ended. A kernel worker that is at work has "+" and the queue in its name.
removals_have_ended() {
	[[ $(cat /proc/[0-9]*/comm 2>/dev/null) != *+srp_remove* ]]
}

# assert_rejected REASON [OPTIONS]: such as 0x10006, as the initiator saw it.
assert_rejected() {
	local reason

	printf -v reason 'REJECTED, reason 0x%08x' "$1"
	(($1 != 0x10002)) || reason='requested max_it_iu_len too large'
	klog_mark
	assert_fails try_login "${2:-}"
	assert_klog "$reason"
}

# verify_io 'DEVICE...' [FIO-OPTION...]: write 2 MiB at random, read it back, compare.
verify_io() {
	local device jobs=() output

	for device in ${1:?}; do
		[[ -b $device ]] || fail "$device is not a block device"
		jobs+=(--name=verify --filename="$device")
	done
	output=$(fio --thread --direct=1 --ioengine=libaio \
		--iodepth=16 --rw=randwrite --bsrange=512-64k --size=2m --randseed="$SRANDOM" \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --clocksource=clock_gettime \
		--disk_util=0 --eta=never "${@:2}" "${jobs[@]}" 2>&1) || fail "fio failed: $output"
	[[ $output == *'READ: bw='* ]] || fail "fio verified nothing: $output"
}

# round_trip DEVICE [KIB]: a cheaper proof that a disk works, in one request each way.
round_trip() {
	local size=${2:-64}K

	[[ -b $1 ]] || fail "$1 is not a block device"
	head -c "$size" /dev/urandom >"$TMP/round-trip"
	dd if="$TMP/round-trip" of="$1" bs="$size" oflag=direct status=none
	dd if="$1" bs="$size" count=1 iflag=direct status=none | cmp - "$TMP/round-trip"
}

# assert_one_request DEVICE KIB: a round trip that the initiator did not split.
assert_one_request() {
	local reads sectors writes scans

	reads=$(block_stat "$1" reads) sectors=$(block_stat "$1" read_sectors)
	writes=$(block_stat "$1" writes)
	round_trip "$@"
	assert_eq $(($(block_stat "$1" writes) - writes)) 1 "the number of writes"
	# The kernel may still be looking for partitions, a page at a time.
	scans=$((($(block_stat "$1" read_sectors) - sectors - $2 * 2) / 8))
	assert_eq $(($(block_stat "$1" reads) - reads - scans)) 1 "the number of reads"
}

# cmp_disk DEVICE FILE: past the initiator's cache.
cmp_disk() {
	dd if="$1" bs=1M iflag=direct status=none | cmp - "$2"
}

# block_stat DEVICE reads|read_sectors|writes|write_sectors|in_flight
block_stat() {
	local -A column=([reads]=0 [read_sectors]=2 [writes]=4 [write_sectors]=6 [in_flight]=8)
	local fields

	read -ra fields <"/sys/block/${1##*/}/stat"
	echo "${fields[${column[$2]}]}"
}

# The initiator's error handling can hide a lost command from the application.
assert_no_recovery() {
	assert_no_klog 'SRP abort called|SRP reset_(device|host) called|ib_srp: (failed|reconnect)'
}
