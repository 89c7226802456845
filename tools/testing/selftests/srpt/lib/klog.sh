# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The kernel's log, since the current case began or klog_mark was last called.

# For grep -P. A data race may be anybody's, so KCSAN's reports are left to the caller.
KLOG_TROUBLE='\bBUG\b(?!: KCSAN)|WARNING:|Oops|blocked for more than|general protection fault'
KLOG_TROUBLE+='|UBSAN:|rcu.*detected stall|DMA-API: .*(device driver|exceeded)|refcount_t:'
KLOG_TROUBLE+='|list_(add|del) corruption|new suspected memory leaks'

# Whether there is trouble in what is new since the last call, whatever the marks.
klog_new_trouble() {
	[[ ${klog_fd:-} ]] || exec {klog_fd}</dev/kmsg
	# Not bash's own matching, which takes minutes over a long log.
	(($(dd iflag=nonblock bs=8K <&"$klog_fd" 2>/dev/null | grep -Pc "$KLOG_TROUBLE" || true)))
}

klog_mark() {
	KLOG_MARK="srpt selftest mark $EPOCHREALTIME"
	echo "<7>$KLOG_MARK" >/dev/kmsg
}

# If a flood has pushed the mark out of the log, all that is left is newer.
klog() {
	dmesg | awk -v mark="$KLOG_MARK" '{ line[++n] = $0 } index($0, mark) { n = 0 }
		END { for (i = 1; i <= n; i++) print line[i] }'
}

# klog_count REGEX
klog_count() {
	klog | grep -Ec -- "$1" || true
}

klog_has() {
	(($(klog_count "$1")))
}

assert_klog() {
	wait_for 5 klog_has "$1"
}

assert_no_klog() {
	! klog_has "$1" || fail "the kernel logged '$1'"
}
