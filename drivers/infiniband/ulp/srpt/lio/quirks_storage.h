/* SPDX-License-Identifier: GPL-2.0 */
/* The block device or the file that a backstore has open. */
#ifndef SRPT_QUIRKS_STORAGE_H
#define SRPT_QUIRKS_STORAGE_H

#include <target/target_core_backend.h>

/* How a fileio backstore writes to its file. */
enum srpt_file_mode {
	SRPT_FILE_BUFFERED,
	SRPT_FILE_SYNCHRONOUS, /* through the page cache, with O_DSYNC */
	SRPT_FILE_DIRECT, /* by aio, but for WRITE SAME */
};

bool srpt_is_block(const struct se_device *dev);
bool srpt_is_file(const struct se_device *dev);
bool srpt_is_user(const struct se_device *dev);
struct block_device *srpt_bdev_of(struct se_device *dev);
struct file *srpt_file_of(struct se_device *dev);
struct file *srpt_protection_file_of(struct se_device *dev);
enum srpt_file_mode srpt_file_mode(struct se_device *dev);

#endif
