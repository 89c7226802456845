/* SPDX-License-Identifier: GPL-2.0 */
/* The replies in which a disk describes itself. */
#ifndef SRPT_REPLY_H
#define SRPT_REPLY_H

#include "wire/cdb.h"

/* No field that is amended lies beyond this. */
#define SRPT_AMENDED_LEN 16

/**
 * struct srpt_traits - What a disk should say of itself
 * @block: the size of its logical blocks
 * @physical_block: that of its physical ones, or 0 if LIO's backend knows it
 * @thin: it offers UNMAP, or WRITE SAME with that bit
 * @unmapped_is_zero: every block that is given to UNMAP then reads as zeros
 * @solid_state: it doesn't rotate, whatever LIO's backend says
 */
struct srpt_traits {
	u32 block;
	u32 physical_block;
	bool thin;
	bool unmapped_is_zero;
	bool solid_state;
};

bool srpt_amend_reply(const u8 *cdb, u8 *reply,
		      const struct srpt_traits *traits);

#endif
