#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# EXTENDED COPY beside resets, and between disks that have one name.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

prepare_aptpl
# LIO has a second way to crash where a disk sends no TASK ABORTED.
HELD_TAS=0 scripted_ib
run_scripted copies
