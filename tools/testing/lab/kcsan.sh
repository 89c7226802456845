# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Look for data races. Only ib_srpt is instrumented. A report doesn't stop a test;
# those on the guests' consoles are judged together when the run is over.

kcsan_kernel() {
	need_packages binutils python3
	built_kernel kcsan
	KBUILD_ARGS+=(CFLAGS_MODULE=-g)
	# KCSAN's default, one access in 4000, is meant for a kernel that is all instrumented.
	KERNEL_ARGS="kcsan.skip_watch=200 $KERNEL_ARGS"
}

# Another run may rebuild the module before this one has ended.
keep_module() {
	cp "$BUILD_DIR/drivers/infiniband/ulp/srpt/ib_srpt.ko" "$RUN_DIR"
}

report_races() {
	"$LAB/races" "$KERNEL_TREE" "$RUN_DIR/ib_srpt.ko" "$RUN_DIR"/*.console | tee "$RUN_DIR/races"
}
