#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
# timeout: 400
#
# Three hosts share a few blocks under a seeded schedule of faults, and their history
# is checked; see Documentation/history.rst. HISTORY_SEED picks another schedule, and
# HISTORY_SECONDS makes it longer.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/fileio.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/volatile.sh"

readonly SECTORS=65536 SLOW_WRITE_MS=1300

# dm_disk NAME TABLE
dm_disk() {
	dmsetup create "$1" --noudevsync --table "0 $SECTORS $2"
	defer dmsetup remove "$1" --noudevsync
}

# reordering_disk NAME DISK: the first group of paths leads straight to the disk.
# The second sends a quarter of the I/O a way that delays writes. Reloading a single
# dm-delay would reorder nothing, since it first lets all its I/O go.
reordering_disk() {
	local fast slow

	dm_disk "$1-fast" "linear $2 0"
	dm_disk "$1-slow" "delay $2 0 0 $2 0 $SLOW_WRITE_MS $2 0 0"
	fast=$(dm_node "$1-fast") slow=$(dm_node "$1-slow")
	dm_disk "$1" "multipath 2 queue_mode bio 0 2 1 \
		round-robin 0 1 1 $fast 1 round-robin 0 4 1 $slow 1 $fast 1 $fast 1 $fast 1"
}

export_disks() {
	local port

	modprobe -a dm-delay dm-multipath dm-round-robin
	load_volatile $((SECTORS / 2048)) 0,1
	reordering_disk history-iblock /dev/volatile0
	reordering_disk history-fileio /dev/volatile1
	defer clear_target
	backstore device iblock "$(dm_node history-iblock)"
	fileio_backstore fileio "$(dm_node history-fileio)" $((SECTORS / 2048)) buffered
	for port in $SOFTIB_CABLES; do
		softib_use "$port"
		add_tpg
		add_lun 1 "$LIO/core/iblock_0/iblock"
		add_lun 2 "$LIO/core/fileio_0/fileio"
		enable_tpg
		SCRIPTED_ROUTES+=("$TPG,ib,softib1/$port,softib0/$port")
	done
}

# LIO logs each miscompare, so in a long run the kernel's log wraps before the case ends.
check_history() {
	local line seed=${HISTORY_SEED:-1} out=$TMP

	[[ ! -d /out ]] || out=/out/history
	mkdir -p "$out"
	note "HISTORY_SEED=$seed; the histories are in $out"
	while IFS= read -r line; do
		note "$line"
		[[ $line != round* ]] || ! klog_new_trouble ||
			ktap_record_failure "the kernel complained in that round; see its console"
	done < <(PYTHONPATH=$SCRIPTED_DIR:$SUITE_DIR/lib/scripted \
		python3 -Bu "$SUITE_DIR/../../history/run.py" --seed "$seed" --out "$out" \
		--seconds "${HISTORY_SECONDS:-0}" "${SCRIPTED_ROUTES[@]}" 2>&1)
	wait $!
	softib_clean
}

SOFTIB_CABLES='1 2'
softib_up
load_scripted
load_target
prepare_aptpl
export_disks
run_case "each block's history is linearizable and durable, and no fenced host writes" check_history
