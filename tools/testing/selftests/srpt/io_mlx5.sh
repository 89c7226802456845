#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The I/O cases over InfiniBand and the IB CM, within the limits of mlx5.
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/io.sh"
. "$SUITE_DIR/lib/softib.sh"

spread_over_vectors() {
	softib_set 0 counters/cq_vectors 0
	fresh_login ch_count=4
	assert_eq "$(softib_counter 0 cq_vectors)" $((2#1111)) "the mask of vectors in use"
}

softib_up profile=mlx5
export_io_luns
run_io_cases
run_case "four channels get four completion vectors" spread_over_vectors
run_case "the card saw nothing illegal" softib_clean
