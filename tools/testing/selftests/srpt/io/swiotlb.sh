#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: swiotlb=force
#
# The I/O cases with every mapping bounced through the default 64 MiB, which the disks
# and the initiator need too.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/bounce.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/io.sh"

SOFTIB_CABLES=1 scripted_ib
run_scripted swiotlb
clear_target
export_io_luns
# ib_srp sends no more at once than swiotlb can map.
LARGEST_KIB=256 run_io_cases
run_case "the card saw nothing illegal" softib_clean
