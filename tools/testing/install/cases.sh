# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The install tests. Each starts from a clean system and stops at its first
# failing command.

# shellcheck disable=SC2034 # read by run
CASES=(dkms_bookworm dkms_trixie packages from_source)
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

	inside "apt-get -q install jq linux-image-amd64 linux-headers-amd64"
	older=$(basename "$ROOT"/lib/modules/6.1.*)
	expect_ours "$older"

	inside "apt-get -q purge srpt-ng-dkms srptctl"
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
