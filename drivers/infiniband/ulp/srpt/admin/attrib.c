// SPDX-License-Identifier: GPL-2.0
/*
 * The fabric's files in configfs, and LIO's questions about their values. Each
 * writable file accepts what it shows, because targetcli restores it from that.
 */

#include <linux/sizes.h>

#include "admin/attrib.h"
#include "admin/status.h"
#include "base/params.h"
#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"
#include "listen/client.h"
#include "listen/listeners.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"

const struct srpt_attribs srpt_default_attribs = {
	.srp_max_rdma_size = SZ_64K,
	.srp_max_rsp_size = 256,
	.srp_sq_size = 4096,
	.demo_mode_write_protect = 1,
};

static int parse_number(const char *name, const char *text, u32 min, u32 max,
			u32 *value)
{
	char digits[24];

	if (strscpy(digits, text, sizeof(digits)) > 0 &&
	    !kstrtou32(strim(digits), 0, value) && *value >= min &&
	    *value <= max)
		return 0;
	pr_err("%s must be a number from %u to %u\n", name, min, max);
	return -EINVAL;
}

static struct srpt_tpg *item_to_tpg(struct config_item *item)
{
	return srpt_to_tpg(attrib_to_tpg(item));
}

static int store_attrib(struct srpt_tpg *tpg, u32 *field, const char *name,
			const char *text, u32 min, u32 max)
{
	u32 value;
	int ret = parse_number(name, text, min, max, &value);

	if (ret)
		return ret;
	/* Sessions keep the terms of their login, but demo mode ends at once. */
	mutex_lock(&srpt_mutex);
	WRITE_ONCE(*field, value);
	srpt_quirk_restore_acls(&tpg->se_tpg);
	srpt_review_dynamic_nexuses();
	mutex_unlock(&srpt_mutex);
	srpt_match_ports();
	return 0;
}

#define TPG_ATTRIB(name, min, max)                                             \
	static ssize_t tpg_##name##_show(struct config_item *item, char *page) \
	{                                                                      \
		return sprintf(page, "%u\n",                                   \
			       READ_ONCE(item_to_tpg(item)->attribs.name));    \
	}                                                                      \
	static ssize_t tpg_##name##_store(struct config_item *item,            \
					  const char *text, size_t len)        \
	{                                                                      \
		struct srpt_tpg *tpg = item_to_tpg(item);                      \
		int ret = store_attrib(tpg, &tpg->attribs.name, #name, text,   \
				       min, max);                              \
		return ret ?: len;                                             \
	}                                                                      \
	CONFIGFS_ATTR(tpg_, name)

TPG_ATTRIB(srp_max_rdma_size, SZ_64K, SZ_16M);
TPG_ATTRIB(srp_max_rsp_size, 40, 1024);
TPG_ATTRIB(srp_sq_size, 4, 65535);
TPG_ATTRIB(use_srq, 0, 1);
TPG_ATTRIB(generate_node_acls, 0, 1);
TPG_ATTRIB(cache_dynamic_acls, 0, 1);
TPG_ATTRIB(demo_mode_write_protect, 0, 1);
TPG_ATTRIB(prod_mode_write_protect, 0, 1);

static ssize_t store_port(const char *text, size_t len, bool may_stop)
{
	u32 port;
	int ret = parse_number("rdma_cm_port", text, 0, U16_MAX, &port);

	if (!ret && (port || may_stop))
		ret = srpt_cm_rdma_listen(port);
	return ret ?: len;
}

static ssize_t fabric_rdma_cm_port_show(struct config_item *item, char *page)
{
	return sprintf(page, "%u\n", READ_ONCE(srpt_params.rdma_cm_port));
}

static ssize_t fabric_rdma_cm_port_store(struct config_item *item,
					 const char *text, size_t len)
{
	return store_port(text, len, true);
}
CONFIGFS_ATTR(fabric_, rdma_cm_port);

/* Each TPG shows the fabric's port too, because targetcli saves only those. */
static ssize_t tpg_rdma_cm_port_show(struct config_item *item, char *page)
{
	return fabric_rdma_cm_port_show(item, page);
}

/* A TPG saved without a listener must not stop one that was set up since. */
static ssize_t tpg_rdma_cm_port_store(struct config_item *item,
				      const char *text, size_t len)
{
	return store_port(text, len, false);
}
CONFIGFS_ATTR(tpg_, rdma_cm_port);

static ssize_t fabric_version_show(struct config_item *item, char *page)
{
	return sprintf(page, "srpt-ng " SRPT_VERSION "\n");
}
CONFIGFS_ATTR_RO(fabric_, version);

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

static struct configfs_attribute *tpg_attribs[] = {
	&tpg_attr_srp_max_rdma_size,
	&tpg_attr_srp_max_rsp_size,
	&tpg_attr_srp_sq_size,
	&tpg_attr_use_srq,
	&tpg_attr_rdma_cm_port,
	&tpg_attr_generate_node_acls,
	&tpg_attr_cache_dynamic_acls,
	&tpg_attr_demo_mode_write_protect,
	&tpg_attr_prod_mode_write_protect,
	NULL,
};

static struct configfs_attribute *fabric_files[] = { &fabric_attr_version,
						     NULL };
static struct configfs_attribute *discovery_files[] = {
	&fabric_attr_rdma_cm_port, NULL
};
static struct configfs_attribute *acl_files[] = { &acl_attr_info, &acl_attr_tag,
						  NULL };
static struct configfs_attribute *acl_auth_files[] = {
	&acl_attr_authenticate_target, NULL
};

static int demo_mode(struct se_portal_group *se_tpg)
{
	struct srpt_tpg *tpg = srpt_to_tpg(se_tpg);

	return srpt_quirk_serves_dynamic_acls(
		READ_ONCE(tpg->attribs.generate_node_acls));
}

/* LIO keeps every dynamic ACL, and srpt_tpg_prune() applies the attribute. */
static int demo_mode_cache(struct se_portal_group *se_tpg)
{
	return 1;
}

static int demo_mode_write_protect(struct se_portal_group *se_tpg)
{
	return READ_ONCE(srpt_to_tpg(se_tpg)->attribs.demo_mode_write_protect);
}

static int prod_mode_write_protect(struct se_portal_group *se_tpg)
{
	return READ_ONCE(srpt_to_tpg(se_tpg)->attribs.prod_mode_write_protect);
}

void srpt_attrib_set_ops(struct target_core_fabric_ops *ops)
{
	ops->tfc_wwn_attrs = fabric_files;
	ops->tfc_discovery_attrs = discovery_files;
	ops->tfc_tpg_attrib_attrs = tpg_attribs;
	ops->tfc_tpg_nacl_base_attrs = acl_files;
	ops->tfc_tpg_nacl_auth_attrs = acl_auth_files;
	ops->tpg_check_demo_mode = demo_mode;
	ops->tpg_check_demo_mode_cache = demo_mode_cache;
	ops->tpg_check_demo_mode_write_protect = demo_mode_write_protect;
	ops->tpg_check_prod_mode_write_protect = prod_mode_write_protect;
}
