#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# Wrong answers that need a SCSI disk behind the backstore.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/scsi_debug.sh"

# The kernel ignores atomic_wr if it is too old to have atomic writes.
load_scsi_debug atomic_wr=1
SOFTIB_CABLES=1 scripted_ib
wait_for 10 debug_disk 0
backstore device atomic "$DISK"
add_lun 2
wait_for 10 debug_disk 1
passthrough_backstore
add_lun 3
add_acl
SRPT_PORT_ID=${INITIATOR#0x} run_scripted devices
