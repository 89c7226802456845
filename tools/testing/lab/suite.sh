# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Share the suite's tests among guests, and add up the results. A test's header
# may have these lines:
#
#   # groups: NAME...     debug-only and manual keep it out of a plain run;
#                         parallel gives it a guest like that of "run -P";
#                         needs-stock keeps it off the kernels that are built
#                         here, which lack the in-tree driver;
#                         zfs gives it OpenZFS, and keeps it on Linux 6.12
#   # timeout: SECONDS    instead of the one in the suite's settings
#   # boot: ARGUMENT...   kernel arguments; such tests get a guest of their own.
#                         LAB_MEMORY=MIB among them sets its memory

readonly SUITE=tools/testing/selftests/srpt

# header TEST KEY
header() {
	sed -n "/^# $2: /{s///p;q}" "$SOURCE/$SUITE/$1"
}

# selected TEST SELECTOR: a selector is a name, a pattern, a folder or @GROUP.
selected() {
	local groups

	groups=" $(header "$1" groups) "
	# shellcheck disable=SC2053 # the selector is a pattern
	[[ $1 == ${2%.sh}.sh ]] && return
	[[ $groups != *' debug-only '* || $KERNEL == debug ]] || return
	[[ $groups != *' needs-stock '* || $KERNEL != @(debug|kcsan) ]] || return
	[[ $groups != *' zfs '* || $KERNEL == 6.12 ]] || return
	[[ $2 == @* && $groups == *" ${2#@} "* ]] && return
	[[ $groups != *' manual '* ]] && [[ $2 == @all || ${2%/} == "${1%/*}" ]]
}

# select_tests SELECTOR...: one that starts with ^ keeps its tests from those after it.
select_tests() {
	local selector name test found

	for selector; do
		found='' name=${selector#^}
		for test in "$SOURCE/$SUITE"/*/*.sh; do
			test=${test#"$SOURCE/$SUITE/"}
			[[ $test != lib/* ]] || continue
			selected "$test" "${name#"$SUITE/"}" || continue
			echo "$test $selector"
			found=1
		done
		[[ $found ]] || die "no test matches '$selector'"
	done | awk '!seen[$1]++ && $2 !~ /^\^/ { print $1 }'
}

# kernel_arguments TEST: tests share a guest only if these are the same.
kernel_arguments() {
	local args

	args=$(header "$1" boot)
	[[ " $(header "$1" groups) " != *' parallel '* ]] || args+=" $PARALLEL_MARK"
	echo "$args"
}

# Lines of "TEST SECONDS KERNEL-ARGUMENTS" for guest/run-tests.
write_plan() {
	local test seconds default factor=1

	[[ $KERNEL != @(debug|kcsan) ]] || factor=4
	default=$(sed -n 's/^timeout=//p' "$SOURCE/$SUITE/settings")
	for test; do
		mkdir -p "$RUN_DIR/tests/${test%/*}"
		seconds=$(header "$test" timeout)
		echo "$test ${TIMEOUT:-$((${seconds:-$default} * factor))} $(kernel_arguments "$test")"
	done >"$RUN_DIR/plan"
}

# A guest claims a test by creating its directory. Prints the plan's line.
next_unclaimed() {
	local line

	while read -r line; do
		[[ -d $RUN_DIR/tests/${line%% *} ]] || ! echo "$line" || return 0
	done <"$RUN_DIR/plan"
	return 1
}

# A guest stops after a failure, so the next test starts on a sound kernel.
worker() {
	local boots=0 held=0 threads name line args poison=slub_debug=FZP

	[[ $KERNEL != @(debug|kcsan) ]] || poison=
	while line=$(next_unclaimed); do
		read -r _ _ args <<<"$line"
		threads=$(guest_threads "$args")
		if ((threads != held)); then
			take_slots "$threads"
			held=$threads
			# Another guest may have claimed the test during the wait.
			continue
		fi
		name=guest$1.$((++boots))
		write_job "$name" /srpt/tools/testing/lab/guest/run-tests "$args"
		boot "$name" "$poison $args"
		[[ ! -f $RUN_DIR/$name.status ]] || continue
		[[ -s $RUN_DIR/$name.test ]] || die "$name did not boot:"$'\n'"$(show_console "$name")"
		line=$(<"$RUN_DIR/$name.test")
		echo "FAIL $line: the guest died"
		sed 's/^/    /' "$RUN_DIR/tests/$line/log"
		show_console "$name"
	done
}

# Counts cases. A test that failed without a failed case counts as one failure.
summarize() {
	local test dir passed=0 failed=0 skipped=0 ok bad skip names=()

	for test; do
		dir=$RUN_DIR/tests/$test
		ok=0 bad=0 skip=0
		[[ ! -f $dir/log ]] ||
			read -r ok bad skip < <(awk '/^ok .*# SKIP/ { s++; next } /^ok / { o++ }
				/^not ok / { b++ } END { print o + 0, b + 0, s + 0 }' "$dir/log")
		[[ -f $dir/passed ]] || ((bad)) || bad=1
		((bad == 0)) || names+=("$test")
		((passed += ok, failed += bad, skipped += skip, 1))
	done
	((failed == 0)) || say "failed: ${names[*]}"
	say "logs are in $RUN_DIR"
	if ((skipped)); then
		echo "$passed passed, $failed failed, $skipped skipped"
	else
		echo "$passed passed, $failed failed"
	fi
	((failed == 0 && passed > 0))
}

# run_suite TEST...
run_suite() {
	local i

	write_plan "$@"
	for ((i = 1; i <= GUESTS && i <= $#; i++)); do
		worker "$i" &
	done
	wait
	summarize "$@"
}
