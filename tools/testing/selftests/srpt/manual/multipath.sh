#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: LAB_UNITS=tools/testing/selftests/srpt/units
# timeout: 400
#
# The multipath recipe of the manual, under Debian's own services, fails over in the time
# that it promises. Nothing but the page's commands configures the initiator.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/manual.sh"
. "$SUITE_DIR/lib/softib.sh"
. "$SUITE_DIR/lib/systemd.sh"

# promised EVENT: the seconds in that row of the page's table.
promised() {
	sed -nE "s/^$1  +([0-9]+) seconds.*/\1/p" "$MANUAL/linux-initiator.rst" | grep .
}

export_on_both_ports() {
	local port

	load_target
	backstore ramdisk disk0
	for port in 1 2; do
		softib_use "$port"
		add_tpg
		add_lun 0
		add_acl
		enable_tpg
	done
}

active_paths() {
	(($(dmsetup status --target multipath | tr : '\n' | grep -Ec '^[0-9]+ A ' || true) == $1))
}

stop_multipath() {
	systemctl stop multipathd.socket multipathd
	dmsetup remove_all --force
	rm /etc/multipath/conf.d/srp.conf /etc/udev/rules.d/70-srp.rules
}

follow_page() {
	local command

	# The packages are installed already, and the guest has no network.
	manual_commands linux-initiator multipath | grep -v '^apt install' | bash -e
	defer stop_multipath
	while read -r command; do
		bash -c "$command" 2>/dev/null
	done < <(srptctl status | sed -n 's/^ *Linux login: //p')
	wait_for 40 active_paths 2
	udevadm settle
	MAP=$(echo /dev/mapper/36001405*)
}

# Writes and reads back until $TMP/stop exists, and prints the longest pause in seconds.
measure_pauses() {
	python3 - "$MAP" "$TMP" <<-'END'
		import mmap, os, sys, time
		disk = os.open(sys.argv[1], os.O_RDWR | os.O_DIRECT)
		sent, got = mmap.mmap(-1, 4096), mmap.mmap(-1, 4096)
		open(f"{sys.argv[2]}/started", "w").close()
		longest = 0
		while not os.path.exists(f"{sys.argv[2]}/stop"):
		    sent[:] = os.urandom(4096)
		    began = time.monotonic()
		    assert os.pwrite(disk, sent, 0) == os.preadv(disk, [got], 0) and sent[:] == got[:]
		    longest = max(longest, time.monotonic() - began)
		    time.sleep(0.01)
		print(f"{longest:.1f}")
	END
}

# fails_over EVENT BREAK MEND: each of these commands is one word.
fails_over() {
	local load pause

	rm -f "$TMP"/{started,stop}
	measure_pauses >"$TMP/pause" &
	load=$!
	defer put "$TMP/stop" ''
	wait_for 20 test -e "$TMP/started"
	"$2"
	wait_for 40 active_paths 1
	: >"$TMP/stop"
	wait "$load"
	pause=$(<"$TMP/pause")
	note "I/O paused for $pause s"
	"$3"
	wait_for 40 active_paths 2
	assert "${pause%.*} >= 1" "a pause, which shows that the path was in use"
	assert "${pause%.*} < $(promised "$1")" "the pause"
}

pull_cable() {
	softib_link 2 down
}

plug_cable() {
	softib_link 2 up
}

unmask systemd-udevd multipathd
systemctl start systemd-udevd
defer systemctl stop 'systemd-udevd*'
SOFTIB_CABLES='1 2' softib_up
defer reset_all
export_on_both_ports
follow_page
run_case "a path that the target ends" fails_over 'The target ends a path' disable_tpg enable_tpg
run_case "a cable that is pulled" fails_over 'A cable is pulled' pull_cable plug_cable
