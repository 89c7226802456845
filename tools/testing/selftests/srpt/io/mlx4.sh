#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The I/O cases over InfiniBand and the IB CM, within the limits of mlx4.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/io.sh"
. "$SUITE_DIR/lib/softib.sh"

softib_up profile=mlx4
export_io_luns
run_io_cases
run_case "the card saw nothing illegal" softib_clean
