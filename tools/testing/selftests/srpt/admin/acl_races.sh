#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
#
# The driver's workarounds for defects in how LIO ties sessions to ACLs. The
# module in tools/testing/gates holds the races open.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

SOFTIB_CABLES=1 scripted_ib
modprobe lio_gates
defer rmmod lio_gates
echo 1 >"$TPG/attrib/generate_node_acls"
run_scripted acl_races
