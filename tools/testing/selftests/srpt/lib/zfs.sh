# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# Real OpenZFS, for the tests of the group zfs. Source this after lib.sh.
# No udev runs, so a test calls zvol_links wherever udev would act.

# Otherwise an import waits for udev to announce each device.
export ZPOOL_IMPORT_UDEV_TIMEOUT_MS=0

# load_zfs [PARAMETER=VALUE...]
load_zfs() {
	modprobe zfs "$@"
	defer rmmod zfs spl
	defer rm -rf /dev/zvol
}

# zfs_pool NAME DEVICE...: each of 64 MiB or more. Its datasets are mounted under
# $TMP/NAME. The cleanup removes every backstore, since one would keep the pool busy.
zfs_pool() {
	zpool create -f -o cachefile=none -m "$TMP/$1" "$@"
	defer export_pool "$1"
	defer clear_target
}

# export_pool NAME: a zvol stays open for a moment after its backstore has gone.
export_pool() {
	[[ ! -d /proc/spl/kstat/zfs/$1 ]] || wait_for 10 zpool export "$1"
}

# import_pool NAME DEVICE
import_pool() {
	zpool import -f -o cachefile=none -d "$2" "$1"
}

# zvol POOL/NAME MIB [ZFS-CREATE-OPTION...]: a sparse one. Sets ZVOL to its link.
zvol() {
	zfs create -s -V "$2M" "${@:3}" "$1"
	find_zvol "$1"
}

# find_zvol POOL/NAME: sets ZVOL. ZFS makes and renames the devices in the background.
find_zvol() {
	ZVOL=/dev/zvol/$1
	wait_for 10 zvol_appeared
}

zvol_appeared() {
	zvol_links && [[ -b $ZVOL ]]
}

# Makes /dev/zvol anew, as ZFS's rule for udev would have it.
zvol_links() {
	local node name

	rm -rf /dev/zvol
	for node in /dev/zd*; do
		[[ -b $node ]] || continue
		name=/dev/zvol/$(/lib/udev/zvol_id "$node") || return
		mkdir -p "${name%/*}"
		ln -sr "$node" "$name"
	done
}
