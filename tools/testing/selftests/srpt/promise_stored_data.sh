#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke
#
# A configuration and a persistent reservation that a release saved are restored
# whole, and are in force. promise/stored_data.sh describes them.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/cluster.sh"
. "$SUITE_DIR/promise/stored_data.sh"

# restore RELEASE-DIRECTORY: as at boot, into a driver that was just loaded.
restore() {
	reload_target
	cp "$1"/aptpl_* "$APTPL_DIR"
	quiet_targetctl restore "$1/saveconfig.json"
}

# settings FILE: "PATH=VALUE" for each value. A path names the members of a list
# instead of numbering them, since configfs lists them in the order of their making.
settings() {
	jq -r 'walk(if type == "array" then INDEX(.name // .node_wwn // .wwn // .index // .tag) else . end)
		| paths(type | . != "object") as $path | "\($path | join("/"))=\(getpath($path))"' "$1" |
		LC_ALL=C sort
}

# saves_the_same RELEASE-DIRECTORY: a newer kernel or driver may only add attributes.
saves_the_same() {
	local lost added

	quiet_targetctl save "$TMP/again.json"
	settings "$1/saveconfig.json" >"$TMP/old"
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

hosts_get_their_luns() {
	defer log_out
	host_login 1
	assert_session acl "$(port_id_acl 1)"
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

write_block() {
	sg_raw -s 512 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 1 0
}

reservation_is_in_force() {
	local keys

	defer log_out
	host_login 1
	keys=$(sg_persist --no-inquiry --read-keys "$SG" | sed -n 's/^ *0x//p' | sort | xargs)
	assert_eq "$keys" "a1 a2 a3" "the list of keys"
	assert_match "$(sg_persist --no-inquiry --read-reservation "$SG")" \
		'Key=0xa1.*type: Exclusive Access$' "the reservation"
	round_trip "$DISK" 4

	host_login 2
	assert_status "$SG_CONFLICT" write_block
	# Only a host whose own registration came back can preempt, and only with its own key.
	assert_status "$SG_CONFLICT" persist_out --preempt --param-rk=a3 --param-sark=a1 \
		"$EXCLUSIVE_ACCESS"
	assert_status 0 persist_out --preempt --param-rk=a2 --param-sark=a1 "$EXCLUSIVE_ACCESS"
	assert_status 0 write_block
}

set_up_stored_data
for release in "$SUITE_DIR"/fixtures/release-*; do
	restore "$release"
	run_case "the configuration of ${release##*/} is saved again as it was" \
		saves_the_same "$release"
	run_case "the configuration of ${release##*/} gives each host its LUNs" hosts_get_their_luns
	run_case "the reservation of ${release##*/} is in force" reservation_is_in_force
done
