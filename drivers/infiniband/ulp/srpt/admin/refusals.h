/* SPDX-License-Identifier: GPL-2.0 */
/* The debugfs file of recent refusals and disconnects. */
#ifndef SRPT_REFUSALS_H
#define SRPT_REFUSALS_H

#include <linux/fs.h>

extern const struct file_operations srpt_refusals_fops;

#endif
