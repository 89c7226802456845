# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that start services, and so change the machine's configuration.

[[ $(</proc/cmdline) == *LAB_UNITS=* ]] || skip "needs the kernel arguments in its header"

# unmask SERVICE...: the lab masks what Debian starts early, as most tests do without it.
unmask() {
	(cd /run/systemd/system && rm -f "${@/%/.service}")
	systemctl daemon-reload
}
