#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The parameters, attributes and identities that users of the in-tree driver
# rely on.
. "$(dirname "$0")/../lib.sh"

# parameter NAME DEFAULT
parameter() {
	assert_eq "$(<"$PARAMETERS/$1")" "$2" "$1"
	assert_eq "$(stat -c %a "$PARAMETERS/$1")" 444 "the mode of $1"
}

default_parameters() {
	local guid

	guid=$(<"/sys/class/infiniband/$TARGET_DEVICE/node_guid")
	load_target
	defer unload_target
	parameter srp_max_req_size 8276
	parameter srpt_srq_size 4095
	parameter srpt_service_guid "0x${guid//:/}"
	assert_eq "$(<"$SRPT/discovery_auth/rdma_cm_port")" 0 "the listener's port"
}

bad_parameters() {
	local setting

	defer unload_target
	for setting in srp_max_req_size=995 srpt_srq_size=3 srpt_srq_size=65536 \
		srpt_service_guid=xyz; do
		assert_fails modprobe ib_srpt "$setting"
	done
}

# attribute NAME DEFAULT LEAST MOST
attribute() {
	local file=$TPG/attrib/$1 value

	assert_eq "$(<"$file")" "$2" "the default"
	for value in "$3" "$4" "$2"; do
		echo "$value" >"$file"
		assert_eq "$(<"$file")" "$value"
	done
	for value in $(($3 - 1)) $(($4 + 1)) x; do
		assert_fails put "$file" "$value"
	done
	assert_eq "$(<"$file")" "$2" "the value after refused writes"
}

service_guid() {
	assert_eq "$(<"$PARAMETERS/srpt_service_guid")" 0x0000000000abcdef
	srp_login
	round_trip "$DISK"
}

port_name() {
	srp_login
	assert_match "$(sg_vpd -p di "$SG")" "$TARGET,t,0x0001"
}

sense_data() {
	srp_login
	assert_match "$(sg_raw -r 512 "$SG" 28 00 7f 00 00 00 00 00 01 00 2>&1 || true)" \
		'Illegal Request.*Logical block address out of range'
	round_trip "$DISK"
}

# Linux's number for such a LUN depends on the addressing method that LIO reports.
high_lun() {
	local lun

	backstore fileio high 3
	add_lun 1
	map_lun "$ACL" 1 300
	srp_login
	for lun in "/sys/class/scsi_device/${HOST#host}":0:0:*; do
		((${lun##*:} < 256)) || find_disk "${lun##*:}"
	done
	round_trip "$DISK"
	cmp -n 64K "$TMP/round-trip" "$BACKING"
}

ipv6_listener() {
	ip address add fd00::1/64 dev srpt0 nodad
	srp_login "dest=[fd00::1]:$RDMA_CM_PORT,src=[fd00::1]"
	round_trip "$DISK"
}

listener_off() {
	listen 0
	defer listen
	assert_fails try_login
	listen
	srp_login
}

# The way of blktests: a port GUID for the target, its name for the TPG.
guid_target() {
	disable_tpg
	add_tpg "$TARGET_GUID" "$TARGET_GUID"
	add_lun 0 "$LIO/core/rd_mcp_0/disk0"
	add_acl "$INITIATOR_ADDRESS"
	enable_tpg
	srp_login
	round_trip "$DISK"
}

logged_out_after() {
	defer srp_logout
	"$@"
}

rxe_up
run_case "the parameters have their defaults" default_parameters
run_case "a parameter out of range stops the load" bad_parameters
load_target srpt_service_guid=abcdef
export_lun
run_case "srp_max_rdma_size" attribute srp_max_rdma_size 65536 65536 16777216
run_case "srp_max_rsp_size" attribute srp_max_rsp_size 256 40 1024
run_case "srp_sq_size" attribute srp_sq_size 4096 4 65535
run_case "use_srq" attribute use_srq 0 0 1
run_case "srpt_service_guid is the ID to log in to" logged_out_after service_guid
run_case "VPD page 0x83 names the port" logged_out_after port_name
run_case "sense data reaches the initiator" logged_out_after sense_data
run_case "a LUN above 255 carries I/O" logged_out_after high_lun
run_case "the listener takes IPv6" logged_out_after ipv6_listener
run_case "port 0 stops the listener" logged_out_after listener_off
run_case "a target named by GUID admits an address" logged_out_after guid_target
