# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The install tests. Each starts from a clean system and stops at its first
# failing command.

# shellcheck disable=SC2034 # read by run
CASES=(dkms_bookworm dkms_trixie packages from_source header_names rpm)
VERSION=$(<"$TOP/VERSION")

clone() {
	git clone -q "file://$WORK/origin" "$ROOT/root/srpt-ng"
}

# follow NAME: run that block of the install page, in the clone.
follow() {
	local commands

	commands=$(manual_commands install "$1")
	inside "cd /root/srpt-ng; $commands"
}

# expect_ours RELEASE: modprobe would load our version, which built cleanly.
expect_ours() {
	local logs=("$ROOT/var/lib/dkms/srpt-ng/$VERSION/$1"/*/log/make.log)

	[[ $(inside "modinfo -k $1 -F version ib_srpt") == "$VERSION" ]]
	[[ -s ${logs[0]} && -z $(grep -iw warning "${logs[0]}") ]]
	inside "depmod -n -e -E /lib/modules/$1/build/Module.symvers $1 2>&1 >/dev/null" >"$WORK/depmod"
	[[ -z $(grep ib_srpt "$WORK/depmod") ]]
}

# expect_stock RELEASE
expect_stock() {
	[[ $(inside "modinfo -k $1 -n ib_srpt") == */kernel/drivers/infiniband/* ]]
}

# What both full ways of installing promise.
expect_complete() {
	expect_ours "$(newest_kernel)"
	[[ $(inside "srptctl --version") == *" $VERSION" ]]
	[[ -n $(find "$ROOT/usr" -path '*/man8/srptctl.8*') ]]
	[[ -d $ROOT/etc/rtslib-fb-target/pr && -d $ROOT/etc/rtslib-fb-target/alua ]]
	[[ $(find "$ROOT/lib/modules/$(newest_kernel)/updates" -type f -printf %f) =~ ^ib_srpt\.ko(\.xz)?$ ]]
}

expect_gone() {
	expect_stock "$(newest_kernel)"
	[[ -z $(find "$ROOT"/{usr,etc,var/lib/dkms} \( -name '*srpt-ng*' -o -name 'srptctl*' \)) ]]
}

plain_dkms() {
	local release

	new_system "$1"
	release=$(newest_kernel)
	expect_stock "$release"
	clone
	inside "dkms install /root/srpt-ng -k $release 2>&1" | tee "$WORK/output"
	# Bookworm's DKMS prints the readelf line for any module, about the headers.
	[[ -z $(grep -iwE 'warning|deprecated' "$WORK/output" | grep -v "^readelf: .*'.comment'") ]]
	expect_ours "$release"
}

# vendor_module NAME FOLDER: an empty module, as a vendor OFED installs it.
vendor_module() {
	local modules

	modules=/lib/modules/$(newest_kernel)
	mkdir -p "$ROOT/etc/depmod.d"
	printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' \
		'MODULE_VERSION("4.0.0");' >"$ROOT/root/$1.c"
	inside "cd \$(mktemp -d)
		mv /root/$1.c .
		echo 'obj-m := $1.o' >Kbuild
		make -s -C $modules/build M=\$PWD
		install -D $1.ko $modules/$2/$1.ko
		echo 'override $1 * $2' >/etc/depmod.d/zz01-mlnx-ofa_kernel-$1.conf
		depmod ${modules##*/}"
}

# Copy the guest's side in, with the commands that it takes from the manual.
prepare_guest() {
	local dir=$ROOT/usr/local/lib/install-test block

	rm "$ROOT/usr/sbin/policy-rc.d"
	install -D -t "$dir" "$HERE/guest/steps" "$TOP/VERSION"
	for block in install/{install-packages,remove-packages,dkms-install} \
		targetcli/{export,roce-listen} migration/{switch,back-config,back-roce}; do
		manual_commands "${block%/*}" "${block#*/}" >"$dir/${block#*/}"
	done
	cp "$HERE"/guest/*.service "$ROOT/etc/systemd/system"
	inside "systemctl enable install-test-card.service install-test.service"
}

case_dkms_bookworm() {
	local release

	plain_dkms bookworm
	release=$(newest_kernel)

	inside "dkms remove srpt-ng/$VERSION -k $release"
	expect_stock "$release"
	vendor_module ib_core updates/vendor
	inside "! dkms install /root/srpt-ng -k $release"
	grep 'belongs to a vendor OFED' "$ROOT/var/lib/dkms/srpt-ng/$VERSION/build/make.log"
}

case_dkms_trixie() {
	plain_dkms trixie
}

build_packages() {
	new_system bookworm
	clone
	follow build-packages
	mv "$ROOT/root/srpt-ng/build" "$WORK/build"
	lintian --fail-on error "$WORK"/build/deb/*.changes
	[[ $(dpkg-deb -f "$WORK"/build/deb/srpt-ng-dkms_*.deb Version) == "$VERSION" ]]
	[[ $(dpkg-deb -f "$WORK"/build/deb/srptctl_*.deb Version) == "$VERSION" ]]
}

# pretend_to_run RELEASE: a kernel that has modules, and no headers.
pretend_to_run() {
	mkdir -p "$ROOT/lib/modules/$1/kernel"
	install -m 755 /dev/stdin "$ROOT/usr/local/bin/uname" <<-END
		#!/bin/sh
		[ "\$1" = -r ] && echo $1 || exec /bin/uname "\$@"
	END
}

warns_of_headers() {
	pretend_to_run 6.8.12-4-pve
	inside "env DPKG_MAINTSCRIPT_PACKAGE=srpt-ng-dkms \
		/var/lib/dpkg/info/srpt-ng-dkms.postinst configure 2>&1" >"$WORK/output"
	grep 'run: apt install proxmox-headers-6.8.12-4-pve' "$WORK/output"
	rm -r "$ROOT"/{usr/local/bin/uname,lib/modules/6.8.12-4-pve}
}

# expect_headers RELEASE COMMAND: an installation from source stops, and names this.
expect_headers() {
	pretend_to_run "$1"
	inside "cd /root/srpt-ng; ! make dkms-install 2>&1" >"$WORK/output"
	grep -x "srpt-ng: run: $2" "$WORK/output"
}

# Only Debian is real here. The others are a kernel's name, and a package's or a file's.
case_header_names() {
	local release

	new_system bookworm
	clone
	release=$(newest_kernel)
	pretend_to_run "$release"
	follow headers
	mv "$ROOT/lib/modules/$release/build" "$WORK"
	expect_headers "$release" "apt install linux-headers-$release linux-headers-6.12-amd64"
	expect_headers 6.8.12-4-pve 'apt install proxmox-headers-6.8.12-4-pve proxmox-default-headers'
	sed -i 's/^Package: linux-image-6.12-amd64$/Package: linux-image-generic-hwe-24.04/' \
		"$ROOT/var/lib/dpkg/status"
	expect_headers 6.8.0-45-generic \
		'apt install linux-headers-6.8.0-45-generic linux-headers-generic-hwe-24.04'
	rm "$ROOT/etc/debian_version" "$WORK/build"
	expect_headers 6.12.0-55.el10.x86_64 'dnf install kernel-devel-6.12.0-55.el10.x86_64 kernel-devel'
}

case_rpm() {
	local path

	new_system bookworm
	clone
	inside "apt-get -q update; apt-get -q install rpm pkgconf libibmad-dev libibumad-dev \
		libjson-c-dev libkmod-dev libncurses-dev
		cd /root/srpt-ng; make rpm; rpm -qlp build/rpm/*.rpm" >"$WORK/files"
	for path in /usr/{sbin/srptctl,lib/ocf/resource.d/srpt-ng/gateway} /etc/target/pr \
		/usr/lib/systemd/system/target.service.d/srptctl.conf \
		"/usr/src/srpt-ng-$VERSION/dkms.conf"; do
		grep -x "$path" "$WORK/files"
	done
	[[ $(<"$WORK/files") != *rtslib-fb* ]]
}

case_packages() {
	local older

	build_packages
	new_system bookworm
	cache_compiles
	mkdir "$ROOT/root/srpt-ng"
	mv "$WORK/build" "$ROOT/root/srpt-ng"
	# As on a real system, so that targetcli and rdma-core come with ours.
	echo 'APT::Install-Recommends "true";' >"$ROOT/etc/apt/apt.conf.d/zz-recommends"
	follow install-packages
	rm "$ROOT/etc/apt/apt.conf.d/zz-recommends"
	expect_complete
	inside "apt-get -q install /root/srpt-ng/build/deb/srpt-ng-pacemaker_*.deb"
	inside "/usr/lib/ocf/resource.d/srpt-ng/gateway meta-data" | grep '<resource-agent'
	warns_of_headers

	inside "apt-get -q install jq linux-image-amd64 linux-headers-amd64"
	older=$(basename "$ROOT"/lib/modules/6.1.*)
	expect_ours "$older"

	inside "apt-get -q purge srpt-ng-dkms srptctl srpt-ng-pacemaker"
	expect_gone
	expect_stock "$older"

	inside "apt-get -q purge linux-image-$older 'linux-headers-6.1.*'"
	prepare_guest
	boot install_packages
	boot go_back
	boot stock
}

case_from_source() {
	new_system bookworm
	cache_compiles
	clone
	follow build-tools
	vendor_module ib_srpt updates/dkms
	vendor_module ib_srpt extra/mlnx-ofa_kernel
	follow dkms-install
	expect_complete

	touch "$ROOT/etc/rtslib-fb-target/pr/aptpl_saved"
	follow dkms-uninstall
	# Fails if the saved reservation went too.
	rm "$ROOT/etc/rtslib-fb-target/pr/aptpl_saved"
	rm "$ROOT"/lib/modules/*/extra/mlnx-ofa_kernel/ib_srpt.ko
	inside "depmod $(newest_kernel)"
	expect_gone

	rm -r "$ROOT/root/srpt-ng"
	clone
	prepare_guest
	boot replace_stock
	boot serves
}
