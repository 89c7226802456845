#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# A script that uses a release's verbs and options still gets the same results.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/verbs.sh"
. "$SUITE_DIR/promise/interfaces.sh"
. "$SUITE_DIR/promise/stored_data.sh"
. "$SUITE_DIR/promise/verbs.sh"

set_up_machine
run_case "each verb of 333d768 does what it did" \
	still_offered "$SUITE_DIR/fixtures/release-333d768/interfaces/srptctl_verbs"
