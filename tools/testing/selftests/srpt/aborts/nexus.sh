#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# No write that was aborted or cut off lands after its retry, and every credit
# returns.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

prepare_aptpl
SOFTIB_CABLES=1 scripted_ib
run_scripted nexus
