#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Once its buffers exist, a command costs no allocation and no DMA mapping, in
# the driver or in LIO. The function tracer names each allocator's caller.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"
. "$SUITE_DIR/lib/trace.sh"

ALLOCATORS='^_*(k[v]?malloc|kmem_cache_alloc|krealloc|v[mz]alloc|alloc_pages|folio_alloc'
ALLOCATORS+='|get_free_pages|get_zeroed_page|mempool_alloc|sg_alloc_table|sgl_alloc'
ALLOCATORS+='|target_alloc_sgl|dma_map_|dma_alloc_|rdma_rw_ctx_init)'
readonly BY_TARGET='<-.*\[(ib_srpt|target_core_mod)\]'

# By number, because the kernel searches all of its symbols for each name.
trace_allocators() {
	local functions=${TRACE%/instances/*}/available_filter_functions

	[[ -f $functions ]] || skip "the kernel has no function tracer"
	trace_open
	echo 0 >"$TRACE/tracing_on"
	echo 16384 >"$TRACE/buffer_size_kb"
	grep -En "$ALLOCATORS" "$functions" | cut -d: -f1 >"$TRACE/set_ftrace_filter"
	echo sym-offset >"$TRACE/trace_options"
	echo nocontext-info >"$TRACE/trace_options"
	echo function >"$TRACE/current_tracer"
}

traced() {
	echo 1 >"$TRACE/tracing_on"
	"$@"
	echo 0 >"$TRACE/tracing_on"
}

# reads|writes KIB COUNT
reads() {
	dd if="$DISK" of=/dev/null bs="$1K" count="$2" iflag=direct status=none
}

writes() {
	dd if=/dev/zero of="$DISK" bs="$1K" count="$2" oflag=direct status=none
}

# Proves that the trace would show what the next case looks for.
cold() {
	traced reads 512 1
	assert "$(trace_count "alloc_pages.*$BY_TARGET") > 0" "pages allocated by a cold read"
	assert "$(trace_count "dma_map_.*$BY_TARGET") > 0" "mappings made by a cold read"
}

warm() {
	local before kind kib_count found

	: >"$TRACE/trace"
	before=$(($(block_stat "$DISK" reads) + $(block_stat "$DISK" writes)))
	for kind in reads writes; do
		for kib_count in 4:4000 16:950 128:50; do
			"$kind" "${kib_count%:*}" 20
			traced "$kind" "${kib_count%:*}" "${kib_count#*:}"
		done
	done
	assert "$(block_stat "$DISK" reads) + $(block_stat "$DISK" writes) - $before >= 10000"
	assert_eq "$(cat "$TRACE"/per_cpu/cpu*/stats | grep '^overrun' | sort -u)" "overrun: 0"
	found=$(grep -E -- "$BY_TARGET" "$TRACE/trace" | sort | uniq -c || true)
	assert_eq "$found" "" "what the target allocated or mapped"
}

softib_up
export_lun ramdisk 16
srp_login ch_count=1
trace_allocators
run_case "a cold read allocates and maps" cold
run_case "10,000 warm reads and writes do neither" warm
