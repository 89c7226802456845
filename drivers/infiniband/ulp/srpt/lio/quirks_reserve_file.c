// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the file in which a device's reservations are saved for APTPL.
 *
 * Defect: LIO makes a change first, and then empties the file and writes it
 * anew. It never syncs, and mostly ignores a failure. So we save each result
 * before LIO is given the change: in a spare file, and then in LIO's. Whenever
 * LIO's file is torn, the spare is whole. Between changes, the spare is empty.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "is on the disk at GOOD" and "can't be saved".
 */

#include <linux/configfs.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "lio/quirks_reserve.h"

#define LIO_FILE "aptpl_"
#define SPARE_FILE "spare_"
/* This is room for over 50,000 registrations. */
#define MAX_FILE_SIZE SZ_16M

/* LIO reveals the directory only through its attribute in configfs. */
static int read_dbroot(struct se_device *dev, char *page)
{
	struct config_group *root = &dev->dev_group.cg_subsys->su_group;
	struct configfs_attribute *attr = srpt_lio_attribute(root, "dbroot");

	return attr ? attr->show(&root->cg_item, page) : -ENOENT;
}

static struct file *open_from_root(const char *path, int flags)
{
	struct file *file;

	/* Newer kernels give a workqueue's thread an empty root. */
#ifdef scoped_with_init_fs
	scoped_with_init_fs()
#endif
		file = filp_open(path, flags, 0600);
	return file;
}

/* Opens one of the device's files, or with no @prefix their directory. */
static struct file *open_saved(struct se_device *dev, const char *prefix,
			       int flags)
{
	/* The attribute may fill a page, and the second has room for the rest. */
	char *path = kzalloc(2 * PAGE_SIZE, GFP_KERNEL);
	int len = path ? read_dbroot(dev, path) : -ENOMEM;
	struct file *file = ERR_PTR(len);

	if (len >= 0) {
		snprintf(strchrnul(path, '\n'), PAGE_SIZE, "/pr/%s%s",
			 prefix ?: "", prefix ? dev->t10_wwn.unit_serial : "");
		file = open_from_root(path, flags);
	}
	kfree(path);
	return file;
}

/* A whole file ends with its only NUL. Any other gives -EBADMSG. */
static char *read_whole(struct file *file)
{
	loff_t size = i_size_read(file_inode(file)), at = 0;
	ssize_t len;
	char *text;

	if (size < 2 || size > MAX_FILE_SIZE)
		return ERR_PTR(-EBADMSG);
	text = kvmalloc(size, GFP_KERNEL);
	if (!text)
		return ERR_PTR(-ENOMEM);
	len = kernel_read(file, text, size, &at);
	if (len == size && strnlen(text, size) == size - 1)
		return text;
	kvfree(text);
	return ERR_PTR(len < 0 ? len : -EBADMSG);
}

/* The result is an error, or for kvfree(). */
static char *read_saved(struct se_device *dev, const char *prefix)
{
	struct file *file = open_saved(dev, prefix, O_RDONLY);
	char *text;

	if (IS_ERR(file))
		return ERR_CAST(file);
	text = read_whole(file);
	fput(file);
	return text;
}

static bool is_whole(struct se_device *dev, const char *prefix)
{
	char *text = read_saved(dev, prefix);

	if (IS_ERR(text))
		return false;
	kvfree(text);
	return true;
}

static int write_saved(struct se_device *dev, const char *prefix,
		       const char *text)
{
	struct file *file =
		open_saved(dev, prefix, O_WRONLY | O_CREAT | O_TRUNC);
	ssize_t len = strlen(text) + 1, written;
	loff_t at = 0;
	int ret;

	if (IS_ERR(file))
		return PTR_ERR(file);
	written = kernel_write(file, text, len, &at);
	if (written == len)
		ret = vfs_fsync(file, 0);
	else
		ret = written < 0 ? written : -ENOSPC;
	fput(file);
	return ret;
}

static int sync_saved(struct se_device *dev, const char *prefix)
{
	struct file *file = open_saved(dev, prefix, O_RDONLY);
	int ret;

	if (IS_ERR(file))
		return PTR_ERR(file);
	ret = vfs_fsync(file, 0);
	fput(file);
	return ret;
}

/* Stock LIO or another fabric may tear the file later, when the spare is old. */
static void empty_spare(struct se_device *dev)
{
	struct file *file = open_saved(dev, SPARE_FILE, O_WRONLY | O_TRUNC);

	if (!IS_ERR(file))
		fput(file);
}

/*
 * Ends what srpt_aptpl_begin() has begun, by saving what is in force. A failure
 * loses nothing, since the spare then stays. The reservations are locked.
 */
int srpt_aptpl_finish(struct se_device *dev)
{
	struct srpt_plan *plan = srpt_plan_take(dev, 0);
	bool aptpl = dev->t10_pr.pr_aptpl_active;
	char *text = plan ? srpt_plan_text(plan, aptpl) : NULL;
	int ret = text ? write_saved(dev, LIO_FILE, text) : -ENOMEM;

	if (!ret)
		empty_spare(dev);
	kvfree(text);
	kvfree(plan);
	return ret;
}

/* A restore uses the spare once LIO's file is torn on the disk too. */
static int rely_on_spare(struct se_device *dev)
{
	return sync_saved(dev, LIO_FILE) ?: sync_saved(dev, NULL);
}

static int write_both(struct se_device *dev, const char *text)
{
	int ret = 0;

	/* The spare is not given up while it is the only whole one. */
	if (is_whole(dev, SPARE_FILE) && !is_whole(dev, LIO_FILE))
		ret = srpt_aptpl_finish(dev);
	if (ret)
		return ret;
	ret = write_saved(dev, SPARE_FILE, text) ?: sync_saved(dev, NULL);
	if (!ret) {
		ret = write_saved(dev, LIO_FILE, text) ?: sync_saved(dev, NULL);
		if (ret && srpt_aptpl_finish(dev) && !is_whole(dev, LIO_FILE))
			return rely_on_spare(dev);
	}
	if (ret)
		empty_spare(dev);
	return ret;
}

/*
 * Saves the result of a change, which the caller makes only if this returns 0.
 * @plan is freed, and is NULL if there was no memory for it. @aptpl is what the
 * change leaves in LIO's flag. The reservations are locked.
 */
int srpt_aptpl_begin(struct se_device *dev, struct srpt_plan *plan, bool aptpl)
{
	char *text = plan ? srpt_plan_text(plan, aptpl) : NULL;
	int ret = text ? write_both(dev, text) : -ENOMEM;

	kvfree(text);
	kvfree(plan);
	/* LIO rewrites its file even without APTPL, when nothing is promised. */
	if (!ret || !(aptpl || dev->t10_pr.pr_aptpl_active))
		return 0;
	pr_err_ratelimited(
		"the reservations of backstore %s can't be saved (%pe), so they stay as they are; check the directory pr in LIO's dbroot, and its free space\n",
		config_item_name(&dev->dev_group.cg_item), ERR_PTR(ret));
	return ret;
}

/* Begins and finishes a change in which LIO leaves the file alone. */
int srpt_aptpl_save(struct se_device *dev, struct srpt_plan *plan)
{
	int ret = srpt_aptpl_begin(dev, plan, true);

	if (!ret)
		empty_spare(dev);
	return ret;
}

/*
 * Returns what was last saved, for kvfree(), or an error. That is -EBADMSG if
 * it is lost. @torn tells whether LIO's own file is. The reservations are locked.
 */
char *srpt_aptpl_read(struct se_device *dev, bool *torn)
{
	char *text = read_saved(dev, LIO_FILE);

	*torn = text == ERR_PTR(-EBADMSG);
	if (!*torn)
		return text;
	text = read_saved(dev, SPARE_FILE);
	return IS_ERR(text) ? ERR_PTR(-EBADMSG) : text;
}
