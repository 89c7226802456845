#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
# boot: mem=512M
# timeout: 300
#
# Each stated limit, just below and just above, on a machine with little memory.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

scripted_ib
run_scripted stated
