#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
# timeout: 400
#
# Every cause of teardown, with a receive queue for each channel.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/teardown.sh"

run_teardown_cases
