// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the file in which a device's reservations are saved for APTPL.
 *
 * Defect: LIO makes a change first, and then empties the file and writes it
 * anew. It never syncs, and mostly ignores a failure. So we save each result
 * before the change is made: in a spare file, and then in LIO's. Whenever
 * LIO's file is torn, the spare is whole. Between changes, the spare is empty.
 * Listed as aptpl-unsynced.
 * Test: reservations/persistent.sh, "is on the disk at GOOD" and "can't be saved".
 */

#include "probes.h"

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#ifdef HAVE_HEX_HEADER
#include <linux/hex.h>
#endif
#include <linux/sizes.h>

#include "pr/internal.h"

#define LIO_FILE "aptpl_"
#define SPARE_FILE "spare_"
/* This holds over 50,000 registrations. */
#define MAX_FILE_SIZE SZ_16M
/* A record's text is at most this much longer than the names in it. */
#define RECORD_TEXT_LEN 512
#define NO_RECORDS "No Registrations or Reservations"
#define PORT_ID_FIELD "initiator_port_id="

/* This is LIO's format. LIO and rtslib pass over a line that they don't know. */
static char *print_record(char *at, const struct srpt_pr_record *record,
			  u8 type, u32 number)
{
	at += sprintf(at, "PR_REG_START: %u\nsa_res_key=%llu\nres_holder=%d\n",
		      number, record->key, !!type);
	/* Some releases of Linux 6.1 read "08" as octal, and drop the holder. */
	if (type)
		at += sprintf(at, "res_type=%0*x\nres_scope=00\n",
			      type < 8 ? 2 : 1, type);
	at += sprintf(at, "initiator_fabric=%s\ninitiator_node=%s\n",
		      record->fabric, record->initiator);
	if (record->session_id[0])
		at += sprintf(at, "initiator_sid=%s\n", record->session_id);
	if (record->port_id.known)
		at += sprintf(at, PORT_ID_FIELD "0x%16phN\n",
			      record->port_id.raw);
	/* This tells a gateway that the key is no leftover of an older driver. */
	if (record->absent)
		at += sprintf(at, "acl_absent=1\n");
	at += sprintf(at,
		      "res_all_tg_pt=%d\nmapped_lun=%llu\ntarget_fabric=%s\n",
		      record->all_ports, record->mapped_lun, record->fabric);
	at += sprintf(
		at, "target_node=%s\ntpgt=%u\nport_rtpi=%u\ntarget_lun=%llu\n",
		record->target, record->tpg_tag, record->relative_port,
		record->target_lun);
	return at + sprintf(at, SRPT_RECORD_END " %u\n", number);
}

/* The result is NULL, or for kvfree(). */
static char *print_plan(struct srpt_pr_plan *plan)
{
	char *text = kvcalloc(plan->end - plan->records + 1,
			      sizeof(*plan->end) + RECORD_TEXT_LEN, GFP_KERNEL);
	struct srpt_pr_record *record;
	char *at = text;
	u32 number = 0;

	if (!text)
		return NULL;
	srpt_for_each_record(record, plan)
		if (plan->aptpl && record->key)
			at = print_record(at, record,
					  record == plan->holder ? plan->type :
								   0,
					  number++);
	if (!number)
		strscpy(text, NO_RECORDS, RECORD_TEXT_LEN);
	return text;
}

/* Reads the "0x" and 32 digits with which @text begins, if it does. */
bool srpt_pr_read_port_id(const char *text, u8 *port_id)
{
	return !strncasecmp(text, "0x", 2) &&
	       strnlen(text + 2, 2 * SRPT_ID_LEN) == 2 * SRPT_ID_LEN &&
	       !hex2bin(port_id, text + 2, SRPT_ID_LEN);
}

static bool has_line(const char *record, size_t len, const char *field,
		     const char *value)
{
	const char *at = strnstr(record, field, len);

	return at && str_has_prefix(at + strlen(field), value) &&
	       at[strlen(field) + strlen(value)] == '\n';
}

/* Gives an ACL of @target the port ID that the text of a saved file has for it. */
void srpt_pr_recall_port_id(struct se_node_acl *acl, const char *target,
			    const char *text)
{
	u8 port_id[SRPT_ID_LEN];
	const char *end, *id;

	for (; (end = strstr(text, SRPT_RECORD_END)); text = end + 1) {
		id = strnstr(text, PORT_ID_FIELD, end - text);
		if (id &&
		    has_line(text, end - text,
			     "initiator_node=", acl->initiatorname) &&
		    has_line(text, end - text, "target_node=", target) &&
		    srpt_pr_read_port_id(id + strlen(PORT_ID_FIELD), port_id))
			srpt_acl_set_port_id(acl, port_id);
	}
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
	/* The attribute may fill a page, and the second holds the rest. */
	char *path = kzalloc(2 * PAGE_SIZE, GFP_KERNEL);
	int len = path ? srpt_lio_read_dbroot(dev, path) : -ENOMEM;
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
 * Saves what is in force, since LIO may have written an older state for another
 * fabric meanwhile. A failure loses nothing, since the spare then stays.
 */
int srpt_pr_end_save(struct se_device *dev)
{
	struct srpt_pr_plan *plan = srpt_lio_take_plan(dev, 0, GFP_KERNEL);
	char *text = plan ? print_plan(plan) : NULL;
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
		ret = srpt_pr_end_save(dev);
	if (ret)
		return ret;
	ret = write_saved(dev, SPARE_FILE, text) ?: sync_saved(dev, NULL);
	if (!ret) {
		ret = write_saved(dev, LIO_FILE, text) ?: sync_saved(dev, NULL);
		if (ret && srpt_pr_end_save(dev) && !is_whole(dev, LIO_FILE))
			return rely_on_spare(dev);
	}
	if (ret)
		empty_spare(dev);
	return ret;
}

/*
 * Saves the result of a change. Only if this returns 0 may the caller make it, and
 * then must call srpt_pr_end_save(). The disk's reservations are locked for both.
 */
int srpt_pr_begin_save(struct se_device *dev, struct srpt_pr_plan *plan)
{
	char *text = print_plan(plan);
	int ret = text ? write_both(dev, text) : -ENOMEM;

	kvfree(text);
	/* Without APTPL, nothing is promised. */
	if (!ret || !(plan->aptpl || plan->was.aptpl))
		return 0;
	pr_err_ratelimited(
		"the reservations of backstore %s can't be saved (%pe), so they stay as they are; check the directory pr in LIO's dbroot, and its free space\n",
		config_item_name(&dev->dev_group.cg_item), ERR_PTR(ret));
	return -EIO;
}

/*
 * Returns what was last saved, for kvfree(), or an error. That is -EBADMSG if
 * it is lost. @torn tells whether LIO's own file is. The reservations are locked.
 */
char *srpt_pr_read_saved(struct se_device *dev, bool *torn)
{
	char *text = read_saved(dev, LIO_FILE);

	*torn = text == ERR_PTR(-EBADMSG);
	if (!*torn)
		return text;
	text = read_saved(dev, SPARE_FILE);
	return IS_ERR(text) ? ERR_PTR(-EBADMSG) : text;
}
