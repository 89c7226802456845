// SPDX-License-Identifier: GPL-2.0
/* From an initiator's descriptors to RDMA work requests. */

#include "channel.h"
#include "hca.h"
#include "main.h"
#include "transfer.h"

#define DESC_LEN sizeof(struct srp_direct_buf)
/* Invalidate, register, read */
#define WRS_PER_REGISTERED_READ 3

/* Then rdma_rw maps the pages for itself, and our own mapping stays idle. */
static bool needs_mr(const struct srpt_transfer *xfer, struct srpt_channel *ch)
{
	return unlikely(ch->qp.reads_need_mr) &&
	       xfer->opcode == IB_WR_RDMA_READ;
}

static void begin(struct srpt_transfer *xfer, struct srpt_channel *ch,
		  enum ib_wr_opcode opcode, struct srpt_buffer *local, u32 len)
{
	xfer->local = local;
	xfer->opcode = opcode;
	xfer->len = len;
	xfer->built = 0;
	if (!needs_mr(xfer, ch))
		srpt_buffer_to_device(local, len);
}

/* Gives the buffer back to the CPU. Harmless if no transfer was begun. */
void srpt_transfer_end(struct srpt_transfer *xfer, struct srpt_channel *ch)
{
	if (xfer->len && !needs_mr(xfer, ch))
		srpt_buffer_to_cpu(xfer->local, xfer->len);
	xfer->len = 0;
}

void srpt_transfer_table(struct srpt_transfer *xfer, struct srpt_channel *ch,
			 struct srpt_buffer *table,
			 const struct srpt_data *data)
{
	xfer->remote = data->table;
	begin(xfer, ch, IB_WR_RDMA_READ, table, data->table.len);
}

enum srpt_wire_error srpt_check_table(struct srpt_buffer *table,
				      const struct srpt_data *data)
{
	enum srpt_wire_error error;
	u64 total = 0;
	u32 at, len;

	for (at = 0; at < data->table.len; at += len) {
		len = min(srpt_buffer_run(table, at), data->table.len - at);
		error = srpt_sum_descriptors(srpt_buffer_virt(table, at),
					     len / DESC_LEN, &total);
		if (error)
			return error;
	}
	return total == data->len ? SRPT_WIRE_OK : SRPT_WIRE_DESC_TOTAL;
}

/* The descriptors have been checked to add up to @len or more. */
void srpt_transfer_data(struct srpt_transfer *xfer, struct srpt_channel *ch,
			struct srpt_buffer *local, struct srpt_buffer *table,
			const struct srpt_data *data, u32 len)
{
	xfer->descs = data->descs;
	xfer->table = table;
	xfer->next_desc = 0;
	xfer->remote.len = 0;
	begin(xfer, ch,
	      data->dir == SRPT_DATA_IN ? IB_WR_RDMA_WRITE : IB_WR_RDMA_READ,
	      local, len);
}

static void find_remote(struct srpt_transfer *xfer)
{
	while (!xfer->remote.len) {
		u32 at = xfer->next_desc++ * DESC_LEN;
		const u8 *desc = xfer->table ?
					 srpt_buffer_virt(xfer->table, at) :
					 xfer->descs + at;

		xfer->remote = srpt_read_descriptor(desc, 0);
	}
}

/* The bytes that are contiguous on both sides. */
static u32 next_piece(const struct srpt_transfer *xfer)
{
	return min3(xfer->len - xfer->built, xfer->remote.len,
		    srpt_buffer_run(xfer->local, xfer->built));
}

static void advance(struct srpt_transfer *xfer, u32 len)
{
	xfer->built += len;
	xfer->remote.va += len;
	xfer->remote.len -= len;
}

static void add_wr(struct srpt_transfer *xfer, struct srpt_channel *ch)
{
	struct ib_rdma_wr *rdma = srpt_sendq_add(ch, xfer->opcode);
	int max_sges = xfer->opcode == IB_WR_RDMA_READ ? ch->qp.max_read_sges :
							 ch->qp.max_write_sges;
	u32 len, start = xfer->built;

	rdma->remote_addr = xfer->remote.va;
	rdma->rkey = xfer->remote.key;
	while (rdma->wr.num_sge < max_sges && (len = next_piece(xfer))) {
		rdma->wr.sg_list[rdma->wr.num_sge++] = (struct ib_sge){
			.addr = srpt_buffer_dma(xfer->local, xfer->built),
			.length = len,
			.lkey = ch->qp.lkey,
		};
		advance(xfer, len);
	}
	srpt_sendq_added_bytes(ch, xfer->built - start);
}

/* One piece at a time, so that a command needs one context and one region. */
static bool add_registered_read(struct srpt_transfer *xfer,
				struct srpt_channel *ch)
{
	u32 len, port = ch->port->num;
	int ret;

	if (!srpt_sendq_has_room(&ch->sq, WRS_PER_REGISTERED_READ))
		return false;
	find_remote(xfer);
	len = next_piece(xfer);
	sg_init_one(&xfer->piece, srpt_buffer_virt(xfer->local, xfer->built),
		    len);
	ret = rdma_rw_ctx_init(&xfer->rw, ch->qp.qp, port, &xfer->piece, 1, 0,
			       xfer->remote.va, xfer->remote.key,
			       DMA_FROM_DEVICE);
	if (ret < 0) {
		if (ret != -EAGAIN)
			srpt_channel_close(ch, SRPT_QUEUE_ERROR,
					   "a buffer could not be registered");
		return false;
	}
	xfer->registered = true;
	srpt_sendq_add_chain(ch, rdma_rw_ctx_wrs(&xfer->rw, ch->qp.qp, port,
						 NULL, NULL));
	advance(xfer, len);
	return true;
}

/*
 * Returns false if the send queue filled up. A read that returns true may still
 * be unfinished, and is then queued again when its piece is done.
 */
bool srpt_transfer_build(struct srpt_transfer *xfer, struct srpt_channel *ch)
{
	if (srpt_transfer_unfinished(xfer) && needs_mr(xfer, ch))
		return add_registered_read(xfer, ch);

	while (srpt_transfer_unfinished(xfer)) {
		if (!srpt_sendq_has_room(&ch->sq, 1))
			return false;
		find_remote(xfer);
		add_wr(xfer, ch);
	}
	return true;
}

/* Returns the memory region to the queue pair, which must still exist. */
void srpt_transfer_unregister(struct srpt_transfer *xfer,
			      struct srpt_channel *ch)
{
	if (likely(!xfer->registered))
		return;
	xfer->registered = false;
	rdma_rw_ctx_destroy(&xfer->rw, ch->qp.qp, ch->port->num, &xfer->piece,
			    1, DMA_FROM_DEVICE);
	/* Another read may be waiting for it. */
	queue_work(srpt_io_wq, &ch->sq.work);
}
