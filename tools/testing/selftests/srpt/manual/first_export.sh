#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 180
#
# The commands of the manual's first-export page lead to a mounted disk. One
# machine plays both hosts, with a software card for each.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/manual.sh"
. "$SUITE_DIR/lib/softib.sh"

readonly SAVED=/etc/rtslib-fb-target

# What a reader changes (a card), answers or pastes, and what keeps a test small and apart.
page_commands() {
	manual_commands first-export | sed -E \
		-e 's/mlx4_0/softib1/' \
		-e "s|/var/lib/disk0.img --size 1G|$TMP/disk0.img --size 8M|; s| /mnt\$| $TMP/mnt|" \
		-e "s|^srptctl host add .*|& <<<y|; s|^srptctl map .*|& >$TMP/said|" \
		-e "s|^disk=.*|disk=\$(grep -o '/dev/disk/by-id/[^,]*' $TMP/said)|"
}

# On one machine the initiator's own port gets a target too.
hide_own_port() {
	echo "d dgid=$(softib_gid 1 1)" >"$TMP/srp_daemon.conf"
	mount --bind "$TMP/srp_daemon.conf" /etc/srp_daemon.conf
	defer umount /etc/srp_daemon.conf
}

# The page finds the disk by a name that udev makes.
start_udev() {
	[[ ! -S /run/udev/control ]] || return 0
	/lib/systemd/systemd-udevd --daemon
	defer rm -rf /run/udev /dev/disk
	defer udevadm control --exit
}

follow_page() {
	mkdir -p "$TMP/mnt" $SAVED
	mount -t tmpfs saved $SAVED
	defer umount $SAVED
	defer targetctl clear
	defer srp_logout
	page_commands >"$TMP/page"
	# shellcheck source=/dev/null
	. "$TMP/page"
	defer umount "$TMP/mnt"

	head -c 64K /dev/urandom >"$TMP/data"
	dd if="$TMP/data" of="$TMP/mnt/data" conv=fsync status=none
	dd if="$TMP/mnt/data" bs=64K iflag=direct status=none | cmp - "$TMP/data"
	assert "$(status_field sessions write_bytes) >= 65536" "bytes through the target"
	assert_eq "$(jq -r '[.targets[].tpgs[].node_acls[].tag] | unique[]' $SAVED/saveconfig.json)" \
		web1 "the saved host"
}

softib_up
defer softib_down
defer reset_all
modprobe sd_mod
hide_own_port
start_udev
run_case "the first-export page ends in a mounted disk" follow_page
