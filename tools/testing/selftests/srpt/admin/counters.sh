#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# groups: fault
# timeout: 240
#
# What the module counts for each host and LUN, and what it says of a stalled disk.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/accounts.sh"

readonly TWO_SECONDS_OR_MORE='([2-9]|[0-9]{2,})[0-9]{6}'

# LUN 0 can stall, and LUN 1 is a ramdisk.
two_luns() {
	delayed_disk slow
	SLOW=$BACKING
	add_tpg
	add_lun 0
	backstore ramdisk ram
	add_lun 1
	add_acl
	put "$ACL/tag" web1
	enable_tpg
	srp_login "${1:-$SMALL}"
	wait_for 10 lun_has 0 read_bytes '[0-9]{4,}'
	settle
}

# The kernel looks for partitions in the background, but an open waits for that.
settle() {
	find_disk 1
	read_block "$DISK" 0
	find_disk 0
	read_block "$DISK" 0
	wait_for 10 lun_has 0 in_flight 0
}

# rises LUN 'KEY=AMOUNT...' COMMAND...: the command may fail.
rises() {
	local -A before
	local pair

	for pair in $2; do
		before[$pair]=$(lun_field "$1" "${pair%=*}")
	done
	"${@:3}" &>/dev/null || true
	for pair in $2; do
		wait_for 5 lun_has "$1" "${pair%=*}" $((${before[$pair]} + ${pair#*=}))
	done
}

clean_login() {
	two_luns
	assert "$(status_field sessions errors) > 0" "the probes that were turned down"
	assert_eq "$(status_field sessions failures)" 0 "the session's failures"
	assert_eq "$(grep -Ec ' failed_[a-z]+=[1-9]' "$STATUS/luns" || true)" 0 "LUNs with failures"
	assert_match "$(srptctl status)" ' written, 0 errors'
}

mkfs_on_an_image() {
	defer end_exports
	export_lun fileio 64
	srp_login "$SMALL"
	mkfs.ext4 -q "$DISK"
	assert_eq "$(status_field sessions failures)" 0 "the session's failures"
}

classes() {
	local write=(sg_raw -s 1024 -i /dev/zero) other

	two_luns
	other=$(lun_field 1 commands)
	rises 0 'commands=1 write_bytes=1024 read_bytes=0' "${write[@]}" "$SG" 2a 0 0 0 0 0 0 0 2 0
	rises 0 'commands=1 read_bytes=65536' sg_raw -r 65536 "$SG" 28 0 0 0 0 0 0 0 80 0
	rises 0 'failed_invalid=1 failed_read=0' sg_raw -r 512 "$SG" 28 0 ff ff ff 0 0 0 1 0
	rises 0 'declined_probe=1 failed_invalid=0' sg_raw "$SG" ee 0 0 0 0 0 0 0 0 0
	head -c 1024 /dev/urandom >"$TMP/other"
	rises 0 declined_miscompare=1 sg_compare_and_write -i "$TMP/other" -l 0 "$SG"
	put "$ACL/lun_0/write_protect" 1
	rises 0 'failed_protected=1 write_bytes=0' "${write[@]}" "$SG" 2a 0 0 0 0 0 0 0 2 0
	put "$LIO/core/iblock_0/slow/alua/default_tg_pt_gp/alua_access_state" 2
	rises 0 declined_attention=1 sg_raw "$SG" 0 0 0 0 0 0
	rises 0 declined_standby=1 sg_raw -r 512 "$SG" 28 0 0 0 0 0 0 0 1 0
	assert_eq "$(lun_field 1 commands)" "$other" "the other LUN's commands"
}

times_add_up() {
	local stage

	two_luns "ch_count=2,$LARGE_IO"
	verify_io "$DISK" --size=1m
	wait_for 5 lun_has 0 in_flight 0
	for stage in queue backend fabric total; do
		assert_eq $(($(lun_field 0 "${stage}_buckets" | tr , +))) "$(lun_field 0 commands)" \
			"the count in the $stage histogram"
	done
	assert_eq $(($(lun_field 0 queue_us) + $(lun_field 0 backend_us) + $(lun_field 0 fabric_us))) \
		"$(lun_field 0 total_us)" "the sum of the stages"
}

outlive_a_reconnect() {
	two_luns
	round_trip "$DISK" 64
	log_out
	assert_match "$(<"$STATUS/paths")" ' tag=web1 .* sessions=0 logins=1 '
	assert_eq "$(lun_field 0 write_bytes)" 65536 "the bytes after the logout"
	srp_login "$SMALL"
	round_trip "$DISK" 64
	assert_eq "$(lun_field 0 write_bytes)" 131072 "the bytes of both sessions"
}

go_with_their_objects() {
	two_luns
	rm "$TPG/lun/lun_1/backstore"
	log_out
	assert_eq "$(status_field luns lun)" 0 "the LUNs that are left"
	rm "$TPG/lun/lun_0/backstore"
	assert_eq "$(<"$STATUS/luns")" '' "what is left of a LUN with no session"
	remove_acl "$ACL"
	assert_eq "$(cat "$STATUS"/{paths,luns})" '' "what is left of a deleted ACL"
	mkdir "$ACL"
	assert_eq "$(cat "$STATUS"/{paths,luns})" '' "what a new ACL inherits"
}

mapped_again() {
	two_luns
	find_disk 1
	round_trip "$DISK" 64
	rm "$TPG/lun/lun_1/backstore" "$ACL/lun_1/lun"
	rmdir "$ACL/lun_1"
	mkdir "$TPG/lun/lun_5"
	ln -s "$BACKSTORE" "$TPG/lun/lun_5/backstore"
	map_lun "$ACL" 5 1
	round_trip "$DISK" 64
	log_out
	assert_eq "$(lun_field 1 write_bytes)" 131072 "the bytes of both mappings"
}

made_up_port_ids() {
	disk_in_tpg
	put "$TPG/attrib/generate_node_acls" 1
	load_scripted
	scripted_login --ib softib1/1 softib0/1 --id "${INITIATOR#0x}" --count 70 --vary-id >/dev/null
	wait_for 10 no_sessions
	assert_eq "$(wc -l <"$STATUS/paths")" 64 "the number of paths"
}

hung_disk() {
	local block readers=() who="LUN 0 of \"web1\" ${INITIATOR#0x} .*"

	two_luns
	stall slow
	for block in 2 4 6; do
		read_block "$DISK" "$block" &
		readers+=($!)
	done
	wait_for 10 lun_has 0 in_flight 3
	assert_no_klog 'has been held'
	wait_for 20 klog_has "$who backed by iblock_0/slow on $SLOW: .* held for 1[0-9] s by the disk"
	doctor 1
	assert_reported "error +commands: /backstores/block/slow \($SLOW\) has held a command for"
	assert_reported 'Waiting: web1, as LUN 0, for 3 commands'
	assert_match "$(srptctl status)" ', stalled.*3 commands in flight; the oldest is in the disk'
	assert_no_klog 'has ended'
	unstall slow
	wait "${readers[@]}"
	assert_klog "$who on $SLOW: the wait has ended after [1-9][0-9]+ s"
	assert_eq "$(klog_count 'ib_srpt: LUN')" 2 "the number of lines"
	doctor 0
}

aborts_and_resets() {
	two_luns
	rises 0 'resets=1 abort_requests=0' sg_reset --no-esc --device "$SG"
	settle
	put "/sys/block/${DISK##*/}/queue/io_timeout" 500
	stall slow
	read_block "$DISK" 2 &
	wait_for 10 lun_has 0 abort_requests 1
	assert_match "$(srptctl status)" 'LUN 0 \(slow\): 0 errors; 1 abort and [12] resets? received'
	put "/sys/block/${DISK##*/}/queue/io_timeout" 30000
	unstall slow
	wait $!
	assert_eq "$(lun_field 0 aborted)" 1 "the commands that were aborted"
	assert_eq "$(lun_field 1 resets)" 0 "the other LUN's resets"
}

# The first write is in the disk, and the second waits for it.
overlapping_writes() {
	local writers=() why='1 waits for an older write to the same blocks'

	two_luns
	stall slow
	for _ in 1 2; do
		dd if=/dev/zero of="$DISK" bs=4K count=1 oflag=direct status=none &
		writers+=($!)
	done
	wait_for 10 lun_has 0 waits_for overlap
	wait_for 10 lun_has 0 oldest_us "$TWO_SECONDS_OR_MORE"
	assert_match "$(srptctl top --interval 0.1 --count 1)" "web1, LUN 0 \(slow\): $why"
	REPORT=$(srptctl doctor || true)
	assert_reported "Waiting: web1, as LUN 0, for 2 commands, of which $why"
	unstall slow
	wait "${writers[@]}"
	assert_eq "$(lun_field 0 waiting)/$(lun_field 0 waits_for)" 0/ "what waits"
}

buffers_run_out() {
	local block readers=()

	defer put "$PARAMETERS/max_buffer_mb" "$(<"$PARAMETERS/max_buffer_mb")"
	put "$PARAMETERS/max_buffer_mb" 1
	two_luns ch_count=1
	stall slow
	for block in 0 2 4 6 8 10; do
		read_block "$DISK" "$block" 128 &
		readers+=($!)
	done
	wait_for 10 lun_has 0 oldest_us "$TWO_SECONDS_OR_MORE"
	assert_eq "$(lun_field 0 waits_for)" buffer "what the other reads wait for"
	REPORT=$(srptctl doctor || true)
	assert_reported "warning +buffers: .* /backstores/block/slow \($SLOW\) holds the most"
	assert_reported 'Held: 0\.[1-5] MiB by /backstores/block/slow for web1, as LUN 0'
	unstall slow
	wait "${readers[@]}"
	assert_eq "$(lun_field 0 starved)" 0 "starved"
}

hide_saved_config
softib_up
load_target
run_case "a clean Linux login has no error" clean_login
run_case "nor has mkfs, which tries the offloads" mkfs_on_an_image
run_case "commands, bytes and each class of error are counted exactly" classes
run_case "each command is in each histogram, and the stages add up" times_add_up
run_case "the counters outlive a reconnect" outlive_a_reconnect
run_case "the counters go with their LUN and their ACL" go_with_their_objects
run_case "a disk that is mapped again at once is still counted" mapped_again
run_case "made-up port IDs leave a limited number of paths" made_up_port_ids
run_case "a hung disk gets two lines, and doctor names it and who waits" hung_disk
run_case "aborts and resets are counted as they are received" aborts_and_resets
run_case "top and doctor say why a command waits" overlapping_writes
run_case "doctor names the LUN that holds the buffers" buffers_run_out
