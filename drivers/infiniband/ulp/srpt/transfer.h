/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_TRANSFER_H
#define SRPT_TRANSFER_H

#include <rdma/rw.h>

#include "buffer.h"
#include "wire.h"

struct srpt_channel;

/* A cursor over our buffer and the initiator's descriptors. */
struct srpt_transfer {
	struct srpt_buffer *local;
	const u8 *descs; /* in the IU, or else */
	struct srpt_buffer *table;
	enum ib_wr_opcode opcode;
	u32 len;
	u32 built; /* bytes that have a work request */
	u32 next_desc;
	struct srpt_extent remote; /* what is left of the current descriptor */
	/* The piece in flight of a read that needs a memory region */
	bool registered;
	struct scatterlist piece;
	struct rdma_rw_ctx rw;
};

void srpt_transfer_table(struct srpt_transfer *xfer, struct srpt_channel *ch,
			 struct srpt_buffer *table,
			 const struct srpt_data *data);
enum srpt_wire_error srpt_check_table(struct srpt_buffer *table,
				      const struct srpt_data *data);
void srpt_transfer_data(struct srpt_transfer *xfer, struct srpt_channel *ch,
			struct srpt_buffer *local, struct srpt_buffer *table,
			const struct srpt_data *data, u32 len);
bool srpt_transfer_build(struct srpt_transfer *xfer, struct srpt_channel *ch);
void srpt_transfer_unregister(struct srpt_transfer *xfer,
			      struct srpt_channel *ch);
void srpt_transfer_end(struct srpt_transfer *xfer, struct srpt_channel *ch);

static inline bool srpt_transfer_unfinished(const struct srpt_transfer *xfer)
{
	return xfer->built < xfer->len;
}

#endif
