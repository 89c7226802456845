# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# Disks with a volatile cache; see tools/testing/volatile. Source this after lib.sh.

readonly VOLATILE=/sys/kernel/debug/volatile_disk

# load_volatile MIB FUA[,FUA...] [PARAMETER=VALUE...]: /dev/volatile0 and up, each with
# FUA (1) or without (0).
load_volatile() {
	modprobe volatile_disk "size_mb=$1" "fua=$2" "${@:3}"
	defer wait_for 10 rmmod volatile_disk
}

# restore_power DEVICE: its cache is lost, once its last user has let go.
restore_power() {
	wait_for 10 put "$VOLATILE/${1##*/}/power" 1
}
