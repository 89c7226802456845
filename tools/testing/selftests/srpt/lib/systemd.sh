# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that start services, and so change the machine's configuration.

[[ $(</proc/cmdline) == *LAB_UNITS=* ]] || skip "needs the kernel arguments in its header"

# The lab masks udev, since most tests do without it.
start_udev_service() {
	rm -f /run/systemd/system/systemd-udev{d,-trigger}.service
	systemctl daemon-reload
	systemctl start systemd-udevd
	defer systemctl stop 'systemd-udevd*'
}
