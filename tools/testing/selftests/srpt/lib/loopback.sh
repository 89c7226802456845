# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A backstore as a local disk, through tcm_loop: LIO without SRP.

readonly LOOPBACK=$LIO/loopback/naa.5001405000000001

remove_loopback() {
	remove_tpg "$LOOPBACK/tpgt_1"
	rmdir "$LOOPBACK" "$LIO/loopback"
}

# loopback_login [BACKSTORE]: sets DISK and SG.
loopback_login() {
	local TPG=$LOOPBACK/tpgt_1 address

	modprobe tcm_loop
	mkdir -p "$TPG"
	defer remove_loopback
	echo naa.5001405000000002 >"$TPG/nexus"
	add_lun 0 "${1:-$BACKSTORE}"
	address=$(<"$TPG/address")
	wait_for 10 disk_appeared "/sys/class/scsi_device/$address:0/device"
}
