#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke
#
# Configurations that were saved under the kernel's own driver keep working.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/admin.sh"

# assert_nothing_lost OLD NEW: a newer kernel or driver may only add values.
assert_nothing_lost() {
	local lost

	lost=$(jq -cn --slurpfile old "$1" --slurpfile new "$2" \
		'[$old[0] | tostream | select(length == 2)] - [$new[0] | tostream] | .[]')
	assert_eq "$lost" "" "what was lost"
}

restores() {
	defer end_exports
	quiet_targetctl restore "$1"
	quiet_targetctl save "$TMP/saved.json"
	assert_nothing_lost "$1" "$TMP/saved.json"
	# The kernel's own driver has no way to save the listener.
	listen
	srp_login "$SMALL"
	round_trip "$DISK"
}

# not_newer VERSION: than the running kernel.
not_newer() {
	printf '%s\n' "$1" "$(</proc/sys/kernel/osrelease)" | sort -CV
}

modprobe null_blk memory_backed=1 gb=1
defer rmmod null_blk
rxe_up
load_target
for version in 6.1 6.12; do
	not_newer "$version" || continue
	run_case "a file saved on $version restores, serves and saves again" \
		restores "$SUITE_DIR/fixtures/stock-$version.json"
done
