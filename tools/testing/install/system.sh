# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Clean Debian systems with apt, systemd, DKMS and one kernel. They are used
# in a chroot, where compiling is fast, and then booted.

declare -rA KERNEL_PACKAGES=(
	[bookworm]="linux-image-6.12-amd64 linux-headers-6.12-amd64"
	[trixie]="linux-image-amd64/trixie-backports linux-headers-amd64/trixie-backports"
)
readonly BASE_PACKAGES="dkms systemd-sysv udev dbus iproute2 initramfs-tools zstd openssl"
readonly SYSTEM_PATH=/usr/lib/ccache:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin

# Most drivers are left out only to keep depmod and the initramfs quick.
bootstrap_options() {
	local path

	echo "--include=$BASE_PACKAGES ${KERNEL_PACKAGES[$1]}"
	echo '--aptopt=APT::Get::Assume-Yes "true"; APT::Install-Recommends "false"'
	echo --dpkgopt=force-unsafe-io
	for path in '/usr/share/locale/*' '*/modules/*/kernel/'{sound,drivers,fs,net}'/*'; do
		echo "--dpkgopt=path-exclude=$path"
	done
	for path in drivers/{block,infiniband,scsi/s,target,virtio,net/dummy} \
		fs/{configfs,ext4,jbd2,mbcache} net/ipv; do
		echo "--dpkgopt=path-include=*/modules/*/kernel/$path*"
	done
}

bootstrap_system() {
	local suite=$1 dir=$2 options

	say "installing a clean Debian $suite in $CACHE (a few minutes, once)"
	mapfile -t options < <(bootstrap_options "$suite")
	apt_sources "$suite" |
		mmdebstrap --variant=apt "${options[@]}" "$suite" "$dir/root.tar" - 2>"$dir/log" ||
		die "mmdebstrap failed:"$'\n'"$(tail "$dir/log")"
}

# system_archive SUITE: print the path of its tar file, building it if need be.
system_archive() {
	local dir

	dir=$CACHE/systems/$1-$(digest "$(bootstrap_options "$1")")
	cached "$dir" bootstrap_system "$1"
	echo "$dir/root.tar"
}

# new_system SUITE: unpack a fresh one as $ROOT, the system that all below use.
new_system() {
	ROOT=$WORK/root
	rm -rf "$ROOT" "$WORK/disk"
	mkdir "$ROOT"
	tar -xf "$(system_archive "$1")" -C "$ROOT" --numeric-owner --exclude='./dev/*'
	cp /etc/resolv.conf /etc/hosts "$ROOT/etc"
	install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$ROOT/usr/sbin/policy-rc.d"
}

# Emulated compiling takes a quarter of an hour, so a guest that installs the
# driver reuses what the chroot compiled from the same source.
cache_compiles() {
	inside "apt-get -q update && apt-get -q install ccache"
	echo "DPkg::Path \"$SYSTEM_PATH\";" >"$ROOT/etc/apt/apt.conf.d/ccache"
	printf '%s\n' 'cache_dir = /var/cache/ccache' 'hash_dir = false' \
		'sloppiness = include_file_mtime,include_file_ctime,file_stat_matches,file_stat_matches_ctime' \
		>"$ROOT/etc/ccache.conf"
}

# inside SCRIPT: run shell commands in the chroot. Its mounts end with it.
inside() {
	local -

	set +x
	# shellcheck disable=SC2016 # expanded by the inner shell
	DEBIAN_FRONTEND=noninteractive LC_ALL=C HOME=/root TMPDIR=/tmp \
		PATH=$SYSTEM_PATH MAKEFLAGS='' \
		unshare --mount --pid --fork --kill-child sh -ec '
			mount --rbind /dev "$1/dev"
			mount -t proc proc "$1/proc"
			exec chroot "$1" bash -eo pipefail -c "$2"' - "$ROOT" "$1" </dev/null
}

# The release of the system's newest kernel.
newest_kernel() {
	find "$ROOT/lib/modules" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V | tail -n 1
}

# boot STEP: boot the system under systemd and run that step of guest/steps. The
# first boot makes a disk from the chroot; later ones find it as it was left.
boot() {
	local release console=$WORK/console

	release=$(newest_kernel)
	[[ -e $WORK/disk ]] || mke2fs -q -t ext4 -d "$ROOT" "$WORK/disk" 3G
	"$LAB/with-slot" timeout 900 "$LAB/qemu" -accel "$(accelerator)" -cpu Nehalem \
		-machine q35 -m 1024 -nodefaults -nic none \
		-display none -no-reboot -serial "file:$console" \
		-drive "file=$WORK/disk,format=raw,if=virtio,cache=unsafe" \
		-kernel "$ROOT/boot/vmlinuz-$release" -initrd "$ROOT/boot/initrd.img-$release" \
		-append "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off \
			no_timer_check cryptomgr.notests systemd.mask=getty.target \
			systemd.setenv=PATH=$SYSTEM_PATH systemd.setenv=STEP=$1" </dev/null || true
	cat "$console"
	grep -q "^step $1 passed" "$console"
}
