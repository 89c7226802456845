#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: swiotlb=131072,force slub_debug=FZPU,kmalloc-*
# timeout: 480
#
# Loading, serving, disabling under I/O and unloading leave nothing behind. The
# kernel arguments make every DMA mapping and every allocation countable.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/bounce.sh"
. "$SUITE_DIR/lib/memory.sh"
. "$SUITE_DIR/lib/softib.sh"

# An allocation whose caller has been unloaded shows an address for a name.
orphans() {
	shrink_caches
	awk '$2 ~ /^0x/ { n += $1 } END { print n + 0 }' /sys/kernel/debug/slab/kmalloc-*/alloc_traces
	awk '$3 ~ /^0x/ { n++ } END { print n + 0 }' /proc/vmallocinfo
}

holdings() {
	local kind

	for kind in qps cqs srqs mrs pds; do
		echo "$kind $(softib_counter 0 "$kind")"
	done
	echo "mappings $(<"$BOUNCED_SLOTS")"
	echo "orphans $(orphans | xargs)"
}

holds_only() {
	[[ $(holdings) == "$1" ]] || ! note "now: $(holdings | xargs)"
}

maps_at_most() {
	(($(<"$BOUNCED_SLOTS") <= $1))
}

keep_reading() {
	while dd if="$DISK" of=/dev/null bs=128K iflag=direct status=none; do :; done 2>/dev/null
}

has_read() {
	(($(block_stat "$DISK" read_sectors) > 1024))
}

cycle() {
	local reader

	export_lun ramdisk 8
	srp_login ch_count=2
	keep_reading &
	reader=$!
	wait_for 10 has_read
	disable_tpg
	wait_for 2 file_is "$SOFTIB/softib0/counters/qps" 0
	targetctl clear
	rmdir "$SRPT"
	rmmod ib_srpt
	srp_logout
	wait "$reader"
}

cycles() {
	local before idle i

	idle=$(<"$BOUNCED_SLOTS")
	# The first one loads LIO, which stays.
	cycle
	# ib_srp unmaps its rings only after its SCSI host has gone.
	wait_for 10 maps_at_most "$idle"
	before=$(holdings)
	note "before: $(xargs <<<"$before")"
	for ((i = 0; i < 20; i++)); do
		cycle
	done
	wait_for 5 holds_only "$before"
	softib_clean
}

load_unregistered_initiator
softib_up
run_case "20 cycles of export, I/O, disable, clear and unload leak nothing" cycles
