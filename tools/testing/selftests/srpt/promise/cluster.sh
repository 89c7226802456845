#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# The agent serves what a release's cluster saved, on either gateway.
# fixtures/README.rst describes the files.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"
. "$SUITE_DIR/lib/promise/stored_data.sh"

readonly FORMAT_2=$SUITE_DIR/fixtures/release-333d768

# assert_serves GATEWAY
assert_serves() {
	be_gateway "$1"
	promote
	assert_eq "$(describe_hosts)" 'db false 0 0 0, old false 0 0 0, web false 5000 200 32' \
		"the hosts"
	open_disk 0 $WEB 5
	assert_eq "$(blockdev --getsize64 --getro "$DISK" | xargs)" "$((2 << 20)) 1" "vm2"
	assert_eq "$(describe_ids 0 5)" "$(<"$FORMAT_2/cluster/ids")" "the disks' IDs"
	open_disk 0 $OLD 0
	assert_reservation "a2 a3" 'Key=0xa2.*type: Write Exclusive, registrants only$'
	assert_status "$SG_CONFLICT" write_block
	open_disk 0 $DB 0
	round_trip "$DISK" 4
	cmp -n 4K "$TMP/round-trip" $VOLUME
}

# fresh_files_serve GATEWAY
fresh_files_serve() {
	install -D -t $CLUSTER_DIR "$FORMAT_2/cluster/cluster.json"
	mkfs.ext4 -qF -d "$FORMAT_2/cluster/state" $STATE
	assert_serves "$1"
}

# This gateway has no DRBD, which a standby does not need.
replicated_pair_opens() {
	install -D -t $CLUSTER_DIR "$FORMAT_2/drbd/cluster.json"
	be_gateway 2
	ctl cluster drbd
	assert_said "/dev/drbd101;[[:space:]]*disk \"$VOLUME\".*address 198.18.1.2:7788"
	ctl cluster pacemaker
	assert_said 'drbd_resource.*/dev/drbd100'
	assert_status 0 run_agent start
	defer assert_status 0 run_agent stop
	defer srp_logout
	login_from 0 $WEB
	assert_eq "$(describe_ids 0 5)" "$(<"$FORMAT_2/cluster/ids")" "the disks' IDs"
}

set_up_machine
run_case "333d768: the gateway that saved the files has the IDs and the keys" fresh_files_serve 1
run_case "333d768: so has the other one" fresh_files_serve 2
run_case "333d768: they follow a failover after that" assert_serves 1
run_case "333d768: a pair over DRBD keeps its volumes, and its standby the IDs" \
	replicated_pair_opens
