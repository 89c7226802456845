#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# The driver's workarounds for defects in how LIO handles commands.
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

prepare_aptpl
SOFTIB_CABLES=1 scripted_ib
backstore nullio null 1
add_lun 2
run_scripted quirk_tasks
