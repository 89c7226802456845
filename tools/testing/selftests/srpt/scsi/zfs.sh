#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: zfs
#
# True errors, thin disks and clones on real OpenZFS.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/zfs.sh"

load_zfs
loop_device "$TMP/tank.img" 128
zfs_pool tank "$LOOP"
zfs set compression=off tank
zfs create tank/one
zfs create tank/other
zvol tank/16K 8 -o volblocksize=16K
zvol tank/64K 8 -o volblocksize=64K
SOFTIB_CABLES=1 scripted_ib
SRPT_TANK=$TMP/tank run_scripted zfs
