#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# The driver's workarounds for defects in how LIO handles commands.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

prepare_aptpl
modprobe null_blk gb=1
defer rmmod null_blk
SOFTIB_CABLES=1 scripted_ib
backstore nullio null 1
add_lun 2
backstore device nullb /dev/nullb0
add_lun 3
backstore file_device held-file "$(dm_node srpt-held)"
add_lun 4
run_scripted tasks
