#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# The order among the commands of all hosts: overlapping writes, and task attributes.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

scripted_ib
run_scripted arrival_overlaps arrival_attributes
