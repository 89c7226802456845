#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Each refusal reaches the initiator with its own code, through either CM.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"

unconfigured() {
	assert_rejected 0x10001
}

disabled() {
	defer enable_tpg
	disable_tpg
	assert_rejected 0x10001
}

admitted() {
	srp_login
	defer srp_logout
	round_trip "$DISK"
}

run_cases() {
	load_target srp_max_req_size=996
	listen
	LOGIN_PATH+=,max_it_iu_size=996
	run_case "$1: an unconfigured port is 0x10001" unconfigured
	export_lun
	run_case "$1: a disabled port is 0x10001" disabled
	run_case "$1: too long an IU is 0x10002" \
		assert_rejected 0x10002 max_it_iu_size=997
	run_case "$1: a wrong target ID is 0x10003" assert_rejected 0x10003 id_ext=1234
	run_case "$1: a missing ACL is 0x10006" assert_rejected 0x10006 initiator_ext=1234
	run_case "$1: the right login gets in after them" admitted
	reset_all
}

softib_up
run_cases "IB CM"
rxe_up
run_cases "RDMA CM"
