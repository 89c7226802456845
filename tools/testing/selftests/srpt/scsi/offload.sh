#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
#
# The commands that ESXi offloads do to the medium exactly what they say.
. "$(dirname "$0")/../lib.sh"

readonly EXPECTED=$TMP/expected

# fill DEVICE FILE: 1 MiB of random bytes in both.
fill() {
	head -c 1M /dev/urandom >"$2"
	dd if="$2" of="$1" bs=256K oflag=direct status=none
}

# expect LBA BLOCKS [DD-OPERAND...]: with the data on standard input.
expect() {
	dd of="$EXPECTED" bs=512 seek="$1" count="$2" conv=notrunc iflag=fullblock status=none "${@:3}"
}

# The whole LUN, so that the neighbours of each range are checked too.
assert_medium() {
	dd if="$DISK" bs=256K iflag=direct status=none | cmp - "$EXPECTED"
	cmp "$BACKING" "$EXPECTED"
}

unmap() {
	fill "$DISK" "$EXPECTED"
	sg_unmap --force --lba=64,1024 --num=128,8 "$SG"
	expect 64 128 </dev/zero
	expect 1024 8 </dev/zero
	assert_medium
}

write_same() {
	local i

	fill "$DISK" "$EXPECTED"
	printf '%-512s' pattern >"$TMP/block"
	sg_write_same --16 --in="$TMP/block" --lba=3 --num=300 "$SG"
	for ((i = 0; i < 300; i++)); do
		printf '%-512s' pattern
	done | expect 3 300
	sg_write_same --10 --unmap --lba=512 --num=256 "$SG"
	expect 512 256 </dev/zero
	assert_medium
}

extended_copy() {
	fill "$DISK" "$EXPECTED"
	fill "$source_disk" "$TMP/source"
	assert_match "$(sg_xcopy if="$source_sg" of="$SG" bs=512 skip=5 seek=700 count=1000 \
		id_usage=disable 2>&1)" '1000 blocks'
	expect 700 1000 skip=5 <"$TMP/source"
	assert_medium
}

rxe_up
export_lun ramdisk 1
backstore fileio thin 1
echo 1 >"$BACKSTORE/attrib/emulate_tpu"
echo 1 >"$BACKSTORE/attrib/emulate_tpws"
echo 2 >"$BACKSTORE/attrib/max_unmap_block_desc_count"
add_lun 1
srp_login
source_disk=$DISK source_sg=$SG
find_disk 1
run_case "UNMAP reads back as zeros" unmap
run_case "WRITE SAME reads back as its pattern" write_same
run_case "EXTENDED COPY between LUNs reads back as its source" extended_copy
