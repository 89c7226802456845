#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# What makes a write stable before it is answered: flushes, their failures, and the
# attribute write_back.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

SOFTIB_CABLES=1 scripted_ib
loop_device "$TMP/cached.img" 32
SRPT_CACHED_DISK=$LOOP run_scripted flushes
