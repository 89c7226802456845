#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ESXi, Windows and iPXE, simulated from their documented behaviour, and as many
# hosts as the defaults promise to admit.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

scripted_ib
run_scripted initiators initiators_scale
