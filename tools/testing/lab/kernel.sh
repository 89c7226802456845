# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # build.sh and qemu.sh read the variables
#
# Make a kernel ready to boot and to build against.

# Debian's kernels resolve to whatever release the meta-package brought.
debian_kernel() {
	BUILD_ROOT=$(root_dir "$1")
	RELEASE=$(cd "$BUILD_ROOT/boot" && compgen -G "vmlinuz-$2*")
	RELEASE=${RELEASE#vmlinuz-}
	KERNEL_IMAGE=$BUILD_ROOT/boot/vmlinuz-$RELEASE
	KERNEL_MODULES=$BUILD_ROOT/usr/lib/modules/$RELEASE
	KDIR=/usr/src/linux-headers-$RELEASE
	KDIR_BIND=()
}

# built_kernel debug|kcsan
built_kernel() {
	KERNEL_TREE=$("$LAB/debug-kernel" "$1")
	BUILD_ROOT=$GUEST_ROOT
	RELEASE=$(<"$KERNEL_TREE/include/config/kernel.release")
	KERNEL_IMAGE=$KERNEL_TREE/arch/x86/boot/bzImage
	KERNEL_MODULES=$KERNEL_TREE/lib/modules/$RELEASE
	KDIR=/kdir
	KDIR_BIND=(--ro-bind "$KERNEL_TREE" /kdir)
}

# Unpacked here because decompression is slow under emulation.
copy_modules() {
	local dir=$1/lib/modules/$RELEASE path

	mkdir -p "$dir"
	cp "$KERNEL_MODULES"/modules.{builtin,builtin.modinfo,order} "$dir"
	sed 's/:/ :/' "$KERNEL_MODULES/modules.dep" |
		awk 'NR == FNR { if (!/^#/) wanted[$0]; next }
		     { for (w in wanted) if ($1 ~ w) for (i = 1; i <= NF; i++) print $i }' \
			"$LAB/modules" - | grep -vx : | sort -u |
		while read -r path; do
			install -D -m 644 "$KERNEL_MODULES/$path" "$dir/$path"
		done
	in_root "$GUEST_ROOT" --bind "$1" /out sh -ec \
		"find /out -name '*.ko.xz' -exec unxz {} + && depmod -b /out $RELEASE"
}

make_initramfs() {
	local dir=$1/initramfs path

	mkdir -p "$dir"/{dev,root}
	cp "$GUEST_ROOT/usr/bin/busybox" "$dir"
	cp "$LAB/guest/initramfs-init" "$dir/init"
	in_root "$GUEST_ROOT" --ro-bind "$1" /out \
		modprobe -d /out -S "$RELEASE" -aqD virtio_pci virtio_blk ext4 |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r path; do
			cp "$1/${path#/out/}" "$dir"
			echo "${path##*/}"
		done >"$dir/modules"
	in_root "$GUEST_ROOT" --ro-bind "$dir" /out --chdir /out \
		sh -c 'find . | cpio --quiet -o -H newc' >"$1/initrd"
	rm -r "$dir"
}

prepare_kernel() {
	copy_modules "$1"
	make_initramfs "$1"
}

# select_kernel 6.12|6.1|newest|debug|kcsan
select_kernel() {
	GUEST_ROOT=$(root_dir bookworm)
	case $1 in
	6.1 | 6.12) debian_kernel bookworm "$1." ;;
	newest) debian_kernel trixie '' ;;
	debug) built_kernel debug ;;
	kcsan) kcsan_kernel ;;
	*) die "no kernel '$1': choose 6.12, 6.1, newest, debug or kcsan" ;;
	esac
	KERNEL_ID=$1-$(digest "$KERNEL_IMAGE")
	BOOT_DIR=$CACHE/boot/$KERNEL_ID-$(digest "$(cat "$LAB"/{modules,guest/initramfs-init})")
	cached "$BOOT_DIR" prepare_kernel
}
