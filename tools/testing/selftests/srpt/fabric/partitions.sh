#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A partition that appears while the target runs. Its P_Key has a different
# index at each end, so an index that is echoed or assumed does not work.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

# pkey_index CARD: of the storage partition; nothing until the port has it.
pkey_index() {
	grep -lx 0x8123 "/sys/class/infiniband/softib$1/ports/1/pkeys/"* | sed 's,.*/,,'
}

add_partition() {
	cat >"$TMP/partitions" <<-END
		Default=0x7fff: ALL=full;
		other=0x0100: 0x$(softib_guid 0 1)=full;
		storage=0x0123: ALL=full;
	END
	softib_sm_stop 1
	softib_sm_start 1 -P "$TMP/partitions"
	softib_wait_active 1
	wait_for 20 pkey_index 0 >/dev/null
	wait_for 20 pkey_index 1 >/dev/null
	assert "$(pkey_index 0) != $(pkey_index 1)" "the indices"
}

linux_logs_in() {
	add_acl
	srp_login pkey=8123
	defer srp_logout
	assert_eq "$(<"/sys/class/scsi_host/$HOST/pkey")" 0x8123 P_Key
	round_trip "$DISK"
}

SOFTIB_CABLES=1 scripted_ib
add_partition
run_scripted partitions
run_case "ib_srp carries I/O in the partition" linux_logs_in
