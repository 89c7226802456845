# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2181 # "if" would turn errexit off in what it runs
#
# Cases, assertions and cleanup. A command that fails ends the case, or the test
# if it is outside a case. In "$(...)" or in the background it ends only that
# subshell, but the case still fails. Bash ignores a failure in a condition, such as
# the command of "if", "!" or wait_for, so "! command" checks nothing: use assert_fails.

# shellcheck source=tools/testing/ktap/ktap.sh
. "$SUITE_DIR/../../ktap/ktap.sh"

# The file carries a failure out of a subshell whose status nobody reads.
ktap_record_failure() {
	local i where=

	for ((i = ${#FUNCNAME[@]} - 1; i > 1; i--)); do
		where+="${BASH_SOURCE[i]##*/}:${BASH_LINENO[i - 1]}: "
	done
	note "$where$*"
	: >"$ktap_failure"
}

fail() {
	ktap_record_failure "$@"
	exit 1
}

# skip REASON: ends the case, or the test if it is outside a case.
skip() {
	echo "$*" >"$TMP/.skip"
	exit "$KSFT_SKIP"
}

# assert_eq ACTUAL EXPECTED [WHAT]
assert_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value} is '$1', expected '$2'"
}

# assert_match ACTUAL REGEX [WHAT]
assert_match() {
	[[ $1 =~ $2 ]] || fail "${3:-value} is '$1', expected a match for '$2'"
}

# assert ARITHMETIC-EXPRESSION [WHAT]
assert() {
	(($1)) || fail "${2:+$2: }'$1' is false"
}

# assert_fails COMMAND...: it must run and refuse. The statuses from 126 to 192 mean
# that it could not be started, or that a signal killed it.
assert_fails() {
	local status=0

	(
		# shellcheck disable=SC2317 # the command may call it
		fail() { exit 1; }
		"$@"
	) &>/dev/null || status=$?
	((status)) || fail "'$*' succeeded"
	((status < 126 || status > 192)) || fail "'$*' did not run to its end (status $status)"
}

# wait_for SECONDS COMMAND...: SRPT_SLOW multiplies the limit on a slow machine.
wait_for() {
	local deadline=$((SECONDS + $1 * ${SRPT_SLOW:-3}))

	until "${@:2}"; do
		((SECONDS <= deadline)) || fail "timed out waiting for: ${*:2}"
		pause 0.1
	done
}

# pause SECONDS: sleep(1) without the cost of a process.
pause() {
	read -rt "$1" -u "$ktap_idle_fd" || true
}

# put FILE VALUE: a redirection that can be an argument of another command.
put() {
	echo "$2" >"$1"
}

# file_is FILE VALUE
file_is() {
	[[ -e $1 && $(<"$1") == "$2" ]]
}

# defer COMMAND...: run at the end of the case, or of the test; last in, first out.
defer() {
	echo "${*@Q}" >>"$ktap_deferred"
}

run_deferred() {
	local commands=() i status=0

	[[ ! -f $ktap_deferred ]] || mapfile -t commands <"$ktap_deferred"
	: >"$ktap_deferred"
	for ((i = ${#commands[@]} - 1; i >= 0; i--)); do
		(
			strictly
			eval "${commands[i]}"
		)
		(($? == 0)) || status=1
	done
	return "$status"
}

strictly() {
	set -eE
	trap 'ktap_error $?' ERR
}

ktap_error() {
	[[ $1 != "$KSFT_SKIP" || ! -f $TMP/.skip ]] || exit "$1"
	fail "'$BASH_COMMAND' failed with status $1"
}

leniently() {
	set +e
	trap - ERR
}

# ktap_result STATUS NAME: the kernel's log and recorded failures have the last word.
ktap_result() {
	local status=$1

	! klog_new_trouble || status=1
	[[ ! -e $ktap_failure ]] || { status=1 && rm "$ktap_failure"; }
	if ((status == KSFT_SKIP)) && [[ -f $TMP/.skip ]]; then
		ktap_report 0 "$2 # SKIP $(<"$TMP/.skip")"
		rm "$TMP/.skip"
	else
		((status == 0)) || note "$(klog | tail -n 100)"
		ktap_report "$status" "$2"
	fi
	klog_mark
}

# run_case NAME COMMAND...: in a subshell, so the variables that it sets are its
# own. SRPT_CASES is a regular expression that picks cases by name.
run_case() {
	local ktap_deferred=$TMP/.case-deferred status

	[[ $1 =~ ${SRPT_CASES:-.} ]] || return 0
	leniently
	[[ -e $ktap_failure ]] && ktap_result 1 "the set-up before: $1"
	klog_new_trouble && ktap_result 1 "the kernel is sound before: $1"
	klog_mark
	(
		strictly
		"${@:2}"
	)
	status=$?
	run_deferred
	(($? == 0)) || status=1
	ktap_result "$status" "$1"
	strictly
}

ktap_finish() {
	local status=$?

	leniently
	run_deferred
	(($? == 0)) || status=1
	if ((status || ktap_cases == 0)) || [[ -e $ktap_failure ]] || klog_new_trouble; then
		ktap_result $((status ? status : 1)) "set-up and cleanup"
	fi
	rm -rf "$TMP"
	ktap_end
}

ktap_start() {
	ktap_begin
	if ((EUID)); then
		ktap_report 0 "set-up and cleanup # SKIP needs root"
		ktap_end
	fi
	klog_new_trouble || true
	klog_mark
	trap ktap_finish EXIT
	# Bash calls this even in a condition, where a missing tool would pass for "no".
	# shellcheck disable=SC2317
	command_not_found_handle() {
		ktap_record_failure "$1: command not found"
		return 127
	}
	set -u -o pipefail
	shopt -s inherit_errexit
	strictly
}

TMP=$(mktemp -d)
ktap_deferred=$TMP/.deferred ktap_failure=$TMP/.failure
mkfifo "$TMP/.idle"
exec {ktap_idle_fd}<>"$TMP/.idle"
