#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# Wrong answers from LIO's backends, on disks that are thin, fail or are slow.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

# The kernels that are built here have no tcmu.
[[ $(uname -r) == *-srpt-* ]] || modprobe target_core_user
SOFTIB_CABLES=1 scripted_ib
loop_device "$TMP/loop.img" 16
SRPT_LOOP=$LOOP SRPT_IMAGE=$TMP/loop.img run_scripted backends
