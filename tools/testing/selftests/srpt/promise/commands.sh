#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# A script that uses a release's commands and options still gets the same results.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"
. "$SUITE_DIR/lib/promise/interfaces.sh"
. "$SUITE_DIR/lib/promise/stored_data.sh"
. "$SUITE_DIR/lib/promise/commands.sh"

set_up_machine
run_case "each command of 333d768 does what it did" \
	still_offered "$SUITE_DIR/fixtures/release-333d768/interfaces/srptctl_commands"
