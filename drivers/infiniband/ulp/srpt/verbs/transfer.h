/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA of one command: its data, or its table of descriptors. */
#ifndef SRPT_TRANSFER_H
#define SRPT_TRANSFER_H

#include <rdma/rw.h>

#include "verbs/buffer.h"
#include "wire/wire.h"

struct srpt_conn;

/* A transfer is a cursor over our buffer and the initiator's descriptors. */
struct srpt_transfer {
	struct srpt_buffer *local;
	const u8 *descs; /* the descriptors in the IU, if there is no table */
	struct srpt_buffer *table; /* the descriptors that were fetched */
	enum ib_wr_opcode opcode;
	u32 len;
	u32 built; /* bytes that have a work request */
	u32 next_desc;
	struct srpt_extent remote; /* what is left of the current descriptor */
	bool synced; /* srpt_transfer_end() must sync the buffer for the CPU */
	/* These describe the piece in flight of a read that needs a region. */
	bool registered;
	struct scatterlist piece;
	struct rdma_rw_ctx rw;
};

void srpt_transfer_table(struct srpt_transfer *xfer, struct srpt_conn *conn,
			 struct srpt_buffer *table,
			 const struct srpt_data *data);
enum srpt_wire_error srpt_check_table(struct srpt_buffer *table,
				      const struct srpt_data *data);
void srpt_transfer_data(struct srpt_transfer *xfer, struct srpt_conn *conn,
			struct srpt_buffer *local, struct srpt_buffer *table,
			const struct srpt_data *data, u32 len);
bool srpt_transfer_build(struct srpt_transfer *xfer, struct srpt_conn *conn);
void srpt_transfer_unregister(struct srpt_transfer *xfer,
			      struct srpt_conn *conn);

/**
 * srpt_transfer_end() - Give a transfer's buffer back to the CPU
 * @xfer: the transfer, which need not have been begun
 *
 * Context: Any, by the transfer's owner.
 */
static inline void srpt_transfer_end(struct srpt_transfer *xfer)
{
	if (likely(!xfer->synced))
		return;
	xfer->synced = false;
	srpt_buffer_sync_for_cpu(xfer->local, xfer->len);
}

/**
 * srpt_transfer_unfinished() - Find out whether a transfer has more to build
 * @xfer: the transfer
 *
 * Context: Any, by the transfer's owner.
 * Return: whether some bytes have no work request yet.
 */
static inline bool srpt_transfer_unfinished(const struct srpt_transfer *xfer)
{
	return xfer->built < xfer->len;
}

#endif
