#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault debug-only
# boot: kmemleak=on
# timeout: 300
#
# Failing each allocation in turn, in a login and in I/O, leaks nothing and
# hangs nothing.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

readonly KMEMLEAK=/sys/kernel/debug/kmemleak

# kmemleak does not follow pages, but the target maps each one that it holds.
mappings() {
	grep -c softib /sys/kernel/debug/dma-api/dump
}

same_mappings() {
	file_is /sys/kernel/debug/dma-api/disabled N || fail "the DMA debugger has stopped"
	(($(mappings) == IDLE_MAPPINGS))
}

# An object is reported once it is five seconds old and two scans found it alike.
no_leaked_object() {
	unload_target
	echo scan >"$KMEMLEAK"
	pause 5
	echo scan >"$KMEMLEAK"
	assert_eq "$(cat "$KMEMLEAK")" '' "kmemleak's report"
}

[[ -d /sys/kernel/debug/failslab && -e $KMEMLEAK ]] || skip "needs the debug kernel"
echo scan=off >"$KMEMLEAK"
SOFTIB_CABLES=1 scripted_ib srpt_srq_size=16
IDLE_MAPPINGS=$(mappings)
run_scripted allocations
run_case "no DMA mapping is left" wait_for 5 same_mappings
run_case "no object is leaked" no_leaked_object
