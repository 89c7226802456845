#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The I/O cases over Soft-RoCE and the RDMA CM, on exports made by targetcli.
. "$(dirname "$0")/lib.sh"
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

rxe_up
export_with_targetcli
run_io_cases
