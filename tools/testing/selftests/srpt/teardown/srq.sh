#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
# timeout: 400
#
# Every cause of teardown, with a shared receive queue.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/teardown.sh"

USE_SRQ=1
run_teardown_cases
