# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Two small disks of scsi_debug, for backstores that need a SCSI device. Source
# this after lib.sh.

readonly DEBUG_DISKS=/sys/bus/pseudo/drivers/scsi_debug/adapter0

# debug_disk LUN: sets DEBUG_DISK to the directory of that SCSI device.
debug_disk() {
	local found=("$DEBUG_DISKS"/host*/target*/*:"$1"/block/*)

	DEBUG_DISK=${found[0]%/block/*} DISK=/dev/${found[0]##*/}
	[[ -b $DISK ]] && true 2>/dev/null <"$DISK"
}

# load_scsi_debug [PARAMETER=VALUE...]
load_scsi_debug() {
	modprobe -a sd_mod target_core_pscsi
	modprobe scsi_debug max_luns=2 dev_size_mb=1 delay=0 "$@"
	defer rmmod scsi_debug
}

# Makes a pscsi backstore of the disk that debug_disk last found.
passthrough_backstore() {
	local host channel target lun

	IFS=: read -r host channel target lun <<<"${DEBUG_DISK##*/}"
	BACKSTORE=$LIO/core/pscsi_0/passed
	mkdir -p "$BACKSTORE"
	put "$BACKSTORE/control" \
		"scsi_host_id=$host,scsi_channel_id=$channel,scsi_target_id=$target,scsi_lun_id=$lun"
	put "$BACKSTORE/udev_path" "$DISK"
	put "$BACKSTORE/enable" 1
}
