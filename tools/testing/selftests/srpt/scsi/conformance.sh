#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# libiscsi's SCSI tests pass over SRP wherever they pass over tcm_loop, which
# puts no transport between the same initiator stack and the same LUN. Only the
# known ones fail.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/loopback.sh"

readonly KNOWN_FAILURES=(
	# It asks about the second block of a physical block, and expects an answer that
	# starts at the next physical block. SBC wants it to hold the block that was named.
	GetLBAStatus.UnmapSingle
	# A copy is answered when it has ended, and no status is kept for a host to ask for.
	ReceiveCopyResults.CopyStatus
	# VERIFY ignores the DPO bit, even on a disk that does not offer it.
	Verify10.Dpo
	Verify16.Dpo
	# It sets the NDOB bit, which LIO refuses. Only a disk with large physical blocks gets it.
	WriteSame16.UnmapUnaligned
)

# conformance NAME: a line of "SUITE.TEST passed|skipped|failed" for each test in
# $TMP/NAME. The program exits with 0 regardless, and calls a skip a pass.
conformance() {
	iscsi-test-cu --dataloss --test=SCSI "$SG" >"$TMP/$1.log" 2>&1 || true
	grep -q '^Run Summary' "$TMP/$1.log" || fail "no summary: $(tail "$TMP/$1.log")"
	awk '/^Suite: / { suite = $2 }
		/^  Test: / { test = suite "." $2; verdict = "passed" }
		test && /\[SKIPPED\]/ { verdict = "skipped" }
		test && /(^|\.\.\.)FAILED/ { print test, "failed"; test = "" }
		test && /(^|\.\.\.)passed/ { print test, verdict; test = "" }' \
		"$TMP/$1.log" | sort >"$TMP/$1"
	note "$1: $(awk '{ n[$2]++ } END { for (v in n) printf "%d %s ", n[v], v }' "$TMP/$1")"
}

no_worse_than_loopback() {
	local worse

	loopback_login
	conformance tcm_loop
	assert "$(grep -c passed "$TMP/tcm_loop") >= 80" "passes over tcm_loop"
	srp_login "$LARGE_IO,max_sect=4096"
	conformance srp
	worse=$(join -a1 "$TMP/tcm_loop" "$TMP/srp" | awk '$2 == "passed" && $3 != "passed"')
	assert_eq "$worse" '' "the list of tests that do worse over SRP"
	assert_eq "$(awk '$2 == "failed" { print $1 }' "$TMP/srp" | xargs)" "${KNOWN_FAILURES[*]}" \
		"the list of tests that fail over SRP"
}

rxe_up
export_lun fileio 64
# LIO fails every registration unless it can write here.
mkdir -p "$(<"$LIO/dbroot")/pr"
echo 1 >"$BACKSTORE/attrib/emulate_tpu"
echo 1 >"$BACKSTORE/attrib/emulate_tpws"
run_case "iscsi-test-cu passes all that it passes over tcm_loop, and has only the known failures" \
	no_worse_than_loopback
