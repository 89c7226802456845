# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variable
#
# For tests that need every DMA mapping to take a bounce buffer.

readonly BOUNCED_SLOTS=/sys/kernel/debug/swiotlb/io_tlb_used

[[ $(</proc/cmdline) == *swiotlb=*force* ]] || skip "needs the kernel arguments in its header"
