/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_DISTRO_H
#define SRPTCTL_DISTRO_H

const char *distro_install_targetcli(void);
const char *distro_upgrade_rtslib(void);
const char *distro_install_headers(void);
const char *distro_update_initramfs(void);
const char *distro_signing_key(void);

#endif
