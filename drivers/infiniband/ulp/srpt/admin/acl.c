// SPDX-License-Identifier: GPL-2.0
/* An ACL's files: its session, its host's name and limits, and its block. */

#include "admin/acl.h"
#include "admin/attrib.h"
#include "admin/status.h"
#include "nexus/host.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"
#include "pr/pr.h"
#include "task/limit.h"

static ssize_t acl_info_show(struct config_item *item, char *page)
{
	return srpt_status_of_acl(acl_to_nacl(item), page);
}
CONFIGFS_ATTR_RO(acl_, info);

/* strim() would cut a UTF-8 character that ends in 0xa0, which is Latin-1's space. */
static char *trim(char *text)
{
	static const char blanks[] = " \t\r\n";
	size_t len = strlen(text);

	while (len && strchr(blanks, text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, blanks);
}

static ssize_t acl_tag_show(struct config_item *item, char *page)
{
	ssize_t len;

	mutex_lock(&srpt_mutex);
	len = sprintf(page, "%s\n", acl_to_nacl(item)->acl_tag);
	mutex_unlock(&srpt_mutex);
	return len;
}

/*
 * rtslib writes NULL to remove a tag. LIO's own function for this would also take
 * any name that begins so, and would keep the newline of an echo.
 */
static ssize_t acl_tag_store(struct config_item *item, const char *text,
			     size_t len)
{
	char *tag, *copy = kstrdup(text, GFP_KERNEL);
	ssize_t ret = len;

	if (!copy)
		return -ENOMEM;
	tag = trim(copy);
	if (strlen(tag) < MAX_ACL_TAG_SIZE) {
		srpt_paths_set_tag(acl_to_nacl(item),
				   strcmp(tag, "NULL") ? tag : "");
	} else {
		pr_err("an ACL's tag must have at most %d bytes\n",
		       MAX_ACL_TAG_SIZE - 1);
		ret = -EINVAL;
	}
	kfree(copy);
	return ret;
}
CONFIGFS_ATTR(acl_, tag);

/* SRP has no authentication, but "targetcli sessions detail" reads this. */
static ssize_t acl_authenticate_target_show(struct config_item *item,
					    char *page)
{
	return sprintf(page, "0\n");
}
CONFIGFS_ATTR_RO(acl_, authenticate_target);

/* The text is the path of another ACL, from the fabric's directory on. */
static struct se_node_acl *get_acl_at(char *path)
{
	const char *target = strsep(&path, "/"), *tpg = strsep(&path, "/");

	if (!path || !str_has_prefix(path, "acls/"))
		return NULL;
	return srpt_get_acl(target, tpg, path + strlen("acls/"));
}

static ssize_t acl_inherit_store(struct config_item *item, const char *text,
				 size_t len)
{
	struct se_node_acl *from, *to = acl_to_nacl(item);
	char *copy = kstrdup(text, GFP_KERNEL);
	int ret;

	if (!copy)
		return -ENOMEM;
	from = get_acl_at(trim(copy));
	kfree(copy);
	if (!from) {
		pr_err("inherit must name an ACL, as TARGET/TPG/acls/ACL\n");
		return -ENOENT;
	}
	ret = from == to ? 0 : srpt_pr_move_keys(from, to);
	target_put_nacl(from);
	return ret ?: len;
}

/* A script that reads all of an ACL's files must not fail at this one. */
static ssize_t acl_inherit_show(struct config_item *item, char *page)
{
	return 0;
}
CONFIGFS_ATTR(acl_, inherit);

static struct srpt_acl *item_to_acl(struct config_item *item)
{
	return srpt_to_acl(attrib_to_nacl(item));
}

/* Besides the values from @min to @max, each attribute takes 0 for "off". */
static int store_attrib(struct srpt_acl *acl, u32 *field, const char *name,
			const char *text, u32 min, u32 max)
{
	u32 value;
	int ret = srpt_parse_number(name, text, 0, max, &value);

	if (ret)
		return ret;
	if (value && value < min) {
		pr_err("%s must be 0 or at least %u\n", name, min);
		return -EINVAL;
	}
	mutex_lock(&srpt_mutex);
	if (*field != value) {
		WRITE_ONCE(*field, value);
		srpt_report_rearm();
		if (acl->blocked)
			srpt_close_nexuses_of_acl(&acl->se_acl);
		srpt_host_review(srpt_host_of(&acl->se_acl));
	}
	mutex_unlock(&srpt_mutex);
	return 0;
}

#define ACL_ATTRIB(name, min, max)                                             \
	static ssize_t acl_##name##_show(struct config_item *item, char *page) \
	{                                                                      \
		return sprintf(page, "%u\n",                                   \
			       READ_ONCE(item_to_acl(item)->name));            \
	}                                                                      \
	static ssize_t acl_##name##_store(struct config_item *item,            \
					  const char *text, size_t len)        \
	{                                                                      \
		struct srpt_acl *acl = item_to_acl(item);                      \
		int ret =                                                      \
			store_attrib(acl, &acl->name, #name, text, min, max);  \
		return ret ?: len;                                             \
	}                                                                      \
	CONFIGFS_ATTR(acl_, name)

ACL_ATTRIB(limit_iops, SRPT_MIN_IOPS, SRPT_MAX_RATE);
ACL_ATTRIB(limit_mbps, SRPT_MIN_MBPS, SRPT_MAX_RATE);
ACL_ATTRIB(limit_depth, 1, SRPT_MAX_RATE);
ACL_ATTRIB(blocked, 1, 1);

static struct configfs_attribute *acl_files[] = {
	&acl_attr_info,
	&acl_attr_tag,
	&acl_attr_inherit,
	NULL,
};

static struct configfs_attribute *acl_attribs[] = {
	&acl_attr_limit_iops,
	&acl_attr_limit_mbps,
	&acl_attr_limit_depth,
	&acl_attr_blocked,
	NULL,
};

static struct configfs_attribute *acl_auth_files[] = {
	&acl_attr_authenticate_target, NULL
};

void srpt_acl_set_ops(struct target_core_fabric_ops *ops)
{
	ops->tfc_tpg_nacl_base_attrs = acl_files;
	ops->tfc_tpg_nacl_attrib_attrs = acl_attribs;
	ops->tfc_tpg_nacl_auth_attrs = acl_auth_files;
}
