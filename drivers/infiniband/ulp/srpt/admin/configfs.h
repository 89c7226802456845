/* SPDX-License-Identifier: GPL-2.0 */
/* Registers the fabric with LIO, which makes its directory in configfs. */
#ifndef SRPT_CONFIGFS_H
#define SRPT_CONFIGFS_H

int srpt_configfs_init(void);
void srpt_configfs_exit(void);

#endif
