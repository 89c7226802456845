# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the test and the recorder read the variables
#
# What promise/record and promise_stored_data.sh must agree on about the saved
# configuration. Source this after lib.sh and lib/admin.sh.
#
# The target on rxe0 has three LUNs. Hosts 1 and 2 have ACLs for their port IDs,
# and any other host comes in through an ACL for the port's GID. Hosts 1, 2 and
# 3 are registered with LUN 0 under the keys 0xa1, 0xa2 and 0xa3, and host 1
# holds an Exclusive Access reservation.
#
# The target on rxe1 has one LUN, which is read-only for 198.18.1.2 through an
# address ACL, and writable for others through demo mode.

# The saved configuration names its image files, so their place is fixed.
readonly IMAGES=/tmp/srpt-promise
readonly EXCLUSIVE_ACCESS=--prout-type=3
# 198.18.1.2, the initiator's address on rxe1.
readonly ADDRESS_ACL=0x00000000000000000000ffffc6120102

# Leaves rxe0 in use, and LIO's saved state in a directory that ends with the test.
set_up_stored_data() {
	mkdir "$IMAGES"
	defer rm -r "$IMAGES"
	hide_saved_config
	prepare_aptpl
	rxe_up 1
	rxe_up 0
	load_target
}

# host_login N: to the target in use, with N as the high half of the port ID.
host_login() {
	srp_login "$SMALL,initiator_ext=$1"
}

# port_id_acl N: the name of host N's own ACL.
port_id_acl() {
	printf '0x%016x%s\n' "$1" "${INITIATOR:18}"
}

# persist_out OPTION...: PERSISTENT RESERVE OUT, from the host that logged in last.
persist_out() {
	sg_persist --no-inquiry --out "$@" "$SG"
}
