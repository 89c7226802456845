#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# A stalled disk takes neither all the threads nor all the buffers, however many
# channels write to it.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

HELD_KIND=file_device SOFTIB_CABLES=1 scripted_ib max_initiator_channels=1024
run_scripted crowd
