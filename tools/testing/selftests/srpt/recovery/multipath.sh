#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# multipathd over two target ports: verified I/O sees no error while paths fail
# and while their ALUA states change.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/faults.sh"

readonly OPTIMIZED=0 NON_OPTIMIZED=1 STANDBY=2 UNAVAILABLE=3 TRANSITIONING=15
readonly CONFIG=/etc/multipath/conf.d/srpt-selftest.conf
tpgs=() disks=()

# add_path N: on a port of its own, in an ALUA group of its own.
add_path() {
	local group=$BACKSTORE/alua/port$1

	rxe_use "$1"
	mkdir "$group"
	defer rmdir "$group"
	echo $(($1 + 1)) >"$group/tg_pt_gp_id"
	echo 1 >"$group/alua_access_type"
	add_tpg
	add_lun 0
	echo "port$1" >"$TPG/lun/lun_0/alua_tg_pt_gp"
	add_acl
	enable_tpg
	srp_login
	rport_set reconnect_delay 1
	rport_set fast_io_fail_tmo 0
	tpgs+=("$TPG") disks+=("$DISK")
}

# multipathd ignores a disk that udev has not seen. "udevadm test" records one
# without a daemon, which would probe the map again at every path failure.
introduce_to_udev() {
	local disk

	if [[ -S /run/udev/control ]]; then
		udevadm settle
		return
	fi
	defer rm -rf /run/udev/data /dev/disk
	for disk in "${disks[@]}"; do
		udevadm test "/sys/block/${disk##*/}" &>/dev/null
	done
}

stop_multipathd() {
	kill "$1"
	wait_for 20 test ! -d "/proc/$1"
	dmsetup remove --retry --noudevsync srpt-paths
}

start_multipathd() {
	mkdir -p "${CONFIG%/*}"
	cat >"$CONFIG" <<-END
		defaults {
			find_multipaths no
			polling_interval 1
			max_polling_interval 1
			missing_uev_wait_timeout 1
		}
		blacklist {
			devnode "!^(${disks[0]##*/}|${disks[1]##*/})$"
		}
		overrides {
			path_grouping_policy group_by_prio
			path_selector "round-robin 0"
			failback immediate
			no_path_retry queue
		}
		multipaths {
			multipath {
				wwid $(/lib/udev/scsi_id -g "$DISK")
				alias srpt-paths
			}
		}
	END
	defer rm "$CONFIG"
	multipathd -d -v0 >&2 &
	defer stop_multipathd $!
	wait_for 30 active_paths 2
	MULTIPATH=$(dm_node srpt-paths)
}

active_paths() {
	local status

	status=$(dmsetup status srpt-paths 2>/dev/null) || return
	[[ $status =~ ^[^:]*(:[0-9]+\ F[^:]*)*(:[0-9]+\ A[^:]*(:[0-9]+\ F[^:]*)*){$1}$ ]]
}

path_failures() {
	local round path

	start_load "$MULTIPATH"
	for ((round = 0; round < 20; round++)); do
		path=$((round % 2))
		load_advances "${disks[path]}"
		disable_tpg "${tpgs[path]}"
		wait_for 10 active_paths 1
		load_advances "${disks[1 - path]}"
		enable_tpg "${tpgs[path]}"
		wait_for 10 active_paths 2
	done
	stop_load
	assert "$(klog_count 'Failing path') >= 20"
}

# only_path N: the other is idle while this one works.
only_path() {
	local other=${disks[1 - $1]} before

	before=$(block_stat "$other" writes)
	load_advances "${disks[$1]}"
	(($(block_stat "$other" writes) == before))
}

# prefer N STATE: path N takes over, and the other goes to STATE.
prefer() {
	local mine=$BACKSTORE/alua/port$1/alua_access_state

	echo "$TRANSITIONING" >"$mine"
	echo "$2" >"$BACKSTORE/alua/port$((1 - $1))/alua_access_state"
	echo "$OPTIMIZED" >"$mine"
	wait_for 20 only_path "$1"
}

alua_changes() {
	start_load "$MULTIPATH"
	prefer 0 "$NON_OPTIMIZED"
	prefer 1 "$STANDBY"
	prefer 0 "$UNAVAILABLE"
	prefer 1 "$NON_OPTIMIZED"
	stop_load
}

modprobe -a dm-multipath dm-round-robin scsi_dh_alua
# The ALUA handler would swallow unit attentions that later tests expect.
defer wait_for 10 rmmod scsi_dh_alua
defer srp_logout
rxe_up 0
rxe_up 1
slow_device
load_target
listen
backstore device disk0 "$SLOW_DEVICE"
add_path 0
add_path 1
introduce_to_udev
start_multipathd
run_case "verified I/O continues through 20 path failures" path_failures
run_case "verified I/O follows ALUA state changes" alua_changes
