// SPDX-License-Identifier: GPL-2.0
/*
 * Narrows the claim of an UNMAP or an EXTENDED COPY to the blocks that it
 * writes. Until then it holds up every later write to its disk, so the worker
 * reads its parameter list at once, ahead of the command's turn.
 */

#include <linux/slab.h>

#include "lio/quirks_copy.h"
#include "task/command.h"
#include "task/disk.h"
#include "task/footprint.h"
#include "task/roster.h"

static const struct srpt_blocks no_blocks, all_blocks = { 0, U64_MAX };

static int visit(struct srpt_cmd *cmd, const struct se_device *dev,
		 struct srpt_blocks blocks)
{
	cmd->other_disk = srpt_disk_get(dev);
	if (!cmd->other_disk)
		return -ENOMEM;
	cmd->guest = kzalloc(sizeof(*cmd->guest), GFP_KERNEL);
	if (!cmd->guest)
		return -ENOMEM;
	cmd->guest->cmd = cmd;
	return srpt_roster_visit(cmd, blocks) ? 0 : -EBUSY;
}

/* LIO refuses a copy that can't be parsed, or whose destination is unknown. */
static int narrow_copy(struct srpt_cmd *cmd, const u8 *list, u32 len)
{
	const struct se_device *dev = NULL;
	struct srpt_copy copy;
	bool here;

	if (srpt_parse_copy(list, len, &copy) && copy.blocks.count)
		dev = srpt_quirk_find_named(cmd->q->set->session, cmd->req.lun,
					    copy.destination);
	here = dev && dev == cmd->lunq->disk->dev;
	srpt_roster_narrow(cmd, here ? copy.blocks : no_blocks);
	return dev && !here ? visit(cmd, dev, copy.blocks) : 0;
}

/*
 * The worker calls this for a parked command whose footprint is unknown. Returns
 * 0 once it is known, -EINPROGRESS while the list is being fetched, or an error
 * for which the command must be answered with BUSY.
 */
int srpt_footprint_find(struct srpt_cmd *cmd)
{
	u32 len = min_t(u32, cmd->req.data.len, PAGE_SIZE);
	bool unmap = cmd->req.cdb[0] == UNMAP;
	const u8 *list;
	int ret = 0;

	if (unmap ? len < cmd->req.data.len : !cmd->lunq->emulated) {
		srpt_roster_narrow(cmd, all_blocks);
		return 0;
	}
	list = srpt_cmd_peek(cmd, len);
	if (IS_ERR(list))
		return PTR_ERR(list);
	if (unmap)
		srpt_roster_narrow(cmd, srpt_unmapped_span(list, len));
	else
		ret = narrow_copy(cmd, list, len);
	srpt_cmd_end_peek(cmd);
	return ret;
}
