#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# Failing each verb and each completion in turn, in a login and in I/O, leaks
# nothing and hangs nothing.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

SOFTIB_CABLES=1 scripted_ib srpt_srq_size=16
run_scripted verbs
