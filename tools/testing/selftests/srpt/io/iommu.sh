#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: intel_iommu=on iommu.strict=1
#
# The I/O cases behind QEMU's IOMMU, where an address that is not mapped leads nowhere.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/io.sh"
. "$SUITE_DIR/lib/softib.sh"

[[ $(</proc/cmdline) == *intel_iommu=on* ]] || skip "needs the kernel arguments in its header"

mappings_are_traced() {
	local events=/sys/kernel/tracing/events/iommu/map

	: >/sys/kernel/tracing/trace
	put $events/enable 1
	defer put $events/enable 0
	fresh_login ch_count=1
	assert "$(grep -c 'IOMMU: iova' /sys/kernel/tracing/trace) > 128" "the IOMMU's mappings"
}

softib_up
export_io_luns
run_case "a login maps its buffers through the IOMMU" mappings_are_traced
run_io_cases
run_case "the card saw nothing illegal" softib_clean
