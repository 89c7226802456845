# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# The target's side: the module, and exports made through configfs.

readonly LIO=/sys/kernel/config/target
readonly SRPT=$LIO/srpt
readonly PARAMETERS=/sys/module/ib_srpt/parameters
readonly STATUS=/sys/kernel/debug/ib_srpt

# SRPT_STOCK=1 runs a test against the kernel's own driver, as a control.
is_stock() {
	[[ ${SRPT_STOCK:-} ]]
}

# load_target [PARAMETER=VALUE...]: also proves which driver it was that loaded.
load_target() {
	[[ ! -d /sys/module/ib_srpt ]] || (($# == 0)) || fail "ib_srpt is loaded already"
	[[ -d $SRPT ]] || {
		modprobe ib_srpt "$@"
		mkdir "$SRPT"
	}
	if is_stock; then
		[[ ! -e /sys/module/ib_srpt/version ]] || fail "this ib_srpt is not the kernel's"
	else
		assert_match "$(<"$SRPT/version")" '^srpt-ng' "the loaded driver's version"
	fi
}

# remove_all rm|rmdir PATH...: ignores patterns that matched nothing.
remove_all() {
	local path found=()

	for path in "${@:2}"; do
		if [[ $1 == rm ]]; then
			[[ ! -L $path ]] || found+=("$path")
		else
			[[ ! -d $path ]] || found+=("$path")
		fi
	done
	((${#found[@]} == 0)) || "$1" "${found[@]}"
}

remove_acl() {
	remove_all rm "$1"/lun_*/*
	remove_all rmdir "$1"/lun_* "$1"
}

remove_tpg() {
	local acl

	for acl in "$1"/acls/*; do
		remove_acl "$acl"
	done
	remove_all rm "$1"/lun/lun_*/*
	remove_all rmdir "$1"/lun/lun_* "$1"
}

# Removes every SRP target and every backstore.
clear_target() {
	local path

	for path in "$SRPT"/*/*/acls; do
		[[ ! -d $path ]] || remove_tpg "${path%/acls}"
	done
	for path in "$SRPT"/*/fabric_statistics "$LIO"/core/*_[0-9]*/*/enable \
		"$LIO"/core/*/hba_info; do
		remove_all rmdir "${path%/*}"
	done
}

unload_target() {
	clear_target
	remove_all rmdir "$SRPT"
	[[ ! -d /sys/module/ib_srpt ]] || rmmod ib_srpt
}

# backstore KIND NAME [MIB]: ramdisk, nullio, fileio, or block (a loop device).
# backstore device|file_device NAME PATH: an existing block device, by iblock or fileio.
# Sets BACKSTORE to its directory and BACKING to the file or device behind it.
backstore() {
	local name=$2 mib=${3:-16} hba control

	BACKING=$TMP/$name.img
	case $1 in
	ramdisk) hba=rd_mcp_0 control=rd_pages=$((mib * 256)) ;;
	nullio) hba=rd_mcp_0 control=rd_pages=$((mib * 256)),rd_nullio=1 ;;
	fileio)
		truncate -s "${mib}M" "$BACKING"
		hba=fileio_0 control=fd_dev_name=$BACKING,fd_dev_size=$((mib << 20))
		;;
	block)
		loop_device "$BACKING" "$mib"
		hba=iblock_0 control=udev_path=$LOOP
		;;
	device) BACKING=$3 hba=iblock_0 control=udev_path=$3 ;;
	file_device) BACKING=$3 hba=fileio_0 control=fd_dev_name=$3 ;;
	*) fail "no backstore of kind $1" ;;
	esac
	BACKSTORE=$LIO/core/$hba/$name
	mkdir -p "$BACKSTORE"
	echo "$control" >"$BACKSTORE/control"
	echo 1 >"$BACKSTORE/enable"
	echo "$(</proc/sys/kernel/random/uuid)" >"$BACKSTORE/wwn/vpd_unit_serial"
}

# loop_device FILE MIB: sets LOOP. A busy device detaches when its user leaves.
loop_device() {
	[[ -e /dev/loop-control ]] || modprobe loop
	truncate -s "$2M" "$1"
	LOOP=$(losetup -f --show "$1")
	defer losetup -d "$LOOP"
}

# dm_node NAME: prints a device-mapper disk's node, which needs no udev.
dm_node() {
	echo "/dev/$(dmsetup info "$1" -c --noheadings -o blkdevname)"
}

# add_tpg [TARGET [NAME]]: sets TPG. It starts disabled.
add_tpg() {
	TPG=$SRPT/${1:-$TARGET}/${2:-tpgt_1}
	mkdir -p "$TPG"
	# For a test that runs all its cases on a shared receive queue.
	[[ ! ${USE_SRQ:-} ]] || echo 1 >"$TPG/attrib/use_srq"
}

# add_lun NUMBER [BACKSTORE]: in TPG, and mapped in each ACL that it has.
add_lun() {
	local acl

	mkdir "$TPG/lun/lun_$1"
	ln -s "${2:-$BACKSTORE}" "$TPG/lun/lun_$1/backstore"
	for acl in "$TPG"/acls/*; do
		[[ ! -d $acl ]] || map_lun "$acl" "$1"
	done
}

# map_lun ACL TPG-LUN [MAPPED-LUN]
map_lun() {
	mkdir "$1/lun_${3:-$2}"
	ln -s "${1%/acls/*}/lun/lun_$2" "$1/lun_${3:-$2}/lun"
}

# add_acl [NAME]: in TPG, with each of its LUNs mapped. Sets ACL.
add_acl() {
	local lun

	ACL=$TPG/acls/${1:-$INITIATOR}
	mkdir "$ACL"
	for lun in "$TPG"/lun/lun_*; do
		[[ ! -d $lun ]] || map_lun "$ACL" "${lun##*_}"
	done
}

enable_tpg() {
	echo 1 >"${1:-$TPG}/enable"
}

disable_tpg() {
	echo 0 >"${1:-$TPG}/enable"
}

# listen [PORT]: start the RDMA CM listener.
listen() {
	local file=$SRPT/discovery_auth/rdma_cm_port port=${1:-$RDMA_CM_PORT}

	file_is "$file" "$port" || echo "$port" >"$file"
}

# export_lun [KIND [MIB]]: LUN 0 of TARGET, for INITIATOR, ready for a login.
export_lun() {
	load_target
	[[ $LOGIN_PATH != *dest=* ]] || listen
	backstore "${1:-ramdisk}" disk0 "${2:-16}"
	add_tpg
	add_lun 0
	add_acl
	enable_tpg
}

# run_targetcli COMMAND...: one argument a command, in one slow start of targetcli.
# It exits with 0 whatever becomes of commands on its input, so check the outcome.
run_targetcli() {
	start_dbus
	printf '%s\n' 'set global auto_save_on_exit=false' "$@" exit | targetcli
}

start_dbus() {
	[[ ! -S /run/dbus/system_bus_socket ]] || return 0
	mkdir -p /run/dbus
	# It outlives the test, so it must not keep the test's output open.
	dbus-daemon --system --fork {KTAP_FD}>&-
}

# status_field FILE KEY: the key's value in each record of a debugfs file.
status_field() {
	sed -nE "s/^(.* )?$2=([^ ]*).*/\2/p" "$STATUS/$1"
}

# rtslib picks its own directory, and LIO must agree before it has any device.
# Without this one, LIO fails every registration. Sets APTPL_DIR.
prepare_aptpl() {
	local root

	modprobe target_core_mod
	root=$(python3 -c 'import rtslib_fb; print(rtslib_fb.RTSRoot().dbroot)')
	mkdir -p "$root/pr"
	APTPL_DIR=$root/pr
}
