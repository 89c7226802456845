#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke
# timeout: 600
#
# What a single gateway saved under each release, or under the kernel's own driver, is
# restored whole, and is in force. fixtures/README.rst describes the files.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"
. "$SUITE_DIR/lib/promise/stored_data.sh"

readonly FORMAT_1=$SUITE_DIR/fixtures/release-5153a94 FORMAT_2=$SUITE_DIR/fixtures/release-333d768
# 198.18.1.2, the initiator's address on rxe1.
readonly ADDRESS_ACL=0x00000000000000000000ffffc6120102
# The exit status of sg3_utils
readonly SG_NOT_READY=2

# boot_from DIRECTORY: the service restores these files, into a driver that was just loaded.
boot_from() {
	clear_with_rtslib
	reload_target
	find "$SAVED_DIR" -type f -delete
	cp -r "$1/." "$SAVED_DIR"
	ctl restore --boot
	assert_eq "$SAID" "" "what the restore said"
}

# Today's srptctl writes the files in its own way, and then the power fails.
save_and_boot() {
	ctl host add newcomer fe80::77
	ctl host remove newcomer
	rm -rf "$TMP/saved"
	cp -r "$SAVED_DIR" "$TMP/saved"
	boot_from "$TMP/saved"
}

# settings FILE: "PATH=VALUE" for each value. A path names the members of a list
# instead of numbering them, since configfs lists them in the order of their making.
settings() {
	jq -r 'walk(if type == "array" then INDEX(.name // .node_wwn // .wwn // .index // .tag) else . end)
		| paths(type | . != "object") as $path | "\($path | join("/"))=\(getpath($path))"' "$1" |
		LC_ALL=C sort
}

# runs_as_saved FILE: a newer kernel or driver may only add attributes.
runs_as_saved() {
	local lost added

	quiet_targetctl save "$TMP/again.json"
	settings "$1" >"$TMP/old"
	settings "$TMP/again.json" >"$TMP/new"
	lost=$(LC_ALL=C comm -23 "$TMP/old" "$TMP/new")
	added=$(LC_ALL=C comm -13 "$TMP/old" "$TMP/new" | sed -E '\#/(attributes|parameters)/#d')
	assert_eq "$lost" "" "what was lost"
	assert_eq "$added" "" "what was added"
}

# assert_disk LUN MIB rw|ro: of the host that logged in last.
assert_disk() {
	find_disk "$1"
	assert_eq "$(blockdev --getsize64 "$DISK")" $(($2 << 20)) "the size of LUN $1"
	if [[ $3 == rw ]]; then
		round_trip "$DISK" 4
	else
		assert_eq "$(blockdev --getro "$DISK")" 1 "the read-only flag of LUN $1"
	fi
}

# assert_session KEY VALUE: of the only session.
assert_session() {
	assert_eq "$(status_field sessions "$1")" "$2" "the session's $1"
}

# host_login N: to the target in use, with N as the high half of the port ID.
host_login() {
	srp_login "$SMALL,initiator_ext=$1"
}

format_1_luns() {
	defer log_out
	rxe_use 0
	host_login 1
	assert_session acl "0x0000000000000001${INITIATOR:18}"
	assert_disk 1 2 rw
	assert_disk 7 3 rw
	log_out
	host_login 2
	assert_disk 5 2 ro
	log_out
	host_login 3
	assert_session acl "0x$LINK_LOCAL${INITIATOR:18}"
	assert_disk 7 3 rw
	log_out

	rxe_use 1
	host_login 1
	assert_session acl "$ADDRESS_ACL"
	assert_disk 0 3 ro
	log_out
	srp_login "$SMALL,src=$TARGET_ADDRESS"
	assert_session dynamic 1
	assert_disk 0 3 rw
}

format_1_reservation() {
	defer log_out
	rxe_use 0
	host_login 1
	assert_reservation "a1 a2 a3" 'Key=0xa1.*type: Exclusive Access$'
	round_trip "$DISK" 4

	host_login 2
	assert_preempts a1 a2 a3
}

# assert_preempts HOLDER'S-KEY OWN-KEY OTHER-KEY: only a host whose own registration came
# back can preempt, and only with its own key.
assert_preempts() {
	assert_status "$SG_CONFLICT" write_block
	assert_status "$SG_CONFLICT" persist_out --preempt --param-rk="$3" --param-sark="$1" \
		"$EXCLUSIVE_ACCESS"
	assert_status 0 persist_out --preempt --param-rk="$2" --param-sark="$1" "$EXCLUSIVE_ACCESS"
	assert_status 0 write_block
}

format_2_hosts() {
	defer log_out
	assert_eq "$(describe_hosts)" 'db false 0 0 0, old true 0 0 0, web false 5000 200 32' "the hosts"
	ip address replace "$(address 0 $OLD)/24" dev srpt0
	assert_shut_out 0 $OLD
	open_disk 0 $WEB 0
	assert_eq "$(describe_ids 0 5)" "$(<"$FORMAT_2/ids")" "the disks' IDs"
	assert_disk 5 2 ro
	assert_disk 0 4 rw
	cmp -n 4K "$TMP/round-trip" $VOLUME
	assert_reservation "a2 a3" 'Key=0xa2.*type: Exclusive Access$'
	open_disk 0 $DB 0
	assert_status "$SG_CONFLICT" write_block

	login_from 1 $WEB
	find_disk 0
	wait_for 5 is_in_standby
}

is_in_standby() {
	local code=0

	sg_raw "$SG" 0 0 0 0 0 0 &>"$TMP/sense" || code=$?
	((code == SG_NOT_READY)) && grep -qi 'standby state' "$TMP/sense"
}

format_2_is_undone() {
	defer log_out
	ctl undrain rxe1
	open_disk 1 $WEB 5
	ctl unblock old
	open_disk 0 $OLD 0
	assert_status "$SG_CONFLICT" write_block
	open_disk 0 $DB 0
	assert_preempts a2 a3 a2
}

opens_format_1() {
	truncate -s 1M "$IMAGES/shared.img"
	truncate -s 2M "$IMAGES/cached.img"
	boot_from "$FORMAT_1/saved"
	runs_as_saved "$FORMAT_1/saved/saveconfig.json"
}

opens_format_2() {
	truncate -s 2M "$IMAGES/vm2.img"
	boot_from "$FORMAT_2/saved"
	runs_as_saved "$FORMAT_2/saved/saveconfig.json"
}

# outlasts_a_save CHECK
outlasts_a_save() {
	save_and_boot
	"$1"
}

opens_stock() {
	modprobe null_blk memory_backed=1 gb=1
	defer rmmod null_blk
	defer clear_with_rtslib
	install -D "$SUITE_DIR/fixtures/stock-6.1.json" "$TMP/stock/saveconfig.json"
	boot_from "$TMP/stock"
	runs_as_saved "$TMP/stock/saveconfig.json"
	# The kernel's own driver has no way to save the listener.
	listen
	rxe_use 0
	srp_login "$SMALL"
	round_trip "$DISK" 4
}

set_up_machine
run_case "5153a94: the configuration runs as it was saved" opens_format_1
run_case "5153a94: each host has its LUNs" format_1_luns
run_case "5153a94: the reservation is in force, also once today's srptctl has saved" \
	outlasts_a_save format_1_reservation
run_case "333d768: the configuration runs as it was saved" opens_format_2
run_case "333d768: names, IDs, limits, a block, a drain and a reservation are in force" \
	format_2_hosts
run_case "333d768: they still are once today's srptctl has saved" outlasts_a_save format_2_hosts
run_case "333d768: the drain, the block and the reservation can be ended" format_2_is_undone
run_case "stock: the configuration runs as it was saved, and serves" opens_stock
