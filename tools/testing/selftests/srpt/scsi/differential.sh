#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: needs-stock
#
# The same seeded commands go through the kernel's own driver and through this one.
# They may differ only as the table in scsi/differential.py says.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/filesystems.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/scsi_debug.sh"

# The scripted hosts expect LUNs 0 and 1. The cases add the disks that they compare.
serve() {
	local lun

	load_target
	add_tpg
	for lun in 0 1; do
		backstore ramdisk "ram$lun" 1
		add_lun $lun
	done
	enable_tpg
	SCRIPTED_ROUTES=("$TPG,ib,softib1/1,softib0/1")
}

# LIO logs most bad commands, and a serial console is slow.
defer put /proc/sys/kernel/printk "$(</proc/sys/kernel/printk)"
put /proc/sys/kernel/printk 3
load_scsi_debug max_luns=1 physblk_exp=6 opt_blks=32768 lbpu=1
wait_for 10 debug_disk 0
export SRPT_DEBUG_DISK=$DISK SRPT_RECORD=$TMP/record
file_system ext4
put "/sys/block/${LOOP##*/}/queue/rotational" 0
softib_up
load_scripted

# modprobe prefers srpt-ng, so the kernel's own driver is loaded by its path.
modprobe -a target_core_mod rdma_cm
insmod "/lib/modules/$(uname -r)"/kernel/drivers/infiniband/ulp/srpt/ib_srpt.ko*
SRPT_STOCK=1 serve
SRPT_CASES='' run_scripted differential_stock
unload_target
serve
run_scripted differential
