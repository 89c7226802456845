# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests and the recorder read the variables
#
# The machine on which promise/record saves a release's files, and on which the tests
# open them. fixtures/README.rst describes the files. Source this after lib.sh and
# lib/commands.sh.

# The saved files name their images and devices, so the places of these are fixed.
readonly IMAGES=/tmp/srpt-promise VOLUME=/dev/loop70 STATE=/dev/loop71 META=/dev/loop72
readonly CLUSTER_DIR=/etc/srpt-ng
readonly EXCLUSIVE_ACCESS=--prout-type=3 REGISTRANTS_ONLY=--prout-type=5
# The hosts, as login_from numbers them
readonly WEB=2 DB=3 OLD=4

# attach DEVICE MIB
attach() {
	truncate -s "$2M" "$IMAGES/${1##*/}"
	losetup "$1" "$IMAGES/${1##*/}"
	defer losetup -d "$1"
}

# Leaves rxe0 in use. Sets SAVED_DIR, which ends with the test.
set_up_machine() {
	mkdir "$IMAGES"
	defer rm -rf "$IMAGES" $CLUSTER_DIR
	modprobe loop
	attach $VOLUME 4
	attach $STATE 8
	attach $META 2
	defer put /proc/sys/kernel/hostname "$(uname -n)"
	put /proc/sys/kernel/hostname gw1
	rxe_up 1
	rxe_up 0
	start_afresh
	SAVED_DIR=${SAVED_CONFIG%/*}
	load_target
}

# be_gateway 1|2: a machine whose one port has the GID of rxe0 or of rxe1, on rxe0's network.
be_gateway() {
	rxe_remove_all
	rxe_up 0
	rxe_down 0
	ip link set srpt0 address "02:00:00:00:00:0$1"
	rxe_up 0
	put /proc/sys/kernel/hostname "gw$1"
}

# run_agent ACTION: as Pacemaker does.
run_agent() {
	OCF_RESOURCE_INSTANCE=srpt-gateway "$SUITE_DIR/../../../srptctl/srpt-gateway" "$1"
}

# Until the case ends, this is the active gateway.
promote() {
	assert_status 0 run_agent start
	defer assert_status 0 run_agent stop
	mount -o sync $STATE "$SAVED_DIR/pr"
	defer umount "$SAVED_DIR/pr"
	defer srp_logout
	assert_status 0 run_agent promote
}

# open_disk DEVICE HOST LUN: log in, and set DISK and SG.
open_disk() {
	login_from "$1" "$2"
	find_disk "$3"
	wait_for 5 sg_turs "$SG" &>/dev/null
}

# persist_out OPTION...: PERSISTENT RESERVE OUT, from the host that logged in last.
persist_out() {
	sg_persist --no-inquiry --out "$@" "$SG"
}

# describe_ids LUN...: the names by which multipath and ESXi know the disks.
describe_ids() {
	local lun

	for lun; do
		find_disk "$lun"
		echo "$lun $(<"/sys/block/${DISK##*/}/device/wwid")"
	done
}

# Prints each host's name, whether it is blocked, and its three limits.
describe_hosts() {
	srptctl status --json | jq -r '[.exports[].acls[]
		| "\(.tag) \(.blocked) \(.limit_iops) \(.limit_mbps) \(.limit_depth)"] | unique | join(", ")'
}

write_block() {
	sg_raw -s 512 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 1 0
}

# assert_reservation 'KEY...' REGEX
assert_reservation() {
	local keys

	keys=$(sg_persist --no-inquiry --read-keys "$SG" | sed -n 's/^ *0x//p' | sort | xargs)
	assert_eq "$keys" "$1" "the list of keys"
	assert_match "$(sg_persist --no-inquiry --read-reservation "$SG")" "$2" "the reservation"
}
