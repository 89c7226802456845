# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # ktap.sh counts the cases
#
# The cases that cut the power. Source this after lib.sh.
#
# A stack is a backstore and all that is under it, down to a volatile disk of its own.
# Each case sends one kind of command to every stack, and cuts a stack's power as soon as
# it has answered. Then everything above the disk is taken down, which forgets what it
# kept in memory, and is put together again from what the disk's medium has.
#
# A kind of stack is three functions, which take the stack's name and its disk:
# format_KIND and open_KIND leave it ready and set BACKING, and close_KIND lets go of the disk.

. "$SUITE_DIR/lib/fileio.sh"
. "$SUITE_DIR/lib/initiator.sh"
. "$SUITE_DIR/lib/volatile.sh"

# Each case has one region of data, in the first half of a stack, and one hole.
readonly STACK_MIB=8 REGION=$((192 << 10))
STACKS=()
declare -A KINDS=() DISKS=() MODES=()

# add_stack NAME KIND [MODE]: on the next disk. It is iblock, or fileio with such a mode.
add_stack() {
	KINDS[$1]=$2 DISKS[$1]=/dev/volatile${#STACKS[@]} MODES[$1]=${3:-}
	STACKS+=("$1")
	"format_$2" "$1" "${DISKS[$1]}"
	defer "close_$2" "$1" "${DISKS[$1]}"
	dd if=/dev/urandom of="$BACKING" bs=1M count=$((STACK_MIB / 2)) conv=notrunc,fsync \
		status=none
	ln -s "$BACKING" "$TMP/$1.backing"
}

# new_image DIRECTORY: sets BACKING.
new_image() {
	BACKING=$1/image
	truncate -s ${STACK_MIB}M "$BACKING"
}

# check_after_cut NAME
check_after_cut() {
	local offset

	"close_${KINDS[$1]}" "$1" "${DISKS[$1]}"
	restore_power "${DISKS[$1]}"
	"open_${KINDS[$1]}" "$1" "${DISKS[$1]}"
	ln -sf "$BACKING" "$TMP/$1.backing"
	read -r offset <"$TMP/$1.expected.offset"
	cmp -i "$offset:0" -n $REGION "$BACKING" "$TMP/$1.expected" ||
		fail "$1 does not hold what it should after the cut"
}

# export_stacks [KIND]: from LUN 1 up. LUN 0 is the other end of copies.
export_stacks() {
	local name lun=0

	add_tpg
	backstore "${1:-ramdisk}" other 1
	add_lun 0
	for name in "${STACKS[@]}"; do
		if [[ ${MODES[$name]} ]]; then
			fileio_backstore "$name" "$TMP/$name.backing" $STACK_MIB "${MODES[$name]}"
		else
			backstore device "$name" "$TMP/$name.backing"
		fi
		echo 1 >"$BACKSTORE/attrib/emulate_tpu"
		echo 1 >"$BACKSTORE/attrib/emulate_tpws"
		add_lun $((++lun))
	done
	add_acl
	enable_tpg
}

# cut_after COMMAND NAME...: see lib/scripted/power.py for the commands.
cut_after() {
	local name luns=() i

	for i in "${!STACKS[@]}"; do
		name=${STACKS[i]}
		[[ " ${*:2} " != *" $name "* ]] ||
			luns+=("$((i + 1)),$VOLATILE/${DISKS[$name]##*/}/power,$TMP/$name.expected")
	done
	PYTHONPATH=$SCRIPTED_DIR python3 -B "$SUITE_DIR/lib/scripted/power.py" \
		"$TPG,ib,softib1/1,softib0/1" "${INITIATOR#0x}" "$1" \
		$((ktap_cases * REGION)) $((STACK_MIB << 19)) $REGION "${luns[@]}" ||
		ktap_record_failure "not every disk carried out the command"
	clear_target
	for name in "${@:2}"; do
		check_after_cut "$name" &
	done
	wait
}

survives() {
	defer clear_target
	export_stacks
	cut_after "$1" "${STACKS[@]}"
}

# A bare disk ignores an UNMAP.
unmap_survives() {
	local name thin=()

	for name in "${STACKS[@]}"; do
		[[ ${KINDS[$name]} == disk ]] || thin+=("$name")
	done
	defer clear_target
	export_stacks
	cut_after unmap "${thin[@]}"
}

copy_from_write_back_survives() {
	defer clear_target
	export_stacks block
	echo block/other >"$TPG/attrib/write_back"
	cut_after copy_sent_to_source "${STACKS[@]}"
}

# The control: it shows that each cut loses what was only in a cache.
write_back_keeps_only() {
	defer clear_target
	export_stacks
	echo all >"$TPG/attrib/write_back"
	cut_after "$1" "${STACKS[@]}"
}

# power_up MIB FUA[,FUA...]: as for load_volatile.
power_up() {
	softib_up
	load_scripted
	load_target
	load_volatile "$1" "$2"
}

run_power_cases() {
	local cut="survives a power cut"

	run_case "a WRITE $cut" survives write
	run_case "a WRITE SAME $cut" survives write_same
	run_case "a WRITE SAME of zeros $cut" survives write_zeros
	run_case "a WRITE SAME with the UNMAP bit $cut" survives write_same_unmap
	run_case "a WRITE SAME of zeros with the UNMAP bit $cut" survives write_zeros_unmap
	run_case "a COMPARE AND WRITE $cut" survives compare_and_write
	run_case "an UNMAP $cut" unmap_survives
	run_case "a copy within a disk $cut" survives copy_within
	run_case "a copy that was sent to its destination $cut" survives copy_sent_to_destination
	run_case "a copy that was sent to its source $cut" survives copy_sent_to_source
	run_case "a copy that was sent to a source with write_back $cut" \
		copy_from_write_back_survives
	run_case "with write_back, a cut loses a plain write but not one with FUA" \
		write_back_keeps_only fua_then_plain
	run_case "with write_back, a cut loses a plain write but not one that was flushed" \
		write_back_keeps_only flushed_then_plain
}
