#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Channels near their limits, and receives that are added under load.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

scripted_ib srpt_srq_size=32
run_scripted channels
