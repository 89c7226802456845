# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Build Debian's OpenZFS for the selected kernel, once.

# make_zfs DIRECTORY
make_zfs() {
	local log=$CACHE/zfs.log

	say "building OpenZFS for $RELEASE (about 9 CPU-minutes, once)"
	cp -a "$GUEST_ROOT"/usr/src/zfs-[0-9]* "$1/tree"
	in_root "$BUILD_ROOT" --bind "$1" /src --chdir /src/tree nice sh -ec "
		./configure --with-config=kernel --disable-dependency-tracking \
			--with-linux=${KDIR%-*}-common --with-linux-obj=$KDIR
		make -j$(nproc) CONFIG_DEBUG_INFO= CONFIG_DEBUG_INFO_BTF_MODULES=
		strip -g module/*.ko
		mv module/*.ko .." </dev/null >"$log" 2>&1 ||
		die "OpenZFS does not build:"$'\n'"$(tail "$log")"
	rm -r "$1/tree"
}

# Sets ZFS_MODULES, the directory whose modules the guest gets.
prepare_zfs() {
	[[ $KERNEL == 6.12 ]] || die "the lab has ZFS only for Linux 6.12"
	ZFS_MODULES=$CACHE/zfs/$KERNEL_ID
	cached "$ZFS_MODULES" make_zfs
}
