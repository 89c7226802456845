# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The scriptable initiator of tools/testing/initiator, and the export that the
# scripted cases expect. Source this after lib.sh.

. "$SUITE_DIR/lib/softib.sh"

readonly SCRIPTED_DIR=$SUITE_DIR/../../initiator
SCRIPTED_ROUTES=()

load_scripted() {
	modprobe srp_initiator
	defer rmmod srp_initiator
}

# scripted_login OPTION...: see "srp-login --help". Needs load_scripted.
scripted_login() {
	"$SCRIPTED_DIR/srp-login" "$@"
}

# Two backstores over the blocks of one RAM disk; lib/scripted/fixture.py says why.
# With HELD_KIND=file_device, the one that can be held is fileio, which sleeps.
# HELD_TAS is its emulate_tas, which can't be changed once it is exported.
scripted_backstores() {
	local name
	local -A kinds=([srpt-held]=${HELD_KIND:-device} [srpt-free]=device)

	modprobe dm-mod
	modprobe brd rd_nr=1 rd_size=65536
	defer rmmod brd
	for name in srpt-held srpt-free; do
		dmsetup create "$name" --noudevsync --table "0 131072 linear /dev/ram0 0"
		defer dmsetup remove "$name" --noudevsync
		backstore "${kinds[$name]}" "$name" "$(dm_node "$name")"
	done
	put "$LIO"/core/*/srpt-held/attrib/emulate_tas "${HELD_TAS:-1}"
	defer clear_target
	defer dmsetup resume srpt-held --noudevsync
}

# scripted_route WAY: export both backstores on TARGET. The cases add the ACLs.
scripted_route() {
	add_tpg
	add_lun 0 "$LIO"/core/*/srpt-held
	add_lun 1 "$LIO/core/iblock_0/srpt-free"
	enable_tpg
	SCRIPTED_ROUTES+=("$TPG,$1")
}

# scripted_ib [PARAMETER=VALUE...]: load the target with a route over each cable.
scripted_ib() {
	local port

	SOFTIB_CABLES=${SOFTIB_CABLES:-1 2}
	softib_up
	load_scripted
	load_target "$@"
	scripted_backstores
	for port in $SOFTIB_CABLES; do
		softib_use "$port"
		scripted_route "ib,softib1/$port,softib0/$port"
	done
}

# The same through the RDMA CM, over one Soft-RoCE device.
scripted_roce() {
	rxe_up
	load_scripted
	load_target
	listen
	scripted_backstores
	scripted_route "ip,$TARGET_ADDRESS,$RDMA_CM_PORT"
}

# The same over two Soft-RoCE devices, each with the addresses of sixteen hosts.
scripted_crowd() {
	local host

	rxe_up 1
	rxe_up 0
	for host in {10..25}; do
		echo "address add 198.18.0.$host/24 dev srpt0"
		echo "address add 198.18.1.$host/24 dev srpt1"
	done | ip -batch -
	scripted_roce
	rxe_use 1
	scripted_route "ip,$TARGET_ADDRESS,$RDMA_CM_PORT"
	ulimit -n 8192
}

# run_scripted MODULE...: report each case of these Python files beside the test.
run_scripted() {
	ktap_relay ktap_result < <(SRPT_ROUTES=${SCRIPTED_ROUTES[*]} \
		PYTHONPATH=$(dirname "$0"):$SCRIPTED_DIR:$SUITE_DIR/../../ktap \
		python3 -B "$SUITE_DIR/lib/scripted/run.py" "$@" 2>&1)
	wait $!
	[[ ! -d $SOFTIB ]] || softib_clean
}
