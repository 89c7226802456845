#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# An initiator that never stops logging in fills neither memory nor the log.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/lib/memory.sh"

readonly HANDFUL=10 REFUSALS=10000 RELOGINS=500

# flood OUTCOME COUNT [OPTION...]
flood() {
	scripted_login --ib softib1/1 softib0/1 --id "${INITIATOR#0x}" --count "${@:2}" \
		>"$TMP/outcomes" || true
	assert_eq "$(grep -cx "$1" "$TMP/outcomes")" "$2" "the count of '$1'"
}

# Prints the objects in each slab cache, and the pages that are in none of the
# usual places, of which a CPU's own free list is one. Whatever a login leaks adds
# at least one to one of these.
census() {
	shrink_caches
	# The kernel frees a vmap_area lazily. A leak from vmalloc() shows in the pages.
	awk 'NR > 2 && $1 !~ /dentry|inode|buffer_head|radix|extent|vmap_area/ { print $1, $2 }' \
		/proc/slabinfo
	awk '/^MemTotal:/ { pages += $2 / 4 }
		/^(MemFree|Buffers|Cached|AnonPages|Slab):/ { pages -= $2 / 4 }
		$1 == "count:" { pages -= $2 }
		END { print "pages", int(pages) }' /proc/meminfo /proc/zoneinfo
}

# nothing_grew_by LIMIT: since the census in $TMP. What did grow is in $TMP/grown.
nothing_grew_by() {
	census >"$TMP/census.now" || fail "the census failed"
	awk -v limit="$1" 'NR == FNR { old[$1] = $2; next }
		$2 - old[$1] >= limit { print $1 " grew by " $2 - old[$1]; grew = 1 }
		END { exit grew }' "$TMP/census" "$TMP/census.now" >"$TMP/grown"
}

# assert_no_leak LOGINS: one object or page for every second login is a leak.
assert_no_leak() {
	(wait_for 10 nothing_grew_by $(($1 / 2))) || fail "$(<"$TMP/grown")"
}

# assert_few_lines START: a peer's allowance is renewed each minute, and a slow
# guest floods for several.
assert_few_lines() {
	local lines minutes=$(((SECONDS - $1) / 60 + 1))

	lines=$(target_complaints | wc -l)
	note "$lines lines in the log"
	assert "$lines >= 1 && $lines <= $HANDFUL * $minutes" "the number of lines"
	assert "$(klog_count 'ib_srpt: session') <= 2 * 16 * $minutes" "the lines for sessions"
}

refused_logins() {
	local started=$SECONDS

	disk_in_tpg
	census >"$TMP/census"
	klog_mark
	flood "rejected $NO_ACL" "$REFUSALS" --vary-id
	assert_few_lines "$started"
	assert "$(wc -l <"$STATUS/refusals") <= HANDFUL" "the records of one peer"
	assert_eq "$(softib_counter 0 qps)" 0 "the number of queue pairs"
	assert_no_leak "$REFUSALS"
}

# The second peer is the target's own port, which has another GID.
noisy_peer() {
	disk_in_tpg
	flood "rejected $NO_ACL" 200 --vary-id
	SRP_PORT=/sys/class/infiniband_srp/srp-softib0-1
	assert_refused "$NO_ACL"
	assert_klog "refused login from 0{16}${TARGET:18} .*srptctl host add"
	flood "rejected $NO_ACL" 200 --vary-id
	assert_match "$(status_field refusals initiator_id)" "0{16}${TARGET:18}"
}

holds_no_channel() {
	(($(softib_counter 0 qps) == 0)) && no_sessions
}

# Each login replaces the channel of the one before.
tight_loop() {
	local started=$SECONDS

	disk_in_tpg
	add_acl
	census >"$TMP/census"
	klog_mark
	flood accepted "$RELOGINS" --hold 0.01
	wait_for 10 holds_no_channel
	assert_few_lines "$started"
	assert_no_leak "$RELOGINS"
	srp_login "$SMALL"
	round_trip "$DISK"
}

softib_up
load_scripted
load_target
run_case "ten thousand refusals leave no memory and a handful of lines" refused_logins
run_case "a noisy peer hides neither another's line nor its record" noisy_peer
run_case "logging in again and again leaves no memory and a handful of lines" tight_loop
