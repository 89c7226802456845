# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # tests read the variables
#
# A Soft-RoCE device on a dummy interface, which is both target and initiator.

RDMA_CM_PORT=5555

# port_gid DEVICE PORT: GID 0 as 32 hex digits.
port_gid() {
	local gid

	gid=$(<"/sys/class/infiniband/$1/ports/$2/gids/0")
	echo "${gid//:/}"
}

# use_ports TARGET-DEVICE PORT INITIATOR-DEVICE PORT: name the two ends for
# export_lun and srp_login. The caller sets LOGIN_PATH.
use_ports() {
	local gid

	gid=$(port_gid "$3" "$4")
	INITIATOR=0x0000000000000000${gid:16}
	SRP_PORT=/sys/class/infiniband_srp/srp-$3-$4
	TARGET_DEVICE=$1
	TARGET=0x$(port_gid "$1" "$2")
	TARGET_GUID=${TARGET:18:4}:${TARGET:22:4}:${TARGET:26:4}:${TARGET:30:4}
}

# rxe_up [N]: add rxeN, and aim export_lun and srp_login at it.
rxe_up() {
	local n=${1:-0}

	[[ -d /sys/module/rdma_rxe ]] || modprobe rdma_rxe
	[[ -d /sys/module/ib_srp ]] || load_initiator
	[[ -d /sys/class/net/srpt$n ]] || ip -batch - <<-END
		link add srpt$n address 02:00:00:00:00:0$((n + 1)) mtu 9000 type dummy
		address add 198.18.$n.1/24 dev srpt$n
		address add 198.18.$n.2/24 dev srpt$n
		link set srpt$n up
	END
	[[ -d /sys/class/infiniband/rxe$n ]] || rdma link add "rxe$n" type rxe netdev "srpt$n"
	rxe_use "$n"
}

rxe_use() {
	use_ports "rxe$1" 1 "rxe$1" 1
	TARGET_ADDRESS=198.18.$1.1
	INITIATOR_ADDRESS=198.18.$1.2
	LOGIN_PATH=src=$INITIATOR_ADDRESS,dest=$TARGET_ADDRESS:$RDMA_CM_PORT
}

# rxe_down [N]: remove the device and keep its interface.
rxe_down() {
	rdma link delete "rxe${1:-0}"
}

rxe_remove_all() {
	local path

	for path in /sys/class/net/srpt[0-9]; do
		[[ -d $path ]] || continue
		[[ ! -d /sys/class/infiniband/rxe${path: -1} ]] || rxe_down "${path: -1}"
		ip link delete "${path##*/}"
	done
}
