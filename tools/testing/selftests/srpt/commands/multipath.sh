#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: LAB_UNITS=tools/testing/selftests/srpt/units
# timeout: 900
#
# Maintenance under verified I/O: one host follows the manual's multipath recipe, and
# another has a single path to a disk of its own. Neither may see an error.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/manual.sh"
. "$SUITE_DIR/lib/systemd.sh"
. "$SUITE_DIR/lib/commands.sh"

readonly WEB=2 OTHER=3 NEW_PORT=4 MIB=$((1 << 20))

# map_of DISK
map_of() {
	local serial

	serial=$(sed 's/.*: //; s/-//g' "$LIO"/core/*/"$1"/wwn/vpd_unit_serial)
	echo "/dev/mapper/36001405${serial:0:25}"
}

# start_writer NAME DEVICE
start_writer() {
	"$SUITE_DIR/lib/load.py" "$2" "$TMP/$1.mirror" --size $((MIB / 2)) --threads 2 \
		--pause 0.1 >"$TMP/$1.out" &
	WRITERS+=($!)
	wait_for 30 test -s "$TMP/$1.out"
}

# written HOST DEVICE: the bytes that this host has written through that port.
written() {
	sed -nE "/ device=rxe$2 .*address=[0-9.]*\.$1 |address=[0-9.]*\.$1 .* device=rxe$2 /{
		s/.* write_bytes=([0-9]+).*/\1/p}" "$STATUS/sessions" | tail -n 1
}

has_written_more() {
	(($(written "$1" "$2") + 0 > $3))
}

# carries_io HOST DEVICE
carries_io() {
	wait_for 30 has_written_more "$1" "$2" "$(($(written "$1" "$2") + 0))"
}

# undisturbed COMMAND...: the other host keeps its session, and gets no CHECK CONDITION.
undisturbed() {
	local before

	before=$(other_session)
	"$@"
	carries_io $OTHER 0
	kill -0 "${WRITERS[@]}" || fail "a host had an I/O error"
	assert_eq "$(other_session)" "$before" "the other host's session and errors"
}

other_session() {
	grep "address=$(address 0 $OTHER) " "$STATUS/sessions" | grep -oE '(^| )(id|errors)=[0-9]+'
}

has_size() {
	(($(blockdev --getsize64 "$1") == $2))
}

# grows DISK SIZE MIB
grows() {
	local map

	map=$(map_of "$1")
	ctl resize "$1" "$2"
	wait_for 10 klog_has 'Capacity data has changed'
	paste_hint 'on ESXi'
	paste_hint 'under multipath'
	wait_for 10 has_size "$map" $(($3 * MIB))
	dd if=/dev/urandom of="$map" bs=4k seek=$(($3 * 256 - 1)) count=1 oflag=direct status=none
}

maps_a_volume() {
	ctl disk add volume /dev/srpt/volume
	ctl map volume web
	paste_hint 'on ESXi'
	wait_for 40 test -b "$(map_of volume)"
	round_trip "$(map_of volume)"
}

unmaps() {
	local map

	map=$(map_of volume)
	ctl unmap volume web
	paste_hint 'under multipath'
	paste_hint 'on ESXi'
	wait_for 10 test ! -e "$map"
	assert_eq "$(grep -ls "${map##*/3}" /sys/block/*/device/wwid || true)" '' "the paths left"
}

assert_drains() {
	local before

	ctl drain 'rxe1 port 1'
	before=$(written $WEB 1)
	carries_io $WEB 0
	carries_io $WEB 0
	assert_eq "$(written $WEB 1)" "$before" "the bytes through the drained port"
	assert_match "$(sg_rtpg "$(map_of image)")" 'access state : 0x02'
}

drains() {
	refuses 'last path from other to own' drain rxe0/1
	assert_drains
	doctor 0
	assert_reported 'advice +paths: rxe1 port 1 is drained'
	paste_cure 'is drained'
	carries_io $WEB 1
}

# targetcli leaves all of a disk's LUNs in one group.
drains_a_common_group() {
	local file

	for file in "$SRPT"/*/tpgt_1/lun/lun_0/alua_tg_pt_gp; do
		put "$file" default_tg_pt_gp
		carries_io $WEB 0
	done
	carries_io $WEB 1
	assert_drains
	ctl undrain srpt1
	carries_io $WEB 1
}

# The old port is in use until the moment at which it is replaced.
replaces_target_port() {
	local old

	old=$(port_gid rxe1 1)
	rxe_up 2
	ctl host add web "$(address 2 $WEB)"
	ctl replace rxe1 rxe2
	assert_fails test -e "$SRPT/0x$old"
	login_from 2 $WEB
	carries_io $WEB 2
}

replaces_host_port() {
	ctl replace "$(address 2 $WEB)" "$(address 2 $NEW_PORT)"
	carries_io $WEB 0
	login_from 2 $NEW_PORT
	carries_io $NEW_PORT 2
}

writers_were_right() {
	kill "${WRITERS[@]}"
	wait_for 30 grep -q verified "$TMP/image.out"
	wait_for 30 grep -q verified "$TMP/own.out"
	cmp -n $((MIB / 2)) "$TMP"/image.{mirror,img}
	cmp -n $((MIB / 2)) "$TMP"/own.{mirror,img}
}

make_volume() {
	loop_device "$TMP/pool" 40
	vgcreate -q srpt "$LOOP" >/dev/null
	lvcreate -q -L 8M -n volume srpt >/dev/null
	defer vgchange -q -an srpt
}

stop_hosts() {
	pkill -KILL -f lib/load.py || true
	systemctl stop multipathd.socket multipathd
	dmsetup ls --target multipath | awk '/^3/ { print $1 }' | xargs -r dmsetup remove --force --retry
	rm /etc/multipath/conf.d/srp.conf /etc/udev/rules.d/70-srp.rules
}

start_hosts() {
	local name

	for name in image own; do
		ctl disk add $name "$TMP/$name.img" --size 4M
	done
	ctl host add web "$(address 0 $WEB)" "$(address 1 $WEB)"
	ctl host add other "$(address 0 $OTHER)"
	ctl map image web
	ctl map own other
	manual_commands linux-initiator multipath | grep -v '^apt install' | bash -e
	defer stop_hosts
	login_from 0 $WEB
	login_from 1 $WEB
	login_from 0 $OTHER
	find_disk 0
	wait_for 40 test -b "$(map_of image)"
	udevadm settle
	start_writer own "$DISK"
	start_writer image "$(map_of image)"
	carries_io $WEB 0
	carries_io $WEB 1
}

WRITERS=()
unmask systemd-udevd multipathd
systemctl start systemd-udevd
defer systemctl stop 'systemd-udevd*'
modprobe scsi_dh_alua
load_unregistered_initiator
make_volume
start_afresh
rxe_up 1
rxe_up 0
start_hosts
run_case "an image grows" undisturbed grows image 6M 6
run_case "a volume is mapped" undisturbed maps_a_volume
run_case "a volume grows by whole extents" undisturbed grows volume 13M 16
run_case "a volume is unmapped" undisturbed unmaps
run_case "a port is drained and undrained, but not a host's last" undisturbed drains
run_case "a port is drained that shares its ALUA group" undisturbed drains_a_common_group
run_case "a target's port is replaced" undisturbed replaces_target_port
run_case "a host's port is replaced" undisturbed replaces_host_port
run_case "every read was right, and the disks hold what was acknowledged" writers_were_right
