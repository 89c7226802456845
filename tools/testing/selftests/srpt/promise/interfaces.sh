#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke
# timeout: 400
#
# Every name, default, key and exit status that a release's manual offered to scripts
# is still there. There may be more. promise/commands.sh has the commands that change things.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"
. "$SUITE_DIR/lib/promise/interfaces.sh"

set_up_interfaces
for name in "${INTERFACES[@]}"; do
	run_case "nothing is lost from the $name of 333d768" \
		still_offered "$SUITE_DIR/fixtures/release-333d768/interfaces/$name"
done
