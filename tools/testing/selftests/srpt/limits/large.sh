#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: LAB_MEMORY=8192 slub_debug=-
# timeout: 900
#
# Sixteen hosts of 64 CPUs, on two paths each, at the default settings. They are on
# RoCE, where a channel takes the most memory.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

scripted_crowd
run_scripted large
