#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# Aborts on a LUN that sends no TASK ABORTED.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

HELD_TAS=0 scripted_ib
run_scripted no_tas
