#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The I/O cases over InfiniBand and the IB CM, within the limits of mlx5.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/io.sh"
. "$SUITE_DIR/lib/softib.sh"

spread_over_vectors() {
	softib_set 0 counters/cq_vectors 0
	fresh_login ch_count=4
	assert_eq "$(softib_counter 0 cq_vectors)" $((2#1111)) "the mask of vectors in use"
}

# The algorithm needs some hundreds of interrupts before its first step.
interrupts_are_moderated() {
	fresh_login ch_count=1
	find_disk $RAM_LUN
	verify_io "$DISK" --bs=4k --size=4m
	assert "$(softib_counter 0 moderations) > 0" "changes of moderation"
}

reads_are_fast() {
	assert "$(softib_counter 0 rdma_reads) > 0" "RDMA reads"
	assert_eq "$(softib_counter 0 slow_reads)" 0 "the number of reads past max_sgl_rd"
}

softib_up profile=mlx5 max_sgl_rd=3 adaptive_moderation=1
export_io_luns
run_io_cases
run_case "four channels get four completion vectors" spread_over_vectors
run_case "interrupts are moderated" interrupts_are_moderated
run_case "no read has more entries than the card reads at full speed" reads_are_fast
run_case "the card saw nothing illegal" softib_clean
