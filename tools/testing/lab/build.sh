# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Build a copy of the checkout for the selected kernel, and make the guest's
# disks. A part is the module, srptctl, or a directory of tools/testing that has
# a Kbuild file (a test module) or a Makefile with a "guest" target (programs).

# in_build ROOT COMMAND...: the copy is /src there.
in_build() {
	in_root "$1" --bind "$BUILD_DIR" /src "${KDIR_BIND[@]}" --chdir /src "${@:2}"
}

# Comparing contents keeps the build incremental when the source tree changes.
copy_source() {
	rsync -rlpc --delete-after --exclude=/.git --filter=':- .gitignore' \
		"$1/" "$BUILD_DIR" || (($? == 24))
}

# Prints "NAME KIND DIRECTORY" for each part that LEAVE_OUT does not name.
list_parts() (
	local dir

	cd "$BUILD_DIR" || exit
	{
		[[ ! -f Kbuild ]] || echo "module kbuild ."
		[[ ! -f tools/srptctl/Makefile ]] || echo "srptctl all tools/srptctl"
		for dir in tools/testing/*; do
			[[ ! -f $dir/Kbuild ]] || echo "${dir##*/} kbuild $dir"
			! grep -qs '^guest:' "$dir/Makefile" || echo "${dir##*/} guest $dir"
		done
	} | awk -v out=" ${LEAVE_OUT[*]} " '!index(out, " " $1 " ")'
)

build_part() {
	local name=$1 kind=$2 dir=$3 make=(make -s -k -j"$(nproc)")

	if [[ $kind == kbuild ]]; then
		dir=/src/$dir
		[[ $name == module ]] || make+=(KCSAN_SANITIZE=n)
		# Debug information makes a module slow to build and to load, and only the report
		# of races reads it. BTF needs a vmlinux, which header packages lack.
		[[ $KERNEL == kcsan ]] || make+=(CONFIG_DEBUG_INFO=)
		in_build "$BUILD_ROOT" nice "${make[@]}" -C "$KDIR" M="${dir%/.}" \
			CONFIG_DEBUG_INFO_BTF_MODULES= "${KBUILD_ARGS[@]}" modules
	elif [[ $kind == all ]]; then
		in_build "$GUEST_ROOT" nice "${make[@]}" -C "$dir"
	else
		in_build "$GUEST_ROOT" nice "${make[@]}" -C "$dir" "$kind"
	fi </dev/null >&2 || die "$name does not build for $RELEASE (-x $name leaves it out)"
}

# build SOURCE: holds BUILD_LOCK, so that the result stays put until it is packed.
build() {
	local name kind dir

	BUILD_DIR=$CACHE/build/$KERNEL_ID-$(digest "$1")${STRICT:+-strict}
	mkdir -p "$BUILD_DIR"
	exec {BUILD_LOCK}>"$BUILD_DIR.lock"
	flock "$BUILD_LOCK"
	copy_source "$1"
	# The date keeps it from being removed with the builds that nobody uses.
	touch "$BUILD_DIR"
	while read -r name kind dir; do
		build_part "$name" "$kind" "$dir"
	done < <(list_parts)
}

# The modules go where DKMS puts them, so modprobe prefers them to the kernel's.
stage_parts() {
	local stage=$1 name kind dir found updates=$1/.lab/lib/modules/$RELEASE/updates

	mkdir "$updates" "$stage/.lab/bin"
	[[ -z $ZFS_MODULES ]] || cp "$ZFS_MODULES"/*.ko "$updates"
	while read -r name kind dir; do
		[[ $name != module ]] || dir=drivers
		if [[ $kind == kbuild ]]; then
			find "$BUILD_DIR/$dir" -name '*.ko' -exec cp -t "$updates" {} +
			continue
		fi
		for found in "$stage/$dir"/*; do
			[[ ! -f $found || ! -x $found ]] ||
				ln -sf "/srpt/${found#"$stage"/}" "$stage/.lab/bin"
		done
	done < <(list_parts)
}

# pack IMAGE: the source, what was built and the kernel's modules; /srpt in the guest.
pack() {
	local stage=$1.stage

	rsync -a --exclude='*.o' --exclude='*.ko' --exclude='.*.cmd' "$BUILD_DIR/" "$stage"
	mkdir "$stage/.lab"
	cp -al "$BOOT_DIR/lib" "$stage/.lab"
	rm "$stage/.lab/lib/modules/$RELEASE"/modules.{dep,alias,symbols,softdep,devname}*
	stage_parts "$stage"
	exec {BUILD_LOCK}>&-
	in_root "$GUEST_ROOT" --bind "$stage" /src depmod -b /src/.lab "$RELEASE"
	# The programs run with -B, so each start would compile its modules again. One that
	# does not compile is left for its test to report.
	in_root "$GUEST_ROOT" --bind "$stage" /src --chdir /src python3 -m compileall -qq -d /srpt/tools \
		-x '/test_|/bench/|/cluster/' tools || true
	make_image /src "$1" 512M --ro-bind "$stage" /src
	rm -rf "$stage"
}

# make_image DIRECTORY IMAGE SIZE BWRAP-OPTION...
make_image() {
	truncate -s "$3" "$2"
	in_root "$GUEST_ROOT" --bind "${2%/*}" /out "${@:4}" \
		mkfs.ext4 -q -O ^has_journal -d "$1" "/out/${2##*/}"
}

# Kernels and headers are left out; pack supplies the modules.
make_root_image() {
	make_image /src "$1/root.img" 4G --ro-bind "$GUEST_ROOT" /src \
		--tmpfs /src/boot --tmpfs /src/usr/src --tmpfs /src/usr/lib/modules
}
