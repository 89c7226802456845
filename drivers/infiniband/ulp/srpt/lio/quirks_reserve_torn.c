// SPDX-License-Identifier: GPL-2.0
/*
 * Loads a device's saved registrations anew, when their file is torn.
 *
 * Defect: rtslib loads as much of a torn file as there is.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "a power cut at any point".
 */

#include <linux/slab.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_reserve.h"

#define RECORD_ROOM 1024
#define LOST_KEY 0xdead

static int parse_all(struct se_device *dev, const char *text, char *record,
		     struct list_head *parsed)
{
	const char *end;
	int ret = 0;

	while (!ret && (end = strstr(text, SRPT_RECORD_END))) {
		strscpy(record, text,
			min_t(size_t, end - text + 1, RECORD_ROOM));
		ret = srpt_parse_record(dev, record, parsed);
		text = end + strlen(SRPT_RECORD_END);
	}
	return ret;
}

/* Nobody knows who was fenced, so everybody is, by a holder that never comes. */
static void fence_all(struct se_lun *lun, char *record,
		      struct list_head *parsed)
{
	struct se_portal_group *se_tpg = lun->lun_tpg;
	struct se_device *dev = srpt_device_at(lun);
	struct t10_pr_registration *reg;

	list_for_each_entry(reg, parsed, pr_reg_aptpl_list)
		srpt_forget_saved(reg);
	snprintf(
		record, RECORD_ROOM,
		"initiator_node=unknown,target_node=%s,sa_res_key=%d,res_holder=1,res_type=%d",
		se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg), LOST_KEY,
		SRPT_EXCLUSIVE_ACCESS);
	srpt_parse_record(dev, record, parsed);
	pr_err("the saved reservations of backstore %s are torn, so it is reserved under the key %#x until a host preempts or clears that\n",
	       config_item_name(&dev->dev_group.cg_item), LOST_KEY);
}

/* LIO has restored it from the torn file, if its mapping came before our LUN. */
static bool is_in_force(struct se_device *dev,
			const struct t10_pr_registration *saved)
{
	struct t10_pr_registration *reg;
	struct se_portal_group *se_tpg;
	bool found = false;

	srpt_lock_device(dev);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list) {
		se_tpg = reg->pr_reg_nacl->se_tpg;
		found |= reg->pr_reg_bin_isid == saved->pr_reg_bin_isid &&
			 !strcmp(reg->pr_reg_nacl->initiatorname,
				 saved->pr_iport) &&
			 !strcmp(se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg),
				 saved->pr_tport) &&
			 se_tpg->se_tpg_tfo->tpg_get_tag(se_tpg) ==
				 saved->pr_reg_tpgt;
	}
	srpt_unlock_device(dev);
	return found;
}

/* @lun is our first of its device. @spare is the text to load, or NULL if there is none. */
void srpt_reload_torn(struct se_lun *lun, const char *spare)
{
	char *record = kmalloc(RECORD_ROOM, GFP_KERNEL | __GFP_NOFAIL);
	struct se_device *dev = srpt_device_at(lun);
	struct t10_pr_registration *reg;
	LIST_HEAD(parsed);

	if (!spare || parse_all(dev, spare, record, &parsed))
		fence_all(lun, record, &parsed);
	kfree(record);
	list_for_each_entry(reg, &parsed, pr_reg_aptpl_list)
		if (is_in_force(dev, reg))
			srpt_forget_saved(reg);
	srpt_forget_unrestored(dev);
	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	list_splice_tail(&parsed, &dev->t10_pr.aptpl_reg_list);
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
}
