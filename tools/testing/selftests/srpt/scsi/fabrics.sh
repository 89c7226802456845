#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# A backstore that tcm_loop exports too keeps its reservations, its resets and its
# atomic COMPARE AND WRITE, though LIO carries out that fabric's commands.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/loopback.sh"

prepare_aptpl
SOFTIB_CABLES=1 scripted_ib
loopback_login "$LIO/core/iblock_0/srpt-held"
LOOPBACK_SG=$SG run_scripted fabrics
