# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# Two initiators, 0 and 1, that share LUN 0. Each has two channels.

# Exit statuses of sg3_utils.
readonly SG_UNIT_ATTENTION=6 SG_MISCOMPARE=14 SG_CONFLICT=24

# The export's ACL is that of initiator 0.
add_second_acl() {
	add_acl "0x0000000000000001${INITIATOR:18}"
}

# node_login N: fills in HOSTS, DISKS and SGS.
# shellcheck disable=SC2153 # srp_login sets HOST and DISK
node_login() {
	srp_login "initiator_ext=$1,ch_count=2"
	HOSTS[$1]=$HOST DISKS[$1]=$DISK SGS[$1]=$SG
}

# on_channel N COMMAND...: ib_srp picks the channel by CPU.
on_channel() {
	taskset -c "$@"
}

# assert_status STATUS COMMAND...
assert_status() {
	local status=0 output

	output=$("${@:2}" 2>&1) || status=$?
	((status == $1)) || fail "'${*:2}' ended with $status, expected $1: $output"
}
