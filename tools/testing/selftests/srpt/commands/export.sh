#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
#
# Disks and hosts by name, from a machine that has not even loaded the driver.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"

readonly IMAGE="$TMP/my pool/one.img"

wwid() {
	cat "/sys/block/${DISK##*/}/device/wwid"
}

first_disk() {
	mkdir "${IMAGE%/*}"
	ctl disk add one "$IMAGE" --size '16 MiB' --dry-run
	assert_said 'dry run.*disk one is .*16 MiB'
	assert_fails test -e "$IMAGE" -o -e "$SAVED_CONFIG" -o -e "$SRPT"
	ctl disk add one "$IMAGE" --size 16m
	assert_eq "$(stat -c '%s %b %a' "$IMAGE")" '16777216 0 600' "the image's size, blocks and mode"
	assert_eq "$(cat "$SRPT"/*/tpgt_1/{enable,attrib/rdma_cm_port} | xargs)" '1 1 5555 5555'
	(paste_hint 'logs in to rxe0/1') 2>/dev/null || assert_klog 'no ACL names it'

	refuses 'was refused .*if it is, run: srptctl host add first ib.fe80' host add first
	ctl host add first <<<y
	assert_said 'first may log in from .* to rxe0/1, rxe1/1.*has no disk'
	ctl map one first
	paste_hint 'logs in to rxe0/1'
	HOST=$(srp_hosts)
	find_disk 0
	round_trip "$DISK"
	assert_said "ESXi $(wwid)"
	log_out
	ctl host remove first
	assert_eq "$(find "$SRPT"/*/tpgt_1/acls -mindepth 1)" '' "the list of ACLs"
}

suits_hypervisors() {
	assert_match "$(sg_vpd -p lbpv "$SG")" 'LBPU\): 1.*LBPWS\): 1'
	assert_match "$(sg_vpd -p bl "$SG")" 'compare and write length: 1 '
	assert_match "$(sg_inq "$SG")" '3PC=1'
	assert_eq "$(<"/sys/block/${DISK##*/}/queue/write_cache")" 'write through'
	round_trip "$DISK" 256
	blkdiscard -f "$DISK" 2>/dev/null
	assert_eq "$(stat -c %b "$IMAGE")" 0 "the image's blocks after UNMAP"
}

private_disks() {
	local first

	defer srp_logout
	ctl host add web "$(address 0 2)" "::FFFF:$(address 1 2)"
	ctl host add db "$(address 0 3)"
	ctl map one web --lun 7
	ctl disk add two "$LOOP"
	ctl map two db --read-only
	login_from 0 2
	find_disk 7
	first=$(wwid)
	login_from 1 2
	find_disk 7
	assert_eq "$(wwid)" "$first" "the ID on the second port"
	assert_eq "$(sg_luns -q "$SG")" 0007000000000000 "web's LUNs"
	suits_hypervisors
	login_from 0 3
	find_disk 0
	assert_eq "$(sg_luns -q "$SG") $(<"/sys/block/${DISK##*/}/ro")" '0000000000000000 1'
	assert_saved_is_running
	doctor 0
	# The first case's host was refused, and has been removed again.
	assert_eq "$(sed -En '/refused .*\(198.18.0.1\)/d; /^(warning|error)/p' <<<"$REPORT")" '' \
		"doctor's complaint"
}

repeats() {
	changes_nothing ctl disk add one "$IMAGE" --size 16M
	assert_said 'nothing had to change'
	changes_nothing ctl host add web "$(address 0 2)"
	changes_nothing ctl map one web
	changes_nothing ctl unmap one db
	changes_nothing ctl disk remove gone
	changes_nothing ctl --dry-run host remove web
	changes_nothing ctl resize one 1G --dry-run
	assert_eq "$(stat -c %s "$IMAGE")" 16777216 "the image's size"
}

refusals() {
	loop_device "$TMP/mounted" 8
	mkfs.ext4 -q "$LOOP"
	mkdir "$TMP/mnt"
	mount "$LOOP" "$TMP/mnt"
	defer umount "$TMP/mnt"
	refuses "mounted on $TMP/mnt" disk add three "$LOOP"
	refuses "in use: $LOOP holds it" disk add three "$TMP/mounted"
	refuses 'exported as /backstores/fileio/one' disk add three "${IMAGE%/*}/./one.img"
	refuses 'there is no device' disk add three /dev/zvol/typo --size 1G
	refuses "can't name a disk" disk add a/b "$TMP/three" --size 1G
	refuses 'never shrunk' resize one 8M
	refuses 'LUN 7 of web is .*one already' map two web --lun 7
	refuses 'no host "wbe"; the hosts are: db, web' map two web wbe
	refuses 'belongs to web' host add third "$(address 0 2)"
	refuses 'from 20 to' limit web --depth 4 --iops 5
	assert_fails test -e "$TMP/three"
}

blocks() {
	defer srp_logout
	login_from 0 3
	login_from 0 2
	find_disk 7
	refuses 'web may be using .* srptctl unmap' disk remove one
	ctl block db
	assert_eq "$(status_field sessions address | xargs)" "$(address 0 2)" "who is logged in"
	round_trip "$DISK"
	doctor 0
	assert_reported 'advice +acls: db is blocked'
	log_out
	quiet_targetctl restore
	assert_shut_out 0 3
	paste_cure 'db is blocked'
	login_from 0 3
	find_disk 0
}

targetcli_is_an_equal() {
	local acls

	acls=/srpt/ib.$(port_gid rxe0 1)/acls
	ctl limit web --iops 5k --mbps 200
	assert_match "$(run_targetcli "$acls/web get attribute limit_iops" \
		"$acls/db set attribute limit_depth=4" "$acls/db delete 0" \
		'/backstores/ramdisk create three 1M' 2>&1)" 'limit_iops=5000'
	doctor 1
	assert_reported 'configuration is not saved'
	changes_nothing ctl limit db
	assert_said 'db is limited to 4 commands at once'
	ctl map three db
	assert_saved_is_running
	ctl disk remove three
}

# The host has another port ID on each target, as ESXi has, and only one has a disk.
adopts_acls() {
	local guid=0002c90300b17f31 device

	for device in 0 1; do
		mkdir "$(tpg_of $device)/acls/0x000000000000000$device$guid"
	done
	map_lun "$(tpg_of 0)/acls/0x0000000000000000$guid" 1
	ctl block $guid
	assert_eq "$(cat "$SRPT"/*/tpgt_1/acls/*$guid/attrib/blocked | xargs)" '1 1' "the blocks"
	ctl host add esx $guid "$(address 0 9)"
	assert_eq "$(cat "$SRPT"/*/tpgt_1/acls/*{$guid,0009}/attrib/blocked | sort -u)" 1 "the blocks"
	test -d "$(tpg_of 1)/acls/0x0000000000000001$guid/lun_1"
	ctl host remove $guid
	assert_eq "$(grep -lx esx "$SRPT"/*/tpgt_1/acls/*/tag | wc -l)" 2 "the number of ACLs left"
	ctl host remove esx
}

absent_disk_is_kept() {
	local saved='[.storage_objects[] | select(.name == "one").wwn],
		[.targets[].tpgs[].node_acls[] | select(.tag == "web").mapped_luns[].index]' before

	before=$(jq -c "$saved" "$SAVED_CONFIG")
	mv "$IMAGE" "$IMAGE.away"
	ctl restore --boot
	assert_fails test -e "$IMAGE"
	refuses 'LUN 7 of web is .*one already' map two web --lun 7
	ctl map two db
	assert_eq "$(jq -c "$saved" "$SAVED_CONFIG")" "$before" "what is saved of the absent disk"
	mv "$IMAGE.away" "$IMAGE"
	ctl restore --missing
	assert_saved_is_running
}

# assert_write_back LIST: on every port.
assert_write_back() {
	assert_eq "$(sort -u "$SRPT"/*/tpgt_1/attrib/write_back)" "$1" "the write-back disks"
}

write_back() {
	local old

	assert_write_back none
	ctl disk add scratch "$TMP/scratch.img" --size 1M --write-back
	assert_said 'a new image of 1 MiB, .*write-back'
	assert_match "$(cat "$LIO"/core/*/scratch/info)" Buffered-WCE
	rxe_up 2
	ctl host add cached "$(address 2 5)"
	ctl map scratch cached
	assert_write_back fileio/scratch
	old=$(port_gid rxe2 1)
	rxe_down 2
	rxe_up 3
	ctl replace "$old" rxe3
	ctl restore --boot
	assert_write_back fileio/scratch
	ctl disk remove scratch
	ctl disk add scratch "$TMP/scratch.img"
	assert_said 'an existing image .*stable'
	assert_write_back none
	assert_saved_is_running
}

# completions WORD...: of the last one.
completions() {
	local COMP_WORDS=(srptctl "$@") COMP_CWORD=$# COMPREPLY

	_srptctl srptctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

completes_names() {
	# shellcheck source=tools/srptctl/srptctl.bash
	. "$SUITE_DIR/../../../srptctl/srptctl.bash"
	assert_eq "$(completions map ''), $(completions map one w), $(completions drain '')" \
		'one two, web, rxe0/1 rxe1/1'
}

keeps_data() {
	head -c 1M /dev/urandom >"$TMP/data"
	cp "$TMP/data" "$TMP/kept.img"
	ctl disk add kept "$TMP/kept.img"
	ctl disk remove kept
	cmp "$TMP/data" "$TMP/kept.img"
	assert_fails grep kept "$SAVED_CONFIG"
}

start_dbus
start_afresh
rxe_up 1
rxe_up 0
loop_device "$TMP/two" 8
run_case "three commands export a disk, with no identifier copied" first_disk
run_case "each host has its own disks, the same on both ports, fit for hypervisors" private_disks
run_case "a repeat or a dry run changes nothing" repeats
run_case "a refusal names its cause, and changes nothing" refusals
run_case "a block ends one host's sessions, outlasts a restore, and keeps the map" blocks
run_case "targetcli changes what srptctl made, and the reverse" targetcli_is_an_equal
run_case "untagged ACLs of one port are one host, and join a named one whole" adopts_acls
run_case "a save keeps an absent disk, its serial number and its LUNs" absent_disk_is_kept
run_case "completion knows the disks, the hosts and the ports" completes_names
run_case "a removed disk keeps its data" keeps_data
run_case "write-back follows its disk to every port, and ends with it" write_back
