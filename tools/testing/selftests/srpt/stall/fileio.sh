#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
# timeout: 300
#
# While a fileio backend sleeps, everything that doesn't need it goes on.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

HELD_KIND=file_device SOFTIB_CABLES=1 scripted_ib
run_scripted fileio
