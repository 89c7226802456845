# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The module's counters for each host and LUN, and a disk whose speed can be set.

. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/admin.sh"

# lun_field LUN KEY: the key's value for each path.
lun_field() {
	sed -nE "/ lun=$1 /s/^(.* )?$2=([^ ]*).*/\2/p" "$STATUS/luns"
}

# lun_has LUN KEY REGEX
lun_has() {
	[[ $(lun_field "$1" "$2") =~ ^($3)$ ]]
}

# delayed_disk NAME [MILLISECONDS]: sets BACKSTORE and BACKING.
delayed_disk() {
	modprobe dm-delay
	loop_device "$TMP/$1.img" 16
	dmsetup create "$1" --noudevsync --table "0 32768 delay $LOOP 0 ${2:-0}"
	defer dmsetup remove --retry --noudevsync "$1"
	backstore device "$1" "$(dm_node "$1")"
	put "$BACKSTORE/udev_path" "$BACKING"
	defer end_exports
	defer unstall "$1"
}

# set_delay NAME MILLISECONDS
set_delay() {
	dmsetup reload "$1" --table "$(dmsetup table "$1" | cut -d ' ' -f 1-5) $2"
	unstall "$1"
}

stall() {
	dmsetup suspend --nolockfs --noudevsync "$1"
}

unstall() {
	dmsetup resume --nolockfs --noudevsync "$1"
}

# read_block DISK NUMBER [KIB]
read_block() {
	dd if="$1" of=/dev/null bs="${3:-4}K" skip="$2" count=1 iflag=direct status=none
}
