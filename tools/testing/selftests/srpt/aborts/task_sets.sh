#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# The requests that abort many commands at once.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

prepare_aptpl
scripted_ib
run_scripted task_sets
