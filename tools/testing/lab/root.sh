# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Debian roots. Kernels, headers and compilers are installed there, never on
# the host. The bookworm root is also the user space of every guest.

# root_packages NAME: one that is written unpack:PACKAGE is not installed, so it brings
# no dependencies and runs no scripts.
root_packages() {
	sed 's/#.*//' "$LAB/packages/$1" | xargs
}

# bootstrap NAME SUITE DIRECTORY
bootstrap() {
	local name=$1 suite=$2 dir=$3 log=$CACHE/bootstrap-$1.log exclude package options=()

	need_packages mmdebstrap uidmap debian-archive-keyring
	say "installing Debian $suite in $CACHE (a few minutes, once)"
	for exclude in '/etc/kernel/postinst.d/*' '/usr/share/doc/*' '/usr/share/locale/*' \
		'/usr/share/man/*' '*/kernel/sound/*' '*/kernel/drivers/gpu/*' \
		'*/kernel/drivers/media/*' '*/kernel/drivers/net/wireless/*' '*/botocore/data/*'; do
		options+=("--dpkgopt=path-exclude=$exclude")
	done
	for package in $(root_packages "$name"); do
		if [[ $package == unpack:* ]]; then
			options+=("--customize-hook=cd \"\$1/tmp\" &&
				APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get download ${package#*:} &&
				dpkg-deb -x ./*.deb .. && rm ./*.deb")
		else
			options+=("--include=$package")
		fi
	done
	# Through tar, so that the files belong to the caller, who may not be root.
	apt_sources "$suite" |
		mmdebstrap --variant=essential --format=tar "${options[@]}" "$suite" - - 2>"$log" |
		tar -x -C "$dir" --no-same-owner --exclude='./dev/*' ||
		die "mmdebstrap failed:"$'\n'"$(tail "$log")"
	mkdir -p "$dir"/{src,out,kdir,usr/lib/modules}
}

# root_dir NAME [SUITE]: print the directory of the root that has the packages of
# packages/NAME, building it if need be. The suite is NAME by default.
root_dir() {
	local dir

	dir=$CACHE/roots/$1-$(digest "$(root_packages "$1")")
	cached "$dir" bootstrap "$1" "${2:-$1}"
	echo "$dir"
}

# in_root ROOT [BWRAP-OPTION...] COMMAND...: run as root of a user namespace.
in_root() {
	local root=$1

	shift
	bwrap --unshare-user --uid 0 --gid 0 --die-with-parent --ro-bind "$root" / \
		--proc /proc --dev /dev --tmpfs /tmp \
		--clearenv --setenv PATH /usr/sbin:/usr/bin "$@"
}
