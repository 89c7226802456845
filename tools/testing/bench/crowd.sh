# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The step of guest.sh that measures the target's own memory, with many channels.

# crowd DRIVER NAME PATHS CHANNELS USE-SRQ: the memory is what comes free when the target
# is unloaded under an initiator that keeps its queues.
crowd() {
	local route figures free input pid

	defer rxe_remove_all
	use_driver "$1"
	scripted_crowd
	for route in "${SCRIPTED_ROUTES[@]}"; do
		put "${route%%,*}/attrib/use_srq" "$5"
	done
	coproc PYTHONPATH=$SCRIPTED_DIR:$SUITE_DIR/scripted SRPT_ROUTES=${SCRIPTED_ROUTES[*]} \
		python3 -B "$BENCH_DIR/crowd.py" "$3" "$4"
	input=${COPROC[1]} pid=$COPROC_PID
	read -r figures <&"${COPROC[0]}"
	free=$(free_bytes)
	unload_target
	echo "{\"bytes\": $(($(free_bytes) - free)), ${figures#\{}" >"$OUT/$2.$1.json"
	exec {input}>&-
	wait "$pid"
}
