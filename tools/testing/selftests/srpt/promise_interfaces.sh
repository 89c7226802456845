#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: smoke
# timeout: 400
#
# Every name, default, key and exit status that a release offered to scripts is
# still there. There may be more.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/admin.sh"
. "$SUITE_DIR/promise/interfaces.sh"

# still_offered RECORDED-LIST
still_offered() {
	local lost

	[[ -s $1 ]] || fail "$1 is missing or empty"
	list_interface "${1##*/}" >"$TMP/today"
	lost=$(sed -f "$SUITE_DIR/promise/corrected" "$1" | LC_ALL=C comm -23 - "$TMP/today")
	[[ -z $lost ]] || fail "gone or changed:"$'\n'"$lost"
}

set_up_interfaces
for release in "$SUITE_DIR"/fixtures/release-*; do
	for name in "${INTERFACES[@]}"; do
		run_case "nothing is lost from the $name of ${release##*/}" \
			still_offered "$release/interfaces/$name"
	done
done
