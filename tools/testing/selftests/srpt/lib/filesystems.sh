# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# File systems for the images of a whole test. Source this after lib.sh.

# file_system ext4|xfs: on a loop device. Exports its directory as SRPT_EXT4 or SRPT_XFS.
file_system() {
	local directory=$TMP/$1

	modprobe "$1"
	# XFS refuses to be smaller than 300 MiB.
	loop_device "$directory.img" 320
	mkdir "$directory"
	if [[ $1 == xfs ]]; then
		mkfs.xfs -q -m reflink=1 "$LOOP"
		mount -t xfs "$LOOP" "$directory"
	else
		mkfs.ext4 -q -b 4096 -E lazy_journal_init=1 "$LOOP"
		# The tests count what is written to the device, so nothing may write unasked.
		mount -t ext4 -o noinit_itable "$LOOP" "$directory"
	fi
	defer wait_for 10 umount "$directory"
	export "SRPT_${1^^}=$directory"
}
