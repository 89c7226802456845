#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# The software HCA itself, on which every InfiniBand test rests. After a change
# to the card, also run this with the kernel's own target (STOCK=1), so that our
# module is not the card's only witness.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"

# start_card [PARAMETER=VALUE...]
start_card() {
	softib_up "$@"
	export_lun
}

# assert_counts CARD COUNTER COMMAND...: the command makes the counter grow.
assert_counts() {
	local before

	before=$(softib_counter "$1" "$2")
	"${@:3}"
	assert "$(softib_counter "$1" "$2") > $before" "$2"
}

# login [OPTIONS]: until the end of the case.
login() {
	defer srp_logout
	srp_login "${1:-ch_count=1}"
}

carries_io() {
	login "$LARGE_IO"
	assert_counts 0 rdma_reads round_trip "$DISK" 1024
	assert_counts 0 rdma_writes verify_io "$DISK"
	assert_eq "$(softib_counter 1 violations)" 0 "the initiator's violations"
	softib_clean
}

is_listed() {
	[[ $(ibsrpdm -c -d "$(softib_umad 1 1)") == *"dgid=$(softib_gid 0 1)"* ]]
}

is_discovered() {
	wait_for 10 is_listed
	defer srp_logout
	srp_daemon -o -e -i softib1 -p 1
	HOST=$(srp_hosts)
	find_disk 0
	round_trip "$DISK"
}

has_no_qp() {
	(($(softib_counter 0 qps) == 0))
}

# strikes KNOB LOG: the knob ends a live channel, whose initiator logs LOG.
strikes() {
	login
	softib_set 1 "$1" 1
	sg_turs "$SG" &>/dev/null &
	assert_klog "$2"
	srp_logout
	wait
}

# spoils_login KNOB: on the initiator's card, as a target may try again.
spoils_login() {
	softib_set 1 "$1" 1
	defer softib_set 1 "$1" 0
	assert_fails try_login ch_count=1
	assert_eq "$(softib_get 1 "$1")" 0 "$1"
	login
}

loses_rtu() {
	softib_set 0 drop_rtu 1
	login
	assert_eq "$(softib_get 0 drop_rtu)" 0 drop_rtu
	round_trip "$DISK"
}

# has_grown CARD COUNTER BEFORE
has_grown() {
	(($(softib_counter "$1" "$2") > $3))
}

# The target posts the RDMA WRITE of an INQUIRY's data, and the card keeps it.
holds_sends() {
	local posted written

	login
	softib_set 0 hold_sends 1
	defer softib_set 0 hold_sends 0
	posted=$(softib_counter 0 send_wrs)
	written=$(softib_counter 0 rdma_writes)
	sg_inq "$SG" >/dev/null &
	wait_for 10 has_grown 0 send_wrs "$posted"
	assert_eq "$(softib_counter 0 rdma_writes)" "$written" "rdma_writes, while held"
	softib_set 0 hold_sends 0
	wait $!
	assert "$(softib_counter 0 rdma_writes) > $written" "rdma_writes, once released"
}

# The delay is on the initiator's card, because ib_srp sees a response only after
# an interrupt. The bound is a lower one, so a slow machine can't fail it.
delays_events() {
	local delay=3000000 start

	login
	start=${EPOCHREALTIME/./}
	softib_set 1 event_delay_us "$delay"
	defer softib_set 1 event_delay_us 0
	sg_turs "$SG"
	assert "${EPOCHREALTIME/./} - $start >= $delay" "the command's microseconds"
}

defers_sends() {
	login
	softib_set 0 defer_sends 1
	defer softib_set 0 defer_sends 0
	verify_io "$DISK"
}

skips_payload() {
	login
	softib_set 0 skip_payload 1
	defer softib_set 0 skip_payload 0
	assert_fails round_trip "$DISK"
	sg_turs "$SG"
}

is_reading() {
	(($(block_stat "$DISK" in_flight)))
}

# Without the knob, KASAN reports that ib_srp's removal reads a freed request.
hides_flushed_registrations() {
	local hidden

	login
	# A reconnect would poll the flushed work while the requests still exist.
	put "/sys/class/srp_remote_ports/port-${HOST#host}:1/reconnect_delay" off
	put "/sys/class/srp_remote_ports/port-${HOST#host}:1/fast_io_fail_tmo" 0
	hidden=$(softib_counter 1 hidden_flushes)
	softib_set 1 hold_sends 1
	defer softib_set 1 hold_sends 0
	dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct 2>/dev/null &
	wait_for 10 is_reading
	softib_set 1 break_qps 1
	wait_for 10 has_grown 1 hidden_flushes "$hidden"
	softib_set 1 hold_sends 0
	srp_logout
	wait_for 10 file_is "$SOFTIB/softib1/counters/mrs" 0
}

recovers() {
	"$@"
	login
	round_trip "$DISK"
}

flap() {
	wait_for 10 has_no_qp
	softib_link 1 down
	assert_eq "$(</sys/class/infiniband/softib1/ports/1/state)" '1: DOWN'
	softib_link 1 up
}

restart_manager() {
	softib_sm_stop 1
	softib_sm_start 1
	softib_wait_active 1
}

# The kernel's target does not outlive its card, so it is set up afresh.
die_and_return() {
	local kind

	wait_for 10 has_no_qp
	softib_set 0 fatal 1
	assert_eq "$(</sys/class/infiniband/softib1/ports/1/state)" '1: DOWN'
	unload_target
	softib_unplug 0
	for kind in qps cqs mrs pds; do
		assert_eq "$(softib_counter 0 "$kind")" 0 "the number of $kind"
	done
	softib_plug 0
	export_lun
	softib_use 1
}

refuses_agent() {
	unload_target
	softib_set 0 port1/refuse_agent 1
	defer softib_set 0 port1/refuse_agent 0
	export_lun
	softib_use 1
	assert_klog 'agent'
	login
	round_trip "$DISK"
}

# another_card PARAMETER...
another_card() {
	start_card "$@"
	carries_io
}

carries_roce() {
	softib_load ethernet=1
	ip address add 198.18.9.1/24 dev softib0e
	ip link set softib0e up
	use_ports softib0 2 softib0 2
	LOGIN_PATH=src=198.18.9.1,dest=198.18.9.1:$RDMA_CM_PORT
	export_lun
	carries_io
}

start_card
run_case "verified I/O over the IB CM" carries_io
run_case "ibsrpdm and srp_daemon find the target" is_discovered
run_case fail_post_send strikes fail_post_send 'Send failed'
run_case fail_post_recv strikes fail_post_recv 'Recv failed'
run_case fail_send_completion strikes fail_send_completion 'failed RECV status'
run_case fail_recv_completion strikes fail_recv_completion 'general error'
run_case break_qps strikes break_qps 'failed RECV status'
run_case break_cqs strikes break_cqs 'failed RECV status'
run_case fail_create spoils_login fail_create
run_case fail_modify_qp spoils_login fail_modify_qp
run_case drop_rtu loses_rtu
run_case hold_sends holds_sends
run_case event_delay_us delays_events
run_case defer_sends defers_sends
run_case skip_payload skips_payload
run_case hide_flushed_mrs hides_flushed_registrations
run_case "a link that flaps" recovers flap
run_case "a restarted subnet manager" recovers restart_manager
run_case "a fatal event, and a new card" recovers die_and_return
run_case refuse_agent refuses_agent
softib_down
run_case "the mlx4 profile" another_card profile=mlx4
run_case "eight scatter entries" another_card max_sge=8
run_case "an Ethernet port" carries_roce
