#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The I/O cases over Soft-RoCE and the RDMA CM, on exports made by targetcli.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/io.sh"

export_with_targetcli() {
	local target=/srpt/ib.${TARGET#0x}

	load_target
	listen
	loop_device "$TMP/block.img" 8
	run_targetcli "/backstores/block create block $LOOP" \
		"/backstores/fileio create file $TMP/file.img 8M write_back=false" \
		"/backstores/ramdisk create ram 8M" \
		"/backstores/ramdisk create null 8M nullio=true" \
		"/srpt create ${target##*/}" \
		"$target/luns create /backstores/block/block" \
		"$target/luns create /backstores/fileio/file" \
		"$target/luns create /backstores/ramdisk/ram" \
		"$target/luns create /backstores/ramdisk/null" \
		"$target/acls create ib.${INITIATOR#0x}" >"$TMP/targetcli"
	TPG=$SRPT/$TARGET/tpgt_1
	[[ -d $TPG/acls/$INITIATOR/lun_$NULL_LUN ]] || fail "targetcli: $(<"$TMP/targetcli")"
}

# When Soft-RoCE has to send again, it also repeats the registrations that are queued
# behind, and they end the connection. The second CPU has the second channel.
burst_finds_receives() {
	local refusals=/sys/class/infiniband/rxe0/ports/1/hw_counters/send_rnr_err before

	fresh_login ch_count=2
	find_disk $RAM_LUN
	echo 2 >"/sys/block/${DISK##*/}/queue/nomerges"
	put "${refusals%/*}/lifespan" 0
	before=$(<$refusals)
	verify_io "$DISK" --iodepth=120 --iodepth_batch_submit=120 --iodepth_low=1 --bs=16k \
		--size=4m --cpus_allowed=1
	assert_eq "$(<$refusals)" "$before" "the number of commands that found no receive"
	assert_no_recovery
}

rxe_up
export_with_targetcli
run_io_cases
run_case "a burst on a session's second channel finds its receives" burst_finds_receives
