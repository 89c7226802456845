# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The KTAP writer of every shell script, on the host or in a guest.

readonly KSFT_SKIP=4
ktap_cases=0 ktap_failed=0 ktap_skipped=0
exec {KTAP_FD}>&1

ktap_begin() {
	echo "KTAP version 1"
}

# note TEXT: it reaches the report even from a command whose output is redirected.
note() {
	echo "# ${*//$'\n'/$'\n'# }" >&"$KTAP_FD"
}

# ktap_report STATUS NAME: the name of a skipped case ends in "# SKIP REASON".
ktap_report() {
	((++ktap_cases))
	if (($1)); then
		((++ktap_failed))
		echo "not ok $ktap_cases $2"
	else
		[[ $2 != *' # SKIP'* ]] || ((++ktap_skipped))
		echo "ok $ktap_cases $2"
	fi
}

# ktap_relay [REPORTER]: take over the cases of the KTAP on the standard input. The
# reporter is called like ktap_report.
ktap_relay() {
	local line

	while IFS= read -r line; do
		case $line in
		'KTAP version '* | 1..*) ;;
		'ok '*) "${1:-ktap_report}" 0 "${line#ok * }" ;;
		'not ok '*) "${1:-ktap_report}" 1 "${line#not ok * }" ;;
		*) note "${line#\# }" ;;
		esac
	done
}

# Prints the plan, and exits with the status that kselftest expects.
ktap_end() {
	echo "1..$ktap_cases"
	((ktap_failed == 0)) || exit 1
	((ktap_skipped < ktap_cases)) || exit "$KSFT_SKIP"
	exit 0
}
