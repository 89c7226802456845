#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: zfs
# timeout: 900
#
# srptctl cluster, the agent and the commands, with no Pacemaker. One machine is each gateway
# in turn: gw1 has rxe0, and gw2 has rxe1. tools/testing/cluster has the real thing.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"
. "$SUITE_DIR/lib/zfs.sh"

readonly AGENT=$SUITE_DIR/../../../srptctl/srpt-gateway DESCRIPTION=/etc/srpt-ng/cluster.json
readonly HOLDER=2 FENCED=3 KEY=c0de NODE_NAME=/proc/sys/kernel/hostname
readonly RUNNING=0 UNFIT=2 PROMOTED=8
export OCF_RESOURCE_INSTANCE=srpt-gateway

# agent ACTION [STATUS]: sets SAID.
agent() {
	local status=0

	SAID=$("$AGENT" "$1" 2>&1) || status=$?
	((status == ${2:-0})) || fail "$1 ended with $status, expected ${2:-0}: $SAID"
}

# become GATEWAY: as the standby.
become() {
	srp_logout
	agent stop
	put $NODE_NAME "$1"
	agent start
}

# Like ESXi, this host has a port ID for each target port.
port_id_for() {
	local gid

	gid=$(port_gid "rxe$1" 1)
	echo "${gid:16}0002c90300000001"
}

# move_host DEVICE HOST: a host keeps its address, which must be on the target's device.
move_host() {
	ip address flush to "$(address 0 "$2")"
	ip address add "$(address 0 "$2")/32" dev "srpt$1"
	wait_for 5 grep -qs "c612:000$2" "/sys/class/infiniband/rxe$1/ports/1/gids/"?
	rxe_use "$1"
}

# assert_write DEVICE HOST STATUS
assert_write() {
	move_host "$1" "$2"
	srp_connect "$SMALL,src=$(address 0 "$2"),initiator_ext=$2"
	find_disk 0
	wait_for 5 sg_turs "$SG" &>/dev/null
	assert_status "$3" sg_raw -s 512 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 1 0
}

single_gateway() {
	truncate -s 1M "$TMP/image"
	ctl disk add vm1 "$TMP/image"
	ctl host add holder "$(address 0 $HOLDER)"
	ctl host add fenced "$(address 0 $FENCED)"
	ctl host add esx "$(port_id_for 0)"
	ctl map vm1 holder fenced esx
	login_from 0 $HOLDER
	find_disk 0
	assert_status 0 sg_persist --out --register --param-sark=$KEY "$SG"
	assert_status 0 sg_persist --out --reserve --prout-type=5 --param-rk=$KEY "$SG"
}

unsafe_pairs() {
	local create=(cluster create gw2 "$PEER" --shared --state "$STATE" --dry-run)

	is_refused 'zfs set sync=standard tank/unsynced$' "${create[@]}" --volume "vm1=$ZVOL"
	put "$(tpg_of 0)/attrib/write_back" all
	defer put "$(tpg_of 0)/attrib/write_back" none
	is_refused 'write_back=all' "${create[@]}" --volume "vm1=$VOLUME"
}

describe() {
	local create=(cluster create gw2 "$PEER" --shared --state "$STATE")

	is_refused 'give --volume vm1=DEVICE' "${create[@]}"
	is_refused 'two purposes' "${create[@]}" --volume "vm1=$STATE"
	is_refused 'one port of gw2' cluster create gw2 "$PEER" "$PEER" --shared --state "$STATE" \
		--volume "vm1=$VOLUME"
	changes_nothing ctl "${create[@]}" --volume "vm1=$VOLUME" --dry-run
	assert_fails test -e $DESCRIPTION
	ctl "${create[@]}" --volume "vm1=$VOLUME"
	assert_match "$(jq -r '.identities[]' $DESCRIPTION)" ^file: "the volume's identity"
	assert_match "$(jq -c .numbers.fenced $DESCRIPTION)" '"0":.*"vm1"' "the known LUNs"
	srptctl cluster pacemaker | xmllint --noout -
	doctor 0
	assert_reported 'gw1 serves its disks outside the cluster'
}

# node_state NUMBER [DRBD-SCORE]: both agents run there, and neither is promoted.
node_state() {
	local resource score=''

	[[ -z ${2:-} ]] || score="<nvpair id='data-$1' name='master-srpt-drbd' value='$2'/>"
	echo "<node_state id='$1' uname='gw$1' in_ccm='true' crmd='online' join='member'
		expected='member'><transient_attributes id='$1'><instance_attributes id='status-$1'>
		<nvpair id='links-$1' name='master-srpt-gateway' value='500'/>$score
		</instance_attributes></transient_attributes><lrm id='$1'><lrm_resources>"
	for resource in linbit:drbd srpt-ng:gateway; do
		echo "<lrm_resource id='srpt-${resource#*:}' class='ocf' provider='${resource%:*}'
			type='${resource#*:}'><lrm_rsc_op id='${resource#*:}-$1' operation='start'
			call-id='1' rc-code='0' op-status='0' interval='0'
			transition-key='1:1:0:x'/></lrm_resource>"
	done
	echo '</lrm_resources></lrm></node_state>'
}

# write_cib CONFIGURATION [DRBD-SCORE]: of gw2. DRBD has given gw1 none.
write_cib() {
	cat >"$CIB_file" <<-END
		<cib validate-with='pacemaker-3.7' epoch='1' num_updates='0' admin_epoch='0'
			have-quorum='1'><configuration><crm_config><cluster_property_set id='options'>
		<nvpair id='fencing' name='stonith-watchdog-timeout' value='10'/>
		<nvpair id='watchdog' name='have-watchdog' value='true'/>
		</cluster_property_set></crm_config>
		<nodes><node id='1' uname='gw1'/><node id='2' uname='gw2'/></nodes>
		$(sed 1d <<<"$1")<status>$(node_state 1 && node_state 2 "${2:-}")</status></cib>
	END
}

# assert_promotes GATEWAY: or with an empty word, none.
assert_promotes() {
	crm_simulate --live-check --run >"$TMP/plan"
	assert_eq "$(sed -n 's/.* srpt-drbd:.*-> Promoted \(gw[12]\).*/\1/p' "$TMP/plan")" "$1" \
		"in $(<"$TMP/plan")"$'\n'"the gateway to promote"
}

old_data_waits() {
	local -x CIB_file=$TMP/cib.xml
	local configuration

	cp $DESCRIPTION "$TMP/shared.json"
	defer cp "$TMP/shared.json" $DESCRIPTION
	jq '.drbd = {addresses: [], volumes: []}' "$TMP/shared.json" >$DESCRIPTION
	configuration=$(srptctl cluster pacemaker)
	write_cib "$configuration"
	assert_promotes ''
	write_cib "$configuration" 1000
	assert_promotes gw2

	write_cib "$(sed /srpt-links-data/d <<<"$configuration")"
	doctor 1
	paste_cure 'may promote old data'
	assert_promotes ''
	doctor 0
}

release() {
	local host

	refuses 'register again with APTPL' cluster release
	host=$(srp_hosts)
	HOST=$host find_disk 0
	assert_status 0 sg_persist --out --register-ignore --param-sark=$KEY --param-aptpl "$SG"
	srp_logout
	ctl cluster release
	assert_eq "$(jq -c '[.targets, .storage_objects]' "$SAVED_CONFIG")" '[[],[]]' "what is saved"
	mkfs.ext4 -q -d "$KEYS" "$STATE"
	rxe_up 1
}

keys_follow() {
	become gw2
	agent promote $UNFIT
	assert_said 'not mounted'
	mount -o sync "$STATE" "$KEYS"
	refuses 'in standby' block fenced
	agent promote
	agent monitor $PROMOTED
	test -d "$(tpg_of 1)/acls/0x$(port_id_for 1)"
	assert_write 1 $FENCED "$SG_CONFLICT"
	assert_write 1 $HOLDER 0
}

unsafe_changes() {
	refuses 'sync=disabled' disk add vm2 "$ZVOL"
	agent demote
	cp $DESCRIPTION "$TMP/safe.json"
	defer agent promote
	defer cp "$TMP/safe.json" $DESCRIPTION
	jq '.tpgs[0].attributes.write_back = "all"' "$TMP/safe.json" >$DESCRIPTION
	agent promote $UNFIT
	assert_said 'write_back=all'
}

commands_change_both() {
	refuses "can't export an image" disk add vm2 "$TMP/other" --size 1M
	refuses 'crm_resource --resource srpt-storage --move --node gw1' drain rxe1
	refuses 'from the other gateway' replace rxe1 fe80::9
	ctl disk add vm2 "$SECOND"
	ctl map vm2 fenced
	assert_said "scp $DESCRIPTION gw1:"
	truncate -s 4M "$TMP/second"
	losetup --set-capacity "$SECOND"
	ctl resize vm2
	agent monitor $PROMOTED
	become gw1
	agent promote
	assert_write 0 $FENCED "$SG_CONFLICT"
	find_disk 1
	assert_eq "$(blockdev --getsize64 "$DISK")" $((4 << 20)) "the size of the new disk"
	round_trip "$DISK"
}

# file_of DISK
file_of() {
	echo "$KEYS/aptpl_$(jq -r ".disks[] | select(.name == \"$1\").wwn" $DESCRIPTION)"
}

torn_files() {
	local file

	file=$(file_of vm1)
	become gw2
	cp "$file" "${file/aptpl_/spare_}"
	: >"$file"
	: >"$(file_of vm2)"
	agent promote
	assert_write 1 $HOLDER 0
	assert_write 1 $FENCED "$SG_CONFLICT"
	find_disk 1
	wait_for 5 sg_persist -n -k "$SG" &>/dev/null
	assert_match "$(sg_persist -n -r "$SG")" 'Key=0xdead.*Exclusive Access' "the reservation"
	assert_status 0 sg_persist --out --register-ignore --param-sark=1 "$SG"
	assert_status 0 sg_persist --out --clear --param-rk=1 "$SG"
	assert_status 0 sg_raw -s 512 -i /dev/zero "$SG" 2a 0 0 0 0 0 0 0 1 0
	become gw1
	agent promote
}

unmapped_holder() {
	local file

	file=$(file_of vm1)
	srp_logout
	agent demote
	cp "$file" "$TMP/keys"
	sed -i 's/^mapped_lun=0/acl_absent=1\nmapped_lun=7/' "$file"
	agent promote
	assert_write 0 $FENCED "$SG_CONFLICT"
	srp_logout
	agent demote
	cp "$TMP/keys" "$file"
	agent promote
}

remapped_key_stays_lost() {
	srp_logout
	assert_write 0 $FENCED "$SG_CONFLICT"
	assert_status 0 sg_persist --out --register --param-sark=2 "$SG"
	srp_logout
	ctl unmap vm1 fenced
	ctl map vm1 fenced
	agent demote
	agent promote
	assert_write 0 $FENCED "$SG_CONFLICT"
}

# point_volume_at FILE
point_volume_at() {
	losetup --detach "$VOLUME"
	wait_for 10 losetup "$VOLUME" "$1"
}

other_volume() {
	local file

	for file in $DESCRIPTION "$KEYS/cluster.json"; do
		jq 'del(.identities)' "$file" >"$TMP/older.json"
		cp "$TMP/older.json" "$file"
	done
	agent monitor $PROMOTED
	cp "$TMP/older.json" $DESCRIPTION
	become gw2
	cp "$TMP/volume" "$TMP/copy"
	point_volume_at "$TMP/copy"
	agent promote $UNFIT
	assert_said 'but vm1 is file:.* srptctl disk accept vm1$'
	ctl disk accept vm1
	agent promote
	become gw1
	point_volume_at "$TMP/volume"
	agent promote $UNFIT
	point_volume_at "$TMP/copy"
	agent promote
}

removed_key_stops_nothing() {
	srp_logout
	cp $DESCRIPTION "$TMP/old.json"
	ctl host remove holder
	ctl disk remove vm2
	ctl replace "$PEER" fe80::9
	ctl replace fe80::9 "$PEER"
	cp "$TMP/old.json" $DESCRIPTION
	become gw2
	agent promote
	assert_eq "$(jq -c '[.disks[].name]' $DESCRIPTION)" '["vm1"]' "the described disks"
	assert_write 1 $FENCED 0
}

damaged_description() {
	srp_logout
	cp $DESCRIPTION "$TMP/good.json"
	defer cp "$TMP/good.json" $DESCRIPTION
	truncate -s 100 $DESCRIPTION
	agent monitor $PROMOTED
	doctor 1
	assert_reported "cluster.json can't be used"
	agent demote
	assert_eq "$(find "$LIO/core" -name vm1)" '' "the backstores"
	agent start $UNFIT
	assert_said 'is damaged'
	sed 's/"block_size": 512/&.5/' "$TMP/good.json" >$DESCRIPTION
	agent start $UNFIT
	assert_said 512.5
	agent stop
	sed -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/' "$TMP/good.json" >$DESCRIPTION
	agent start
	agent monitor $RUNNING
	assert_eq "$(srptctl status --json | jq -r '.gateways[1].role')" standby "the role"
}

clean_up() {
	srp_logout
	agent stop
	! mountpoint -q "$KEYS" || umount "$KEYS"
	rm -r "${DESCRIPTION%/*}"
}

rxe_up 1
PEER=${TARGET#0x}
rxe_down 1
rxe_up 0
start_afresh
KEYS=${SAVED_CONFIG%/*}/pr
defer put $NODE_NAME "$(<$NODE_NAME)"
put $NODE_NAME gw1
loop_device "$TMP/state" 8
STATE=$LOOP
loop_device "$TMP/volume" 1
VOLUME=$LOOP
loop_device "$TMP/second" 2
SECOND=$LOOP
load_zfs
loop_device "$TMP/pool" 64
zfs_pool tank "$LOOP"
zvol tank/unsynced 1 -o sync=disabled
single_gateway
defer clean_up
run_case "create refuses the settings under which a failover loses writes" unsafe_pairs
run_case "create refuses what can't work, and describes the pair" describe
run_case "Pacemaker promotes no gateway whose data may be old, and doctor mends an older rule" \
	old_data_waits
run_case "release keeps every key, and leaves nothing for the boot" release
run_case "the other gateway is promoted with the keys, under its own names" keys_follow
run_case "commands change the active gateway and the description, or refuse" commands_change_both
run_case "a key that unmap has ended does not return at a promotion" remapped_key_stays_lost
run_case "a reservation whose holder has no mapping outlasts a move" unmapped_holder
run_case "another volume is served only once accepted, even under an older description" \
	other_volume
run_case "a torn file of reservations has a spare, or stops only its own disk" torn_files
run_case "the newer description wins, and a removed host's key stops nothing" \
	removed_key_stops_nothing
run_case "disk add and a promotion refuse the settings that lose writes" unsafe_changes
run_case "a gateway can stop with a damaged description, and reads one saved on Windows" \
	damaged_description
