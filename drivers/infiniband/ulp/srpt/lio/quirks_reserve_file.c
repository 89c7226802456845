// SPDX-License-Identifier: GPL-2.0
/*
 * Makes durable the file in which LIO saves a device's reservations for APTPL.
 *
 * Defect: LIO never syncs the file, takes a short write for a whole one, and in
 * most service actions ignores a failure to write it.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_reservations.sh, "is on the disk at GOOD" and "can't be saved".
 */

#include <linux/configfs.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/slab.h>

#include "lio/quirks_reserve.h"

/* LIO reveals the directory only through its attribute in configfs. */
static int read_dbroot(struct se_device *dev, char *page)
{
	struct config_item *root = &dev->dev_group.cg_subsys->su_group.cg_item;
	struct configfs_attribute *const *attr;

	for (attr = root->ci_type->ct_attrs; *attr; attr++)
		if (!strcmp((*attr)->ca_name, "dbroot"))
			return (*attr)->show(root, page);
	return -ENOENT;
}

static struct file *open_from_root(const char *path, int flags)
{
	struct file *file;

	/* Newer kernels give a workqueue's thread an empty root. */
#ifdef scoped_with_init_fs
	scoped_with_init_fs()
#endif
		file = filp_open(path, flags, 0);
	return file;
}

/* Opens the device's file, or else the directory that it is in. */
static struct file *open_saved(struct se_device *dev, bool directory)
{
	/* The attribute may fill a page, and the second has room for the rest. */
	char *path = kzalloc(2 * PAGE_SIZE, GFP_KERNEL);
	int len = path ? read_dbroot(dev, path) : -ENOMEM;
	struct file *file = ERR_PTR(len);

	if (len >= 0) {
		snprintf(strchrnul(path, '\n'), PAGE_SIZE, "/pr/%s%s",
			 directory ? "" : "aptpl_",
			 directory ? "" : dev->t10_wwn.unit_serial);
		/* If LIO couldn't open the file to write, neither can we. */
		file = open_from_root(path, directory ? O_DIRECTORY : O_RDWR);
	}
	kfree(path);
	return file;
}

/* LIO ends the file with its only NUL. */
static bool is_whole(struct file *file)
{
	loff_t last = i_size_read(file_inode(file)) - 1;
	char byte;

	return last >= 0 && kernel_read(file, &byte, 1, &last) == 1 && !byte;
}

static int sync_saved(struct se_device *dev, bool directory)
{
	struct file *file = open_saved(dev, directory);
	int ret;

	if (IS_ERR(file))
		return PTR_ERR(file);
	ret = directory || is_whole(file) ? vfs_fsync(file, 0) : -EIO;
	fput(file);
	return ret;
}

static int report(struct se_device *dev, int error)
{
	if (error)
		pr_err_ratelimited(
			"the reservations of backstore %s can't be saved (%pe); check the directory pr in LIO's dbroot, and its free space\n",
			config_item_name(&dev->dev_group.cg_item),
			ERR_PTR(error));
	return error;
}

/* Returns an error if LIO has no directory to save in. */
int srpt_aptpl_check(struct se_device *dev)
{
	struct file *directory = open_saved(dev, true);

	if (!IS_ERR(directory))
		fput(directory);
	return report(dev, PTR_ERR_OR_ZERO(directory));
}

/* Returns 0 once all that LIO has just saved would survive a power cut. */
int srpt_aptpl_sync(struct se_device *dev)
{
	return report(dev, sync_saved(dev, false) ?: sync_saved(dev, true));
}

/*
 * LIO rewrites the file even without APTPL. If a power cut left it empty, rtslib
 * would not restore the backstore. Nothing in it is promised, so errors don't count.
 */
void srpt_aptpl_sync_unused(struct se_device *dev)
{
	sync_saved(dev, false);
}
