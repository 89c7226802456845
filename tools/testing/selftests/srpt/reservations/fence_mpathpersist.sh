#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 400
#
# mpathpersist and multipathd, against a host with writes in flight on two paths.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/fencing.sh"

readonly CONFIG=/etc/multipath/conf.d/srpt-selftest.conf
readonly RULES=/run/udev/rules.d/99-srpt-selftest.rules
readonly REGISTRANTS_ONLY=--prout-type=5
paths=()

# The hosts share a kernel, where multipathd would make one map of all their paths.
# So a udev property that names the host stands in for the disk's WWID.
add_port() {
	local host

	rxe_up "$1"
	listen
	add_tpg
	add_lun 0
	enable_tpg
	for host in "${SHARERS[@]}"; do
		host_acl "$host"
		srp_login "initiator_ext=$host"
		paths+=("${DISK##*/}")
		echo "KERNEL==\"${DISK##*/}\", ENV{SRPT_HOST}=\"srpt-host$host\"" >>"$RULES"
	done
}

# multipathd ignores a disk that udev has not seen. "udevadm test" records one
# without a daemon.
introduce_to_udev() {
	local path

	[[ -S /run/udev/control ]] || defer rm -rf /run/udev/data /dev/disk
	for path in "${paths[@]}"; do
		udevadm test "/sys/block/$path" &>/dev/null
	done
}

configure_multipathd() {
	mkdir -p "${CONFIG%/*}"
	cat >"$CONFIG" <<-END
		defaults {
			find_multipaths no
			user_friendly_names no
			missing_uev_wait_timeout 1
			reservation_key file
		}
		blacklist {
			devnode "!^($(tr ' ' '|' <<<"${paths[*]}"))$"
		}
		overrides {
			uid_attribute SRPT_HOST
			path_grouping_policy multibus
			path_selector "round-robin 0"
			no_path_retry fail
		}
	END
	defer rm -f "$CONFIG" /etc/multipath/prkeys
}

stop_multipathd() {
	local host

	kill "$1"
	wait_for 20 test ! -d "/proc/$1"
	for host in "${SHARERS[@]}"; do
		dmsetup remove --retry --noudevsync "srpt-host$host"
	done
}

both_paths_work() {
	[[ $(dmsetup status "srpt-host$1" 2>/dev/null) =~ (:[0-9]+\ A\ .*){2} ]]
}

start_multipathd() {
	local host

	multipathd -d -v0 >&2 &
	defer stop_multipathd $!
	for host in "${SHARERS[@]}"; do
		wait_for 30 both_paths_work "$host"
		DISKS[host]=$(dm_node "srpt-host$host")
	done
}

# persist HOST OPTION...
persist() {
	local output

	output=$(mpathpersist --out "${@:2}" "${DISKS[$1]}" 2>&1) ||
		fail "mpathpersist ${*:2} failed: $output"
}

unfence() {
	persist "$1" --register --param-sark="$(key "$1")"
	assert_eq "$(mpathpersist --in --read-keys "${DISKS[$1]}" | grep -c "0x$(key "$1")")" 2 \
		"the number of registered paths"
}

fence() {
	persist "$1" --preempt-abort "$REGISTRANTS_ONLY" --param-rk="$(key "$1")" \
		--param-sark="$(key "$2")"
}

# fences_both_paths VICTIM HOST
fences_both_paths() {
	fences_stalled_writer "$@"
	assert_no_klog 'Failing path'
}

modprobe -a dm-multipath dm-round-robin scsi_dh_alua
# The ALUA handler would swallow unit attentions that later tests expect.
defer wait_for 10 rmmod scsi_dh_alua
defer srp_logout
prepare_aptpl
slow_device
load_target
backstore device disk0 "$SLOW_DEVICE"
mkdir -p "${RULES%/*}"
defer rm -f "$RULES"
add_port 0
add_port 1
introduce_to_udev
configure_multipathd
start_multipathd
for host in "${SHARERS[@]}"; do
	unfence "$host"
done
persist 0 --reserve "$REGISTRANTS_ONLY" --param-rk="$(key 0)"
run_case "mpathpersist fences a registrant with stalled writes" fences_both_paths 1 2
run_case "mpathpersist fences the holder with stalled writes" fences_both_paths 0 1
