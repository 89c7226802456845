#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A new user with nothing configured pastes what doctor prints, and nothing else,
# until a disk is mounted.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/softib.sh"
. "$SUITE_DIR/lib/admin.sh"

readonly MOUNT=/mnt/srp SAMPLE=/var/lib/srp_disk0.img MAX_STEPS=16

# Prints the first finding that has commands and is not in $TMP/done, and then
# its commands. Like the user, it takes errors and warnings before the rest.
next_step() {
	{ srptctl doctor || true; } | awk -v file="$TMP/done" '
		BEGIN { while ((getline line <file) > 0) done[line] }
		/^[a-z]/ { finding = $0; rank = /^(error|warning)/ ? 1 : 2 }
		sub(/^ +run( on the initiator)?( \([^)]*\))?: /, "") && !(finding in done) {
			if (!(rank in first))
				step[rank] = first[rank] = finding
			if (first[rank] == finding)
				step[rank] = step[rank] "\n" $0
		}
		END { print 1 in step ? step[1] : step[2] }'
}

# opensm detaches at once, and a person is slower than its first sweep.
wait_for_opensm() {
	local guid

	[[ $1 =~ opensm\ -g\ (0x[0-9a-f]+) ]] || return 0
	guid=${BASH_REMATCH[1]}
	wait_for 10 test -s "/run/opensm-$guid.pid"
	defer stop_opensm "$guid"
	wait_for 30 has_lid "$guid"
}

has_lid() {
	srptctl status --json | jq -e --arg guid "${1#0x}" \
		'any(.ports[]; .guid == $guid and .state == "Active")' >/dev/null
}

stop_opensm() {
	kill -KILL "$(<"/run/opensm-$1.pid")"
	rm -r "/run/opensm-$1.pid" "/var/cache/opensm/${1#0x}"
	wait_for 10 no_manager_on "$(with_colons "$1")"
}

# A port loses its IsSM bit when the manager's files are closed.
no_manager_on() {
	local gid

	gid=$(grep -l ":$1$" /sys/class/infiniband/softib?/ports/?/gids/0)
	((!($(<"${gid%/gids/0}/cap_mask") & 2)))
}

walk() {
	local steps step command

	[[ ! -e $SAMPLE ]] || skip "$SAMPLE exists, and would be overwritten"
	hide_saved_config
	defer rm -f "$SAMPLE"
	defer end_exports
	: >"$TMP/done"
	for ((steps = 0; steps < MAX_STEPS; steps++)); do
		! mountpoint -q "$MOUNT" || break
		mapfile -t step < <(next_step)
		note "${step[0]}"
		echo "${step[0]}" >>"$TMP/done"
		for command in "${step[@]:1}"; do
			note "    $command"
			# The first login is meant to be refused.
			bash -c "$command" >/dev/null 2>>"$TMP/errors" || true
			wait_for_opensm "$command"
			[[ $command != *add_target* ]] || wait_for_disk
		done
	done
	mountpoint -q "$MOUNT" || fail "nothing is mounted: $(<"$TMP/errors") $(srptctl doctor)"
	echo "a new user was here" >"$MOUNT/file"
	umount "$MOUNT"
	rmdir "$MOUNT"
	grep -q "a new user was here" "$SAMPLE"
	doctor 0
	assert_reported 'ok +saved'
}

wait_for_disk() {
	HOST=$(srp_hosts)
	[[ -z $HOST ]] || find_disk 0
}

# The devices of "make lab", before it starts opensm and loads the module.
infiniband() {
	rxe_up
	softib_load
	walk
}

roce() {
	rxe_up
	walk
}

start_dbus
run_case "from two cabled InfiniBand cards to a mounted disk" infiniband
run_case "from a RoCE card to a mounted disk" roce
