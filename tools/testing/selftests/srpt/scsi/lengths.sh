#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault quirks
# timeout: 300
#
# No length that LIO takes from a CDB reaches past the command's buffer, on any
# kind of backstore.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/scsi_debug.sh"

# Some versions of scsi_debug run a tape's commands on a disk, and crash. Those
# versions can also be told to refuse an opcode, as a real disk would.
refuse_tape_commands() {
	local opcode errors=/sys/kernel/debug/scsi_debug/${DEBUG_DISK##*/}/error

	[[ -e $errors ]] || return 0
	for opcode in 0x01 0x04 0x05 0x10 0x11 0x19 0x2b 0x34; do
		put "$errors" "2 1 $opcode 0 0 0x2 0x5 0x20 0"
	done
}

# The numbers of these LUNs are in scsi/lengths.py too.
add_every_kind() {
	local kind lun=2

	for kind in fileio ramdisk; do
		backstore "$kind" "$kind" 1
		add_lun $((lun++))
	done
	wait_for 10 debug_disk 0
	backstore device protected "$DISK"
	assert_eq "$(<"$BACKSTORE/attrib/hw_pi_prot_type")" 1 "the type of protection"
	add_lun 4
	wait_for 10 debug_disk 1
	refuse_tape_commands
	passthrough_backstore
	add_lun 5
	backstore fileio huge 5120
	add_lun 6
}

# LIO logs most bad commands, and a serial console is slow.
quiet_console() {
	defer put /proc/sys/kernel/printk "$(</proc/sys/kernel/printk)"
	put /proc/sys/kernel/printk 3
}

prepare_aptpl
load_scsi_debug dif=1 dix=1
SOFTIB_CABLES=1 scripted_ib
add_every_kind
add_acl
quiet_console
SRPT_PORT_ID=${INITIATOR#0x} run_scripted lengths
