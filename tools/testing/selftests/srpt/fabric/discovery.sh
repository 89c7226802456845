#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Unmodified opensm, ibsrpdm and srp_daemon find exactly the ports that serve.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly DEVICE_MANAGEMENT=$((1 << 19))

# advertised PORT: whether ibsrpdm finds the port from the other end of the cable.
advertised() {
	local found

	found=$(ibsrpdm -c -d "$(softib_umad 1 "$1")") || fail "ibsrpdm failed on cable $1"
	[[ $found == *dgid=$(softib_gid 0 "$1")* ]]
}

# ibsrpdm also misses a port whose capability the subnet manager has yet to learn
# of, so the port itself must not claim that capability.
hidden() {
	local capabilities

	capabilities=$(<"/sys/class/infiniband/softib0/ports/$1/cap_mask")
	((!(capabilities & DEVICE_MANAGEMENT))) && ! advertised "$1"
}

# assert_ports STATE-OF-1 STATE-OF-2: the subnet manager learns a moment later.
assert_ports() {
	wait_for 10 "$1" 1
	wait_for 10 "$2" 2
}

only_while_enabled() {
	local first

	assert_ports hidden hidden
	add_tpg "$(softib_target 1)"
	first=$TPG
	add_tpg "$(softib_target 2)"
	assert_ports hidden hidden
	enable_tpg "$first"
	assert_ports advertised hidden
	enable_tpg
	assert_ports advertised advertised
	disable_tpg "$first"
	assert_ports hidden advertised
	remove_tpg "$TPG"
	assert_ports hidden hidden
}

daemon_logs_in() {
	defer unload_target
	defer srp_logout
	export_lun
	wait_for 10 advertised 1
	srp_daemon -e -o -i softib1 -p 1
	HOST=$(srp_hosts)
	find_disk 0
	round_trip "$DISK"
}

late_card() {
	defer unload_target
	softib_unplug 0
	export_lun
	softib_plug 0
	wait_for 10 advertised 1
}

# As on an SR-IOV function.
no_agent() {
	unload_target
	softib_set 0 port1/refuse_agent 1
	defer softib_set 0 port1/refuse_agent 0
	defer unload_target
	defer srp_logout
	export_lun
	srp_login
	round_trip "$DISK"
	hidden 1 || fail "the port is advertised"
}

SOFTIB_CABLES="1 2" softib_up
load_target
run_case "a port is advertised only while it is enabled" only_while_enabled
run_case "srp_daemon finds the target and logs in" daemon_logs_in
run_case "a port with no management agent still serves" no_agent
run_case "a card that comes after its export is advertised" late_card
softib_down
softib_up node_guid=0x0214050000000100
run_case "srp_daemon logs in when the node GUID begins 0x02" daemon_logs_in
