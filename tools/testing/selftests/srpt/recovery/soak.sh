#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: manual parallel
#
# Faults in random order under verified I/O, for SOAK_SECONDS. SOAK_SEED repeats
# an order. The module stays loaded, so that an unload can't hide a leak.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/faults.sh"
. "$SUITE_DIR/lib/memory.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly FAULTS=(abort lun_reset host_reset logout disable acl_removal lun_removal
	qp_error cq_error vanished_peer silent_peer device_removal fatal_event)
# For partly filled slabs. One nexus holds about as much in receive buffers.
readonly TOLERANCE_KIB=3072
readonly DMA_MAPPINGS=/sys/kernel/debug/dma-api/dump

strike() {
	echo "srpt soak: $1" >/dev/kmsg
	"fault_$1"
	load_advances
}

# In KiB: all that is neither free, even on a CPU's own list, nor user space's.
all_memory() {
	awk '/^MemTotal:/ { used += $2 }
		/^(MemFree|Buffers|Cached|AnonPages):/ { used -= $2 }
		$1 == "count:" { used -= $2 * 4 }
		END { print used }' /proc/meminfo /proc/zoneinfo
}

# In KiB: what the target can hold, since it maps each page that it takes.
slabs_and_mappings() {
	local length bytes=0

	while read -r length; do
		((bytes += 16#$length, 1))
	done < <(sed -n '/softib/s/.* L=\([0-9a-f]*\) .*/\1/p' "$DMA_MAPPINGS")
	awk -v used=$((bytes / 1024)) '/^(Slab|VmallocUsed):/ { used += $2 }
		END { print used }' /proc/meminfo
}

# The debug kernel's own pages, such as KASAN's shadow, grow and are not listed.
kernel_memory() {
	shrink_caches
	if [[ -e $DMA_MAPPINGS ]]; then
		slabs_and_mappings
	else
		all_memory
	fi
}

# In KiB, to say where memory went.
memory_by_use() {
	awk 'NR > 2 { print $1, int($2 * $4 / 1024) }' /proc/slabinfo
	awk '/^(Slab|VmallocUsed|Percpu|PageTables|KernelStack):/ { print $1, $2 }' /proc/meminfo
}

# grown EARLIER-FILE
grown() {
	memory_by_use | awk 'NR == FNR { was[$1] = $2; next }
		$2 - was[$1] >= 64 { printf "%s +%d ", $1, $2 - was[$1] }' "$1" -
}

rdma_objects() {
	local kind

	for kind in qps cqs srqs mrs pds; do
		echo -n "$kind=$(softib_counter 0 "$kind") "
	done
}

begin() {
	patient_login
	start_load "$DISK" --retry
}

end() {
	stop_load
	assert_full_credits
	srp_logout
	wait_for 5 target_holds_no_channel
	softib_clean
}

memory_is_back() {
	(($(kernel_memory) - $1 <= TOLERANCE_KIB))
}

soak() {
	local fault before objects deadline count=0 seed=${SOAK_SEED:-$SRANDOM}

	# The first of each fault fills caches that never shrink.
	begin
	for fault in "${FAULTS[@]}"; do
		strike "$fault"
	done
	end
	before=$(kernel_memory) objects=$(rdma_objects)
	memory_by_use >"$TMP/memory"
	note "SOAK_SEED=$seed; at the start: $before KiB, $objects"

	begin
	RANDOM=$seed
	for ((deadline = SECONDS + ${SOAK_SECONDS:-1800}; SECONDS < deadline; count++)); do
		strike "${FAULTS[RANDOM % ${#FAULTS[@]}]}"
	done
	end
	note "after $count faults: $(kernel_memory) KiB, $(rdma_objects)"
	note "grown, in KiB: $(grown "$TMP/memory")"
	assert_eq "$(rdma_objects)" "$objects" "the target's RDMA objects"
	wait_for 20 memory_is_back "$before"
}

softib_up
slow_device
export_lun device "$SLOW_DEVICE"
run_case "mixed faults leave the data intact and memory where it began" soak
