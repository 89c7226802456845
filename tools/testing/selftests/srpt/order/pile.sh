#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Overlapping writes land in order, though each has a thread of its own.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

HELD_KIND=file_device scripted_ib
run_scripted pile
