# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A trace buffer of the test's own.

readonly TRACE=/sys/kernel/tracing/instances/srpt

# trace_open: for the rest of the case.
trace_open() {
	mkdir "$TRACE"
	defer rmdir "$TRACE"
}

# trace_commands FILTER: record the srpt_cmd_state events that match.
trace_commands() {
	trace_open
	is_stock && return
	echo "$1" >"$TRACE/events/srpt/srpt_cmd_state/filter"
	echo 1 >"$TRACE/events/srpt/srpt_cmd_state/enable"
}

# trace_count REGEX
trace_count() {
	grep -v '^#' "$TRACE/trace" | grep -Ec -- "$1" || true
}
