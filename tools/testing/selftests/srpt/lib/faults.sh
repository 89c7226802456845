# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Faults that strike the load on DISK. Each returns with its cause undone, so
# that they can follow one another in any order. A fault that makes Linux abort
# commands also waits for their retries, because Linux resets the LUN if the next
# fault makes one of those time out too.

. "$SUITE_DIR/lib/load.sh"

# rport_set ATTRIBUTE VALUE: for HOST.
rport_set() {
	echo "$2" >"/sys/class/srp_remote_ports/port-${HOST#host}:1/$1"
}

# Two channels, and an initiator that retries promptly and for ever.
patient_login() {
	srp_login ch_count=2
	assert_eq "$(<"/sys/class/scsi_host/$HOST/ch_count")" 2 channels
	rport_set reconnect_delay 1
	rport_set fast_io_fail_tmo off
	echo -1 >"/sys/class/scsi_disk/${HOST#host}:0:0:0/max_retries"
	# A later login may have the load on it already.
	FULL_CREDITS=${FULL_CREDITS:-$(<"/sys/class/scsi_host/$HOST/req_lim")}
}

# In one read, since ib_srp may reconnect a second time after one fault.
target_counts_full_credits() {
	[[ $(<"$STATUS/sessions") =~ \ credits=([1-9][0-9]*)\ credit_limit=([0-9]+) ]] &&
		((BASH_REMATCH[1] == BASH_REMATCH[2]))
}

# On an idle nexus. req_lim is that of the poorest channel.
assert_full_credits() {
	wait_for 5 file_is "/sys/class/scsi_host/$HOST/req_lim" "$FULL_CREDITS"
	is_stock || wait_for 5 target_counts_full_credits
}

# command_timeout MILLISECONDS
command_timeout() {
	echo "$1" >"/sys/block/${DISK##*/}/queue/io_timeout"
}

# changed FILE OLD-VALUE
changed() {
	[[ $(<"$1") != "$2" ]]
}

# luns_total COUNTER: over all paths and LUNs.
luns_total() {
	awk -v RS='[ \n]' -F= -v key="$1" '$1 == key { sum += $2 } END { print sum + 0 }' \
		"$STATUS/luns"
}

# abort_waits EARLIER-REQUESTS: under stock, it does so in LIO.
abort_waits() {
	if is_stock; then
		grep -qs core_tmr_abort_task /proc/[0-9]*/stack
	else
		(($(luns_total abort_requests) > $1))
	fi
}

# The initiator times out commands that are in the backend, and aborts them.
fault_abort() {
	local before=0

	command_timeout 500
	load_advances
	is_stock || before=$(luns_total abort_requests)
	stall_load
	wait_for 10 abort_waits "$before"
	command_timeout 30000
	release_backend
	await_requests_in_flight
}

# ib_srp learns of the commands that a reset took only when they time out.
fault_lun_reset() {
	command_timeout 1000
	load_advances
	sg_reset --no-esc --device "$SG"
	command_timeout 30000
	await_requests_in_flight
}

# Prints the device and number of each connected queue pair, at either end.
queue_pairs() {
	rdma resource show qp | awk '/ type RC / { print $2, $4 }'
}

# There are none for a moment if ib_srp is still reconnecting after another fault.
record_queue_pairs() {
	queue_pairs >"$TMP/old-queue-pairs" && [[ -s $TMP/old-queue-pairs ]]
}

old_queue_pairs_are_gone() {
	queue_pairs >"$TMP/queue-pairs" || fail "rdma cannot list the queue pairs"
	! grep -qxFf "$TMP/old-queue-pairs" "$TMP/queue-pairs"
}

fault_host_reset() {
	wait_for 10 record_queue_pairs
	during_stall old_queue_pairs_are_gone sg_reset --no-esc --host "$SG"
}

# The rest need softib, whose counters tell the target's objects from the peer's.

# survives FAULT
survives() {
	start_load "$DISK" --retry
	"$1"
	load_advances
	stop_load
	assert_full_credits
	softib_clean
}

target_holds_no_channel() {
	(($(softib_counter 0 qps) == 0))
}

# cut_off COMMAND...: the channels must go with help from neither the initiator nor
# the backend.
cut_off() {
	rport_set reconnect_delay off
	during_stall target_holds_no_channel "$@"
}

reconnect() {
	rport_set reconnect_delay 1
}

# A peer that heard no disconnect would notice only when its commands time out.
reconnect_unaware_peer() {
	softib_set 1 break_qps 1
	reconnect
}

logout_has_begun() {
	[[ ! -e /sys/class/srp_remote_ports/port-${HOST#host}:1 ]]
}

# ib_srp disconnects only once its commands are answered, which takes the backend.
fault_logout() {
	during_stall logout_has_begun srp_logout "$HOST"
	wait_for 5 target_holds_no_channel
	patient_login
	load_on "$DISK"
}

fault_disable() {
	cut_off disable_tpg
	enable_tpg
	reconnect
}

fault_acl_removal() {
	cut_off remove_acl "$ACL"
	add_acl
	reconnect
}

lun_is_absent() {
	[[ $(sg_inq "$SG") == *PQual=1* ]]
}

# The nexus outlives its LUN.
fault_lun_removal() {
	during_stall lun_is_absent rm "$TPG/lun/lun_0/backstore"
	assert_match "$(sg_inq "$SG")" 'PQual=1'
	assert_eq "$(softib_counter 0 qps)" 2 "the number of queue pairs"
	remove_all rm "$ACL"/lun_0/*
	rmdir "$ACL/lun_0" "$TPG/lun/lun_0"
	add_lun 0
}

fault_qp_error() {
	cut_off softib_set 0 break_qps 1
	reconnect
}

fault_cq_error() {
	cut_off softib_set 0 break_cqs 1
	reconnect
}

# The peer's queue pairs die without a word, as in a power cut.
vanish_during_stall() {
	rport_set reconnect_delay off
	stall_load
	softib_set 1 break_qps 1
}

# The target learns of the loss when its responses fail, which takes the backend.
fault_vanished_peer() {
	vanish_during_stall
	release_backend
	wait_for 5 target_holds_no_channel
	reconnect
}

# With no response to send, the target learns of the loss from its health check,
# within 30 s. A command that timed out first would make the initiator disconnect.
fault_vanished_peer_unanswered() {
	command_timeout 600000
	load_advances
	vanish_during_stall
	wait_for 40 target_holds_no_channel
	command_timeout 30000
	release_backend
	reconnect
}

disable_unheard() {
	softib_link 1 down
	disable_tpg
}

# The CM would repeat the request to disconnect for longer than cut_off waits.
fault_silent_peer() {
	cut_off disable_unheard
	softib_link 1 up
	enable_tpg
	reconnect_unaware_peer
}

fault_fatal_event() {
	cut_off softib_set 0 fatal 1
	softib_unplug 0
	softib_plug 0
	reconnect_unaware_peer
}

fault_device_removal() {
	local kind

	cut_off softib_unplug 0
	for kind in cqs mrs pds; do
		assert_eq "$(softib_counter 0 "$kind")" 0 "the number of $kind"
	done
	softib_plug 0
	reconnect
}

fault_unload() {
	local guid

	# The default is the first card's, and replugging changes which is first.
	guid=$(<"$PARAMETERS/srpt_service_guid")
	cut_off unload_target
	load_target "srpt_service_guid=$guid"
	export_lun device "$SLOW_DEVICE"
	reconnect
}
