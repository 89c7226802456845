#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Valid SRP that ib_srp never sends, and discovery datagrams of every shape.
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

SOFTIB_CABLES=1 scripted_ib
run_scripted protocol results datagrams
