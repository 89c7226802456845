// SPDX-License-Identifier: GPL-2.0
/*
 * Narrows the claim of an UNMAP or an EXTENDED COPY to the blocks that it
 * writes. Until then it holds up every later write to its disk, so the worker
 * reads its parameter list at once, ahead of the command's turn.
 */

#include <linux/slab.h>

#include "lio/copy.h"
#include "task/blocker.h"
#include "task/command.h"

static int plan_visit(struct srpt_cmd *cmd, u32 index,
		      struct srpt_blocks blocks)
{
	struct srpt_visit *visit = kzalloc(sizeof(*visit), GFP_KERNEL);

	if (!visit)
		return -ENOMEM;
	visit->disk = srpt_disk_get(index);
	if (!visit->disk) {
		kfree(visit);
		return -ENODEV;
	}
	cmd->visit = visit;
	visit->blocks = blocks;
	visit->entry.cmd = cmd;
	visit->entry.disk = visit->disk;
	visit->entry.client = &cmd->lunq->client;
	return 0;
}

/*
 * A copy whose list is invalid, or whose destination is unknown, will be refused.
 *
 * A copy to another disk may be the retry of an older one whose list is still on its
 * way. So it first waits here for a block that no disk has, but that a vague claim
 * covers. Copies therefore claim their destinations in their order of arrival.
 */
static int narrow_copy(struct srpt_cmd *cmd, const u8 *list, u32 len)
{
	struct srpt_blocks here = {}, blocks = {};
	u32 index = SRPT_NO_DISK;
	struct srpt_copy copy;
	int ret = 0;

	if (!srpt_check_copy(list, len))
		blocks = srpt_segments_span(list, len);
	if (blocks.count && srpt_parse_copy(list, len, 0, &copy))
		index = srpt_copy_find_named(cmd->q->set->session, cmd->req.lun,
					     copy.destination);
	cmd->task.claimed = index;
	if (index == cmd->lunq->disk->backing.index) {
		here = blocks;
	} else if (index != SRPT_NO_DISK) {
		here = (struct srpt_blocks){ U64_MAX, 1 };
		ret = plan_visit(cmd, index, blocks);
	}
	srpt_roster_narrow(&cmd->entry, here);
	return ret;
}

/*
 * The worker calls this for a parked command whose claim is vague. Returns 0 once
 * it is not, -EINPROGRESS while the list is being fetched, or an error for which
 * the command must be answered with BUSY.
 */
int srpt_footprint_find(struct srpt_cmd *cmd)
{
	u32 len = min_t(u32, cmd->req.data.len, PAGE_SIZE);
	const u8 *cdb = cmd->req.cdb, *list = srpt_cmd_peek(cmd, len);
	struct srpt_entry *entry = &cmd->entry;
	int ret = 0;

	if (IS_ERR(list))
		return PTR_ERR(list);
	if (cdb[0] == UNMAP && len == cmd->req.data.len)
		srpt_roster_narrow(entry, srpt_unmapped_span(list, len));
	else if (cdb[0] == EXTENDED_COPY && cmd->lunq->disk->backing.emulated)
		ret = narrow_copy(cmd, list, len);
	else if (srpt_cdb_lists_segments(cdb))
		srpt_roster_narrow(entry, srpt_copied_span(list, len));
	else
		srpt_roster_narrow(entry, SRPT_ALL_BLOCKS);
	srpt_cmd_end_peek(cmd);
	return ret;
}
