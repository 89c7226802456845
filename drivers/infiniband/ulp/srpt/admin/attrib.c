// SPDX-License-Identifier: GPL-2.0
/*
 * The files of the fabric and its TPGs, and LIO's questions about their values.
 * Each attribute accepts what it shows, because targetcli restores it from that.
 */

#include <linux/sizes.h>

#include "admin/attrib.h"
#include "admin/gateway.h"
#include "base/params.h"
#include "lio/quirks_session.h"
#include "lio/quirks_backing.h"
#include "listen/client.h"
#include "listen/listeners.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"
#include "pr/pr.h"

const struct srpt_attribs srpt_default_attribs = {
	.srp_max_rdma_size = SZ_64K,
	.srp_max_rsp_size = 256,
	.srp_sq_size = 4096,
	.demo_mode_write_protect = 1,
};

int srpt_parse_number(const char *name, const char *text, u32 min, u32 max,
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
	int ret = srpt_parse_number(name, text, min, max, &value);

	if (ret)
		return ret;
	/* Sessions keep the terms of their login, but demo mode ends at once. */
	mutex_lock(&srpt_mutex);
	WRITE_ONCE(*field, value);
	srpt_pr_restore_acls(&tpg->se_tpg);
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

static ssize_t tpg_write_back_show(struct config_item *item, char *page)
{
	struct srpt_tpg *tpg = item_to_tpg(item);

	return srpt_write_back_show(&tpg->write_back, &tpg->se_tpg, page);
}

static ssize_t tpg_write_back_store(struct config_item *item, const char *text,
				    size_t len)
{
	struct srpt_tpg *tpg = item_to_tpg(item);
	int ret = srpt_write_back_set(&tpg->write_back, &tpg->se_tpg, text,
				      READ_ONCE(tpg->role) == SRPT_ROLE_SINGLE);

	return ret ?: len;
}
CONFIGFS_ATTR(tpg_, write_back);

static ssize_t store_port(const char *text, size_t len, bool may_stop)
{
	u32 port;
	int ret = srpt_parse_number("rdma_cm_port", text, 0, U16_MAX, &port);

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

static void note_resize(struct srpt_lun_stats *stats)
{
	WRITE_ONCE(stats->resized, true);
}

/* LIO doesn't notice that a disk has grown, so whoever grows it says so here. */
static ssize_t tpg_lun_resized_store(struct config_item *item, const char *text,
				     size_t len)
{
	struct se_portal_group *se_tpg = to_tpg(item);
	u32 lun, index;
	int ret = srpt_parse_number("lun_resized", text, 0, U32_MAX, &lun);

	if (ret)
		return ret;
	if (!srpt_quirk_lun_index(se_tpg, lun, &index)) {
		pr_err("lun_resized must be a LUN of its TPG\n");
		return -ENXIO;
	}
	srpt_stats_for_tpg(index, se_tpg, note_resize);
	return len;
}

/* A script that reads all of a TPG's files must not fail at this one. */
static ssize_t tpg_lun_resized_show(struct config_item *item, char *page)
{
	return 0;
}
CONFIGFS_ATTR(tpg_, lun_resized);

CONFIGFS_ATTR(srpt_, fence);
CONFIGFS_ATTR(srpt_, role);
CONFIGFS_ATTR_RO(srpt_, backend_commands);

static struct configfs_attribute *tpg_files[] = {
	&tpg_attr_lun_resized,
	&srpt_attr_fence,
	&srpt_attr_role,
	&srpt_attr_backend_commands,
	NULL,
};

static struct configfs_attribute *tpg_attribs[] = {
	&tpg_attr_srp_max_rdma_size,
	&tpg_attr_srp_max_rsp_size,
	&tpg_attr_srp_sq_size,
	&tpg_attr_use_srq,
	&tpg_attr_write_back,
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
	ops->tfc_tpg_base_attrs = tpg_files;
	ops->tfc_tpg_attrib_attrs = tpg_attribs;
	ops->tpg_check_demo_mode = demo_mode;
	ops->tpg_check_demo_mode_cache = demo_mode_cache;
	ops->tpg_check_demo_mode_write_protect = demo_mode_write_protect;
	ops->tpg_check_prod_mode_write_protect = prod_mode_write_protect;
}
