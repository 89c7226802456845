#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: swiotlb=131072,force slub_debug=FZPU,kmalloc-*
#
# Fetched tables and short transfers, with every DMA mapping bounced.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/bounce.sh"
. "$SUITE_DIR/lib/initiator.sh"

SOFTIB_CABLES=1 scripted_ib
run_scripted valid valid_results
