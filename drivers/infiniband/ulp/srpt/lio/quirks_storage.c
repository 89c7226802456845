// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the block device or the file that a backstore has open. Its path won't
 * do, since that may have come to mean another disk.
 *
 * Defect: only the backends' private headers say where they keep these. So the
 * first members of their structures are repeated here. That would still compile
 * if they moved, so what is found there is checked.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: power/flushes.sh, every case.
 *
 * The caller holds a reference to a LUN of the device, which keeps it open.
 */

#include <linux/blkdev.h>
#include <linux/uaccess.h>

#include "lio/quirks_storage.h"

#define FILEIO_NAME_LEN 256
#define FILEIO_ASYNC 0x08

/* This is the start of struct iblock_dev. */
struct block_backstore {
	struct se_device dev;
	unsigned char path[SE_UDEV_PATH_LEN];
	u32 flags;
	struct bio_set bios;
	struct block_device *bdev;
};

/* This is the start of struct fd_dev. */
struct file_backstore {
	struct se_device dev;
	u32 flags;
	unsigned char path[FILEIO_NAME_LEN];
	u32 numbers[4];
	unsigned long long size;
	struct file *file;
	struct file *protection_file;
	void *host;
};

/* Unlike strcmp(), this compiles to a comparison of words. */
#define backend_is(dev, literal) \
	(!memcmp((dev)->transport->name, literal, sizeof(literal)))

bool srpt_is_block(const struct se_device *dev)
{
	return backend_is(dev, "iblock");
}

bool srpt_is_file(const struct se_device *dev)
{
	return backend_is(dev, "fileio");
}

bool srpt_is_user(const struct se_device *dev)
{
	return backend_is(dev, "user");
}

static void *unknown_layout(struct se_device *dev)
{
	pr_err_ratelimited(
		"can't find the storage of backstore %s in this kernel, and so refuses to write to it; upgrade srpt-ng\n",
		config_item_name(&dev->dev_group.cg_item));
	return NULL;
}

/* Only a block device has the queue that its own disk has. */
static noinline bool is_bdev(struct block_device *bdev)
{
	struct request_queue *own, *disks;
	struct gendisk *disk;

	return !get_kernel_nofault(own, &bdev->bd_queue) &&
	       !get_kernel_nofault(disk, &bdev->bd_disk) &&
	       !get_kernel_nofault(disks, &disk->queue) && own && own == disks;
}

/* Takes an iblock backstore. Returns NULL if its layout is not the known one. */
struct block_device *srpt_bdev_of(struct se_device *dev)
{
	struct block_backstore *block = container_of(dev, typeof(*block), dev);
	static bool checked;

	/* The layout is the same for every device, and the check is slow. */
	if (unlikely(!READ_ONCE(checked))) {
		if (!is_bdev(block->bdev))
			return unknown_layout(dev);
		WRITE_ONCE(checked, true);
	}
	return block->bdev;
}

/* Does the same for a fileio backstore. */
struct file *srpt_file_of(struct se_device *dev)
{
	struct file_backstore *image = container_of(dev, typeof(*image), dev);

	return image->host == dev->se_hba->hba_ptr ? image->file :
						     unknown_layout(dev);
}

/* Takes a backstore whose file srpt_file_of() has found. */
enum srpt_file_mode srpt_file_mode(struct se_device *dev)
{
	struct file_backstore *image = container_of(dev, typeof(*image), dev);

	if (image->flags & FILEIO_ASYNC)
		return SRPT_FILE_DIRECT;
	return image->file->f_flags & O_DSYNC ? SRPT_FILE_SYNCHRONOUS :
						SRPT_FILE_BUFFERED;
}

/* Takes the same. Returns NULL unless it has T10 protection information. */
struct file *srpt_protection_file_of(struct se_device *dev)
{
	return container_of(dev, struct file_backstore, dev)->protection_file;
}
