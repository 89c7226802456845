# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The modes of a fileio backstore. Source this after lib.sh.

# fileio_backstore NAME PATH MIB synchronous|buffered|aio|buffered,aio: like backstore, for
# a file or a device that exists.
fileio_backstore() {
	local control=$2,fd_dev_size=$(($3 << 20))

	[[ $4 != *buffered* ]] || control+=,fd_buffered_io=1
	[[ $4 != *aio* ]] || control+=,fd_async_io=1
	backstore file_device "$1" "$control"
	# shellcheck disable=SC2034 # tests read it
	BACKING=$2
}
