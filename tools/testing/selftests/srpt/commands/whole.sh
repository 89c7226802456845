#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
#
# A command is carried out whole or not at all, whatever fails or is killed, and
# whatever runs beside it.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"

readonly JOURNAL=/run/srptctl.journal

# fails_on DEVICE: the LUN on that port can't be made. The disk is made before it.
fails_on() {
	mount -t tmpfs -o ro hidden "$(tpg_of "$1")/lun"
	defer umount "$(tpg_of "$1")/lun"
	refuses 'Could not create LUN' disk add failed "$TMP/failed.img" --size 1M
	assert_fails test -e "$TMP/failed.img"
}

cannot_save() {
	defer srp_logout
	login_from 0 2
	mount -o remount,ro "${SAVED_CONFIG%/*}"
	defer mount -o remount,rw "${SAVED_CONFIG%/*}"
	refuses "can't write .*Read-only" host remove web
	assert_eq "$(status_field sessions state)" live "the state of the host's session"
}

# leave_space PAGES: in the directory of the saved file.
leave_space() {
	local directory=${SAVED_CONFIG%/*}

	rm -f "$SAVED_CONFIG.old"
	mount -o "remount,size=$(($(du -sk "$directory" | cut -f1) + 4 * $1))k" "$directory"
	defer mount -o remount,size=64M "$directory"
}

space_for_one_copy() {
	defer srp_logout
	login_from 0 2
	leave_space $((($(stat -c %s "$SAVED_CONFIG") + 4095) / 4096))
	refuses "can't write .*No space" host remove web
	assert_eq "$(status_field sessions state)" live "the state of the host's session"
}

# Nothing can be renamed over a mount point, and only the rename finds that out.
late_failure() {
	local status=0

	ctl host add lost "$(address 0 3)"
	mount --bind "$SAVED_CONFIG" "$SAVED_CONFIG"
	SAID=$(srptctl host remove lost 2>&1) || status=$?
	umount "$SAVED_CONFIG"
	assert_said 'is made, but not saved'
	assert_eq $status 1 "the exit status"
	assert_fails test -e "$(acl_of 0 3)"
	ctl host remove lost
	assert_saved_is_running
}

damaged_file() {
	cp "$SAVED_CONFIG" "$TMP/good.json"
	defer cp "$TMP/good.json" "$SAVED_CONFIG"
	jq '.storage_objects += [{plugin: "Block", name: "typo", dev: "/dev/none"}]' \
		"$TMP/good.json" >"$SAVED_CONFIG"
	refuses 'is damaged .*typo has an unknown plugin' block web
	truncate -s 100 "$SAVED_CONFIG"
	refuses 'is damaged' block web
}

# stop_halfway NAME: sets CALLER, and WORKER to its child, which is stopped just as it has
# begun the backstore. At the lowest priority it can't get far while this shell watches.
stop_halfway() {
	taskset -pc 0 "$BASHPID" >/dev/null
	chrt --idle 0 srptctl disk add "$1" "$TMP/$1.img" --size 1M &>/dev/null &
	CALLER=$!
	wait_for 60 test -s "$JOURNAL"
	until compgen -G "$LIO/core/*/$1" >/dev/null; do
		[[ -d /proc/$CALLER ]] || fail "the disk was never made"
		pause 0.002
	done
	read -r WORKER <"/proc/$CALLER/task/$CALLER/children" || true
	kill -STOP "$WORKER"
	assert_fails grep "$1" "$SAVED_CONFIG"
}

assert_added() {
	assert_eq "$(jq --arg name "/backstores/fileio/$1" \
		'[.targets[].tpgs[].luns[] | select(.storage_object == $name)] | length' \
		"$SAVED_CONFIG")" 2 "the number of saved LUNs"
	assert_saved_is_running
}

caller_killed() {
	stop_halfway orphan
	kill -KILL "$CALLER"
	kill -CONT "$WORKER"
	wait_for 30 test ! -e "$JOURNAL"
	assert_added orphan
}

worker_killed() {
	stop_halfway retried
	kill -KILL "$WORKER"
	wait "$CALLER"
	assert_added retried
}

both_killed() {
	stop_halfway resumed
	kill -KILL "$CALLER" "$WORKER"
	ctl limit web --depth 8
	assert_said 'first finishing .*disk add resumed'
	assert_added resumed
}

side_by_side() {
	local name pid pids=()

	for name in left right; do
		ctl disk add "$name" "$TMP/$name.img" --size 1M &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	assert_added left
	assert_added right
}

start_afresh
rxe_up 1
rxe_up 0
ctl host add web "$(address 0 2)"
for device in 0 1; do
	run_case "an error on rxe$device takes back the disk and its image" fails_on $device
done
run_case "a change that can't be saved is not made" cannot_save
run_case "nor is one that has space for only one of its files" space_for_one_copy
run_case "a removal whose save fails after all stays made, and says so" late_failure
run_case "a damaged file is not overwritten" damaged_file
run_case "a change goes on when srptctl is killed" caller_killed
run_case "srptctl finishes a change whose process is killed" worker_killed
run_case "the next change finishes one that was killed altogether" both_killed
run_case "two changes at once both take effect" side_by_side
