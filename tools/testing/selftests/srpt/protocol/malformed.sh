#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Each bad IU and each breach of the protocol has a defined result, while
# a second initiator verifies its I/O.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

SOFTIB_CABLES=1 scripted_ib
run_scripted malformed
