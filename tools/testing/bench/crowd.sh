# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The step of guest.sh that measures the target's own memory, with many channels.

# crowd_route InfiniBand|RoCE: one initiator port stands in for all the hosts.
crowd_route() {
	if [[ $1 == RoCE ]]; then
		defer rxe_remove_all
		scripted_roce
	else
		load_scripted
		load_target
		scripted_backstores
		scripted_route ib,softib1/1,softib0/1
	fi
	is_stock || put "$PARAMETERS/max_initiator_channels" "$(<"$PARAMETERS/max_channels")"
}

# crowd DRIVER NAME LINK PATHS CHANNELS USE-SRQ: the memory is what comes free when the
# target is unloaded under an initiator that keeps its queues.
crowd() {
	local figures free input pid

	use_driver "$1"
	crowd_route "$3"
	put "$TPG/attrib/use_srq" "$6"
	ulimit -n 8192
	coproc PYTHONPATH=$SCRIPTED_DIR:$SUITE_DIR/lib/scripted SRPT_ROUTES=${SCRIPTED_ROUTES[*]} \
		python3 -B "$BENCH_DIR/crowd.py" "$4" "$5"
	input=${COPROC[1]} pid=$COPROC_PID
	read -r figures <&"${COPROC[0]}"
	free=$(free_bytes)
	unload_target
	echo "{\"bytes\": $(($(free_bytes) - free)), ${figures#\{}" >"$OUT/$2.$1.json"
	exec {input}>&-
	wait "$pid"
}
