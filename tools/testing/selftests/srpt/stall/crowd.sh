#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# A stalled disk takes neither all the threads nor all the buffers, however many
# channels write to it. Nor do many stalled disks together.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

HELD_KIND=file_device SOFTIB_CABLES=1 scripted_ib max_initiator_channels=1024
loop_device "$TMP/pool.img" 64
mkfs.ext4 -q -O ^has_journal -N 1024 "$LOOP"
mkdir "$TMP/pool"
mount "$LOOP" "$TMP/pool"
defer umount "$TMP/pool"
SRPT_POOL=$TMP/pool run_scripted crowd
