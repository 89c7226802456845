#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke fault
#
# One card serves InfiniBand through the IB CM on port 1, and RoCE through the
# RDMA CM on port 2, at once and within each profile's limits.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"

both_ports() {
	local first first_backing

	softib_up ethernet=1 "$@"
	export_lun fileio 4
	srp_login "ch_count=2,$LARGE_IO"
	first=$DISK first_backing=$BACKING

	softib_use_roce
	listen
	backstore fileio disk1 4
	add_tpg
	add_lun 0
	add_acl
	enable_tpg
	srp_login "ch_count=2,$LARGE_IO"

	verify_io "$first $DISK" --bssplit=512/25:4k/25:12k/25:68k/20:1m/5 --size=4m
	cmp_disk "$first" "$first_backing"
	cmp_disk "$DISK" "$BACKING"
	assert_no_recovery
	softib_clean
	is_stock || assert_eq "$(status_field sessions cm | sort | xargs)" "ib rdma" "the CMs"
	unload_target
}

run_case "mlx4: both CMs carry verified I/O, and the module unloads" \
	both_ports profile=mlx4
run_case "mlx5, with a node GUID that begins 0x02: the same" \
	both_ports profile=mlx5 node_guid=0x0214050000000100
