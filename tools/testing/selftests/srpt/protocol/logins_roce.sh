#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The RDMA CM has a login format and a reject path of its own.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

scripted_roce
run_scripted logins
