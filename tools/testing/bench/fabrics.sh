# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # guest.sh and the suite's library read the variables
#
# The step of guest.sh that serves the disk that does nothing by each transport
# that a user could pick. Each connect_NAME sets DISK, until the end of the step.

. "$SUITE_DIR/lib/loopback.sh"

readonly NVMET=/sys/kernel/config/nvmet NQN=nqn.2024-01.invalid.bench:disk NVME_PORT=4420
readonly IQN=iqn.2024-01.invalid.bench:disk ISCSI_PORT=3260

quietly() {
	"$@" >/dev/null
}

connect_stock() {
	serve stock
	relogin large
}

connect_ours() {
	serve ours
	relogin large
}

export_nvmet() {
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/1

	mkdir "$subsystem" "$subsystem/namespaces/1" "$port"
	defer rmdir "$port" "$subsystem/namespaces/1" "$subsystem"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo /dev/nullb0 >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo rdma >"$port/addr_trtype"
	echo ipv4 >"$port/addr_adrfam"
	echo "$TARGET_ADDRESS" >"$port/addr_traddr"
	echo $NVME_PORT >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems/$NQN"
	defer rm "$port/subsystems/$NQN"
}

# NVMe's own multipath layer is off, as the SCSI disks have none above them.
connect_nvmet() {
	modprobe nvme_core multipath=N
	modprobe -a nvmet_rdma nvme_rdma
	export_nvmet
	quietly nvme connect -t rdma -a "$TARGET_ADDRESS" -s $NVME_PORT -n $NQN --nr-io-queues=1
	defer quietly nvme disconnect -n $NQN
	DISK=/dev/nvme0n1
	wait_for 10 test -b $DISK
}

export_isert() {
	local TPG=$LIO/iscsi/$IQN/tpgt_1 portal

	portal=$TPG/np/$TARGET_ADDRESS:$ISCSI_PORT
	defer clear_target
	backstore device disk0 /dev/nullb0
	mkdir -p "$portal"
	defer rmdir "${TPG%/*}"
	defer remove_tpg "$TPG"
	defer rmdir "$portal"
	echo 1 >"$portal/iser"
	add_lun 0
	echo 0 >"$TPG/attrib/authentication"
	echo 0 >"$TPG/attrib/demo_mode_write_protect"
	echo 1 >"$TPG/attrib/generate_node_acls"
	enable_tpg
}

connect_isert() {
	local node=(iscsiadm -m node -T "$IQN" -p "$TARGET_ADDRESS:$ISCSI_PORT" -I iser) host

	modprobe ib_isert
	# By default it splits a request of 1 MiB.
	modprobe ib_iser max_sectors=2048
	export_isert
	echo "InitiatorName=${IQN%:*}:host" >"$TMP/initiatorname"
	mkdir -p /run/lock
	# On its way out, iscsid signals its whole process group.
	setsid iscsid --foreground --initiatorname "$TMP/initiatorname" &>"$OUT/iscsid.log" &
	defer kill $!
	wait_for 10 grep -q ISCSIADM_ABSTRACT_NAMESPACE /proc/net/unix
	quietly "${node[@]}" -o new
	quietly "${node[@]}" --login
	defer quietly "${node[@]}" --logout
	host=(/sys/class/iscsi_host/host*)
	HOST=${host[0]##*/}
	find_disk 0
}

connect_loop() {
	defer clear_target
	backstore device disk0 /dev/nullb0
	loopback_login
}

# fabric stock|ours|nvmet|isert|loop SAMPLE-MS NAME:SECTION...
fabric() {
	local row METER_OPTIONS

	rxe_up
	defer rxe_remove_all
	"connect_$1"
	plain_queue
	reserve_huge_pages
	METER_OPTIONS=(-d "${DISK##*/}" -w)
	for row in "${@:3}"; do
		meter "${row%:*}.$1" "$2" 0 --filename="$DISK" --iomem=mmaphuge \
			--section="${row#*:}" "$BENCH_DIR/jobs.fio"
	done
	save_symbols "fabric.$1"
}
