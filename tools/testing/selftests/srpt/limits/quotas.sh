#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Limits, blocks and the news of a new size, with an initiator that a script drives.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

scripted_ib
run_scripted quotas
