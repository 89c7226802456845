# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# The software InfiniBand HCA; source this after lib.sh. Card 0 is the target's.
# Card 1 is the initiator's and runs the subnet managers, one for each cable.

readonly SOFTIB_ADDRESS=198.18.8.1
readonly SOFTIB=/sys/kernel/debug/softib
readonly SOFTIB_RUN=/run/softib

# softib_load [PARAMETER=VALUE...]: the ports stay in Initialize.
softib_load() {
	modprobe softib "$@"
	defer softib_down
	# Without this, ib_srp can oops if a host is removed after losing I/O in flight.
	softib_set 1 hide_flushed_mrs 1
	# Linux asks for 17 s of retries, which most tests need not wait for.
	softib_set 0 max_retry_ms 1000
	softib_set 1 max_retry_ms 1000
	[[ -d /sys/module/ib_umad && -d /sys/module/ib_uverbs ]] || modprobe -a ib_umad ib_uverbs
	[[ -d /sys/module/ib_srp ]] || load_initiator
}

# softib_up [PARAMETER=VALUE...]: bring up each cable in SOFTIB_CABLES, and aim
# export_lun and srp_login at the first.
softib_up() {
	local port ports=${SOFTIB_CABLES:-1}

	softib_load "$@"
	for port in $ports; do
		softib_sm_start "$port"
	done
	for port in $ports; do
		softib_wait_active "$port"
	done
	softib_use "${ports%% *}"
}

# softib_use PORT: aim export_lun and srp_login at a cable.
softib_use() {
	use_ports softib0 "$1" softib1 "$1"
	LOGIN_PATH=dgid=${TARGET#0x},pkey=ffff,service_id=$(softib_service_guid | sed 's/^02/00/')
}

# The same for the looped-back RoCE port, which needs ethernet=1.
softib_use_roce() {
	ip address add "$SOFTIB_ADDRESS/24" dev softib0e
	ip link set softib0e up
	wait_for 5 grep -qs ffff:c612:0801 /sys/class/infiniband/softib0/ports/2/gids/{0..7}
	use_ports softib0 2 softib0 2
	LOGIN_PATH=src=$SOFTIB_ADDRESS,dest=$SOFTIB_ADDRESS:$RDMA_CM_PORT
}

softib_down() {
	[[ -d $SOFTIB ]] || return 0
	softib_set 0 hold_sends 0
	softib_set 1 hold_sends 0
	srp_logout
	softib_sm_stop 1
	softib_sm_stop 2
	# The target's listeners may hold a reference to the device's module.
	unload_target
	rmmod softib
	rm -rf "$SOFTIB_RUN"
	[[ ! -e /sys/kernel/debug/dma-api/dump ]] ||
		assert_eq "$(sed -n /softib/p /sys/kernel/debug/dma-api/dump)" '' "leaked mappings"
}

# softib_sm_start PORT [OPENSM-ARGUMENT...]
softib_sm_start() {
	local dir=$SOFTIB_RUN/$1

	mkdir -p "$dir"
	: >"$dir/log"
	OSM_CACHE_DIR=$dir OSM_TMP_DIR=$dir opensm -g "0x$(softib_guid 1 "$1")" \
		-f "$dir/log" -d2 -t 2000 "${@:2}" </dev/null &>"$dir/output" &
	echo $! >"$dir/pid"
	disown
}

# softib_sm_stop PORT: killed, as an orderly exit takes seconds.
softib_sm_stop() {
	local file=$SOFTIB_RUN/$1/pid pid

	[[ -f $file ]] || return 0
	pid=$(<"$file")
	kill -KILL "$pid" 2>/dev/null || true
	wait_for 10 softib_sm_gone "$1"
	rm "$file"
}

# A port loses its IsSM bit when the manager's files are closed.
softib_sm_gone() {
	local file=/sys/class/infiniband/softib1/ports/$1/cap_mask

	[[ ! -e $file ]] || ((!($(<"$file") & 2)))
}

softib_sm_ready() {
	[[ $(<"$SOFTIB_RUN/$1/log") == *'SUBNET UP'* ]]
}

softib_is_active() {
	file_is "/sys/class/infiniband/softib0/ports/$1/state" '4: ACTIVE' &&
		file_is "/sys/class/infiniband/softib1/ports/$1/state" '4: ACTIVE'
}

# softib_wait_active PORT: until both ends are Active and paths can be looked up.
softib_wait_active() {
	wait_for 20 softib_sm_ready "$1"
	softib_is_active "$1" || kill -HUP "$(<"$SOFTIB_RUN/$1/pid")"
	wait_for 20 softib_is_active "$1"
}

# softib_link PORT up|down
softib_link() {
	if [[ $2 == up ]]; then
		softib_set 0 "port$1/link" 1
		softib_wait_active "$1"
	else
		softib_set 0 "port$1/link" 0
	fi
}

# softib_unplug CARD
softib_unplug() {
	softib_set "$1" plugged 0
}

# softib_plug CARD: the subnet managers do not survive the loss of card 1.
softib_plug() {
	local port

	softib_set "$1" plugged 1
	for port in 1 2; do
		[[ -f $SOFTIB_RUN/$port/pid ]] || continue
		if (($1 == 1)); then
			softib_sm_stop "$port"
			softib_sm_start "$port"
		fi
		softib_wait_active "$port"
	done
}

# softib_gid CARD PORT: 32 hex digits.
softib_gid() {
	port_gid "softib$1" "$2"
}

# softib_guid CARD PORT: 16 hex digits.
softib_guid() {
	local gid

	gid=$(softib_gid "$1" "$2")
	echo "${gid:16}"
}

# softib_node_guid CARD: 16 hex digits.
softib_node_guid() {
	local guid

	guid=$(<"/sys/class/infiniband/softib$1/node_guid")
	echo "${guid//:/}"
}

# Until ib_srpt is loaded, the default that it will take.
softib_service_guid() {
	local guid

	if [[ -d $PARAMETERS ]]; then
		guid=$(<"$PARAMETERS/srpt_service_guid")
		echo "${guid#0x}"
	else
		softib_node_guid 0
	fi
}

# softib_target PORT: the name of the target on that port of card 0.
softib_target() {
	echo "0x$(softib_gid 0 "$1")"
}

# softib_umad CARD PORT
softib_umad() {
	local dir

	for dir in /sys/class/infiniband_mad/umad*; do
		if file_is "$dir/ibdev" "softib$1" && file_is "$dir/port" "$2"; then
			echo "/dev/infiniband/${dir##*/}"
		fi
	done
}

# softib_set CARD KNOB VALUE
softib_set() {
	echo "$3" >"$SOFTIB/softib$1/$2"
}

# softib_get CARD KNOB
softib_get() {
	echo "$(<"$SOFTIB/softib$1/$2")"
}

# softib_counter CARD NAME
softib_counter() {
	softib_get "$1" "counters/$2"
}

# The target has done nothing that a card would punish.
softib_clean() {
	assert_eq "$(softib_counter 0 violations)" 0 "the count of violations"
}
