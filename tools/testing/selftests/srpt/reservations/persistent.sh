#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# The driver's workarounds for defects in LIO's reservations, on two target ports.
# Over the RDMA CM, a scripted host chooses the GUID that its ACL is matched with.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/loopback.sh"

modprobe -a loop ext4 iscsi_target_mod
prepare_aptpl
mount -t tmpfs none "$APTPL_DIR"
defer umount "$APTPL_DIR"
scripted_roce
rxe_up 1
scripted_route "ip,$TARGET_ADDRESS,$RDMA_CM_PORT"
loopback_login "$LIO/core/iblock_0/srpt-free"
export LOOPBACK_SG=$SG
run_scripted persistent_actions persistent_lifetime
