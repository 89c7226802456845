#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A shared receive queue for two channels, on a card with a RoCE port and an InfiniBand one.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"

softib_up ethernet=1
load_scripted
load_target srpt_srq_size=258
listen
scripted_backstores
scripted_route ib,softib1/1,softib0/1
softib_use_roce
scripted_route "ip,$SOFTIB_ADDRESS,$RDMA_CM_PORT"
run_scripted shared_queue
