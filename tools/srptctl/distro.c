// SPDX-License-Identifier: GPL-2.0
/* What a cure must say differently on Debian, Ubuntu, Proxmox and the Fedora family. */
#include <fnmatch.h>

#include "distro.h"
#include "fs.h"
#include "output.h"

/* RHEL and its rebuilds have this file too. */
static bool is_fedora_family(void)
{
	return fs_exists("/etc/redhat-release");
}

const char *distro_install_targetcli(void)
{
	return is_fedora_family() ? "dnf install targetcli" :
				    "apt install targetcli-fb";
}

/* pip's rtslib would save in another directory than Debian's. */
const char *distro_upgrade_rtslib(void)
{
	return is_fedora_family() ? "dnf upgrade python3-rtslib" :
				    "apt install python3-rtslib-fb";
}

/* Returns NULL if the running kernel has its headers. */
const char *distro_install_headers(void)
{
	const char *release = fs_text("/proc/sys/kernel", "osrelease");
	const char *prefix = "apt install linux-headers";

	if (fs_exists("/lib/modules/%s/build", release))
		return NULL;
	if (is_fedora_family())
		prefix = "dnf install kernel-devel";
	else if (!fnmatch("*-pve", release, 0))
		prefix = "apt install proxmox-headers";
	return format("%s-%s", prefix, shell_word(release));
}

const char *distro_update_initramfs(void)
{
	return is_fedora_family() ? "dracut -f" : "update-initramfs -u";
}

const char *distro_signing_key(void)
{
	static const char ubuntu[] = "/var/lib/shim-signed/mok/MOK.der";

	return fs_exists(ubuntu) ? ubuntu : "/var/lib/dkms/mok.pub";
}
