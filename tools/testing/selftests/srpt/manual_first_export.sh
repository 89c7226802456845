#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 180
#
# The commands of the manual's first-export page lead to a mounted disk. One
# machine plays both hosts, with a software card for each.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
. "$SUITE_DIR/lib/manual.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly SAVED=/etc/rtslib-fb-target

# What a reader changes (cards and a GID) or pastes, and what keeps a test small and apart.
# shellcheck disable=SC2016 # the page expands it
page_commands() {
	manual_commands first-export | sed -E \
		-e 's/mlx5_0/softib0/; s/mlx4_0/softib1/' \
		-e "s/fe80(:[0-9a-f]{4}){7}/$(</sys/class/infiniband/softib1/ports/1/gids/0)/" \
		-e "s|/var/lib/disk0.img 1G|$TMP/disk0.img 8M|; s| /mnt\$| $TMP/mnt|" \
		-e 's/^echo disk=.*/eval "$(&)"/' \
		-e "s/^ls -l .*/wait_for 20 eval '&'/"
}

# The page finds the disk by a name that udev makes.
start_udev() {
	[[ ! -S /run/udev/control ]] || return 0
	/lib/systemd/systemd-udevd --daemon
	defer rm -r /run/udev /dev/disk
	defer udevadm control --exit
}

follow_page() {
	mkdir -p "$TMP/mnt" $SAVED
	mount -t tmpfs saved $SAVED
	defer umount $SAVED
	page_commands >"$TMP/page"
	# shellcheck source=/dev/null
	. "$TMP/page"
	defer umount "$TMP/mnt"

	head -c 64K /dev/urandom >"$TMP/data"
	dd if="$TMP/data" of="$TMP/mnt/data" conv=fsync status=none
	dd if="$TMP/mnt/data" bs=64K iflag=direct status=none | cmp - "$TMP/data"
	assert_match "$(<"$SRPT/version")" '^srpt-ng' "the driver that targetcli loaded"
	assert "$(status_field sessions write_bytes) >= 65536" "bytes through the target"
	assert_eq "$(jq -r '.targets[].wwn' $SAVED/saveconfig.json)" "ib.$(softib_gid 0 1)" \
		"the saved target"
}

softib_up
defer softib_down
defer reset_all
modprobe sd_mod
start_dbus
start_udev
run_case "the first-export page ends in a mounted disk" follow_page
