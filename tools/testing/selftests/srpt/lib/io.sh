# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The I/O cases that every transport and card must pass.

. "$SUITE_DIR/lib/loopback.sh"
. "$SUITE_DIR/lib/trace.sh"

readonly BLOCK_LUN=0 FILE_LUN=1 RAM_LUN=2 NULL_LUN=3

# The LUNs that the cases expect.
export_io_luns() {
	load_target
	add_tpg
	backstore block block 8
	add_lun $BLOCK_LUN
	backstore fileio file 8
	add_lun $FILE_LUN
	backstore ramdisk ram 8
	add_lun $RAM_LUN
	backstore nullio null 8
	add_lun $NULL_LUN
	add_acl
	enable_tpg
}

# fresh_login OPTIONS: for the rest of the case.
fresh_login() {
	srp_logout
	srp_connect "$1"
	defer srp_logout
}

# A job on each CPU, because ib_srp picks the channel by CPU.
random_io() {
	local lun disks=()

	for lun in $BLOCK_LUN $FILE_LUN $RAM_LUN; do
		find_disk "$lun"
		disks+=("$DISK")
		assert_one_request "$DISK" "${LARGEST_KIB:-1024}"
	done
	trace_commands 'len == 512'
	verify_io "${disks[*]}" --bssplit=512/20:3584/15:4k/15:8k/15:8704/15:68k/15:1m/5 \
		--size=3m --offset=1m --offset_increment=3m --numjobs=2 \
		--cpus_allowed=0,1 --cpus_allowed_policy=split
	assert_no_recovery
	cmp_disk "${disks[0]}" "$TMP/block.img"
	cmp_disk "${disks[1]}" "$TMP/file.img"
	loopback_login "$(echo "$LIO"/core/rd_mcp_*/ram)"
	cmp_disk "${disks[2]}" "$DISK"
	is_stock || assert_eq "$(grep -o 'channel=[0-9]*' "$TRACE/trace" | sort -u | wc -l)" 2 \
		"the number of channels that carried I/O"
}

ext4_round_trip() {
	find_disk $BLOCK_LUN
	mkdir "$TMP/mnt"
	head -c 1500000 /dev/urandom >"$TMP/data"
	mkfs.ext4 -qF -E nodiscard "$DISK"
	mount "$DISK" "$TMP/mnt"
	cp "$TMP/data" "$TMP/mnt"
	umount "$TMP/mnt"
	blockdev --flushbufs "$DISK"
	mount "$DISK" "$TMP/mnt"
	defer umount "$TMP/mnt"
	cmp "$TMP/data" "$TMP/mnt/data"
}

# inquire BUFFER-LENGTH ALLOCATION-LENGTH: into $TMP/inquiry, less the residual.
inquire() {
	sg_raw -r "$1" -o "$TMP/inquiry" "$SG" 12 00 00 00 "$(printf %02x "$2")" 00 2>"$TMP/status" ||
		fail "$(<"$TMP/status")"
	assert_match "$(<"$TMP/status")" 'SCSI Status: Good'
}

short_inquiry_buffer() {
	find_disk $RAM_LUN
	inquire 20 96
	head -c 20 "/sys/block/${DISK##*/}/device/inquiry" | cmp - "$TMP/inquiry"
}

long_inquiry_buffer() {
	find_disk $RAM_LUN
	inquire 500 36
	assert_eq "$(wc -c <"$TMP/inquiry")" 36 "what the allocation length let through"
	inquire 500 255
	assert_eq "$(wc -c <"$TMP/inquiry")" $(($(od -An -j4 -N1 -tu1 "$TMP/inquiry") + 5)) \
		"what the data's own length let through"
}

# Buffers are kept by channel and by size, so both LUNs get each size on one CPU.
no_stale_data() {
	local kib secret

	find_disk $FILE_LUN
	secret=$DISK
	find_disk $NULL_LUN
	taskset -pc 0 "$BASHPID" >/dev/null
	for kib in 4 68 1024; do
		round_trip "$secret" "$kib"
		dd if="$DISK" bs="${kib}K" count=1 iflag=direct status=none |
			cmp -n "${kib}K" - /dev/zero
	done
}

# large_request DESCRIPTORS-IN-THE-IU TABLES-FETCHED
large_request() {
	fresh_login "max_sect=32768,allow_ext_sg=1,cmd_sg_entries=$1,sg_tablesize=2048"
	find_disk $RAM_LUN
	echo 8192 >"/sys/block/${DISK##*/}/queue/max_sectors_kb"
	trace_commands 'len == 8388608'
	assert_one_request "$DISK" 8192
	assert_no_recovery
	is_stock || assert_eq "$(trace_count FETCH_TABLE)" "$2" "the number of tables fetched"
}

small_send_queue() {
	defer put "$TPG/attrib/srp_sq_size" "$(<"$TPG/attrib/srp_sq_size")"
	echo 16 >"$TPG/attrib/srp_sq_size"
	fresh_login "ch_count=1,$LARGE_IO"
	find_disk $RAM_LUN
	echo 2 >"/sys/block/${DISK##*/}/queue/nomerges"
	verify_io "$DISK" --iodepth=60 --iodepth_batch_submit=60 --iodepth_low=1 \
		--bsrange=12k-68k --size=6m
	assert_no_recovery
	is_stock && return
	assert_eq "$(status_field sessions aborts)" 0 "the number of aborts"
	assert "$(status_field sessions sq_waits) > 0" "waits for the send queue"
}

run_io_cases() {
	srp_connect "ch_count=2,$LARGE_IO"
	run_case "512 B to 1 MiB verify on block, fileio and ramdisk, over two channels" random_io
	run_case "a file survives on ext4" ext4_round_trip
	run_case "an INQUIRY into a short buffer is GOOD" short_inquiry_buffer
	run_case "an INQUIRY into a long buffer has the exact residual" long_inquiry_buffer
	run_case "a nullio ramdisk shows nothing of another LUN" no_stale_data
	if [[ ! ${LARGEST_KIB:-} ]]; then
		run_case "8 MiB verify with the descriptors in the IU" large_request 255 0
		run_case "8 MiB verify with an external descriptor table" large_request 1 2
	fi
	run_case "depth 60 verifies with a send queue of 16" small_send_queue
}
