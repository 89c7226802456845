#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# A thin disk says what it is, and its offloads do less work than the host would.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/filesystems.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/scsi_debug.sh"

prepare_aptpl
modprobe dm-thin-pool
# This disk has physical blocks of 32 KiB, and an optimal transfer above any maximum.
load_scsi_debug max_luns=1 physblk_exp=6 opt_blks=32768 lbpu=1 lbprz=1
wait_for 10 debug_disk 0
export SRPT_DEBUG_DISK=$DISK
file_system ext4
# The kernels that are built here have no XFS.
[[ $(uname -r) == *-srpt-* ]] || file_system xfs
SOFTIB_CABLES=1 scripted_ib
run_scripted thin_reports thin_offloads
