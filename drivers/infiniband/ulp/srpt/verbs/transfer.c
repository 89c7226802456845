// SPDX-License-Identifier: GPL-2.0
/*
 * Turns an initiator's descriptors and one of our buffers into RDMA work
 * requests, as many at a time as the send queue has space for.
 */

#include "base/work.h"
#include "verbs/conn.h"
#include "verbs/transfer.h"

#define DESC_LEN sizeof(struct srp_direct_buf)
/* A registered read invalidates, registers and then reads. */
#define WRS_PER_REGISTERED_READ 3

/* rdma_rw maps the pages of such a transfer itself, so ours need no syncing. */
static bool needs_mr(const struct srpt_transfer *xfer, struct srpt_conn *conn)
{
	return unlikely(conn->qp.reads_need_mr) &&
	       xfer->opcode == IB_WR_RDMA_READ;
}

static void begin(struct srpt_transfer *xfer, struct srpt_conn *conn,
		  enum ib_wr_opcode opcode, struct srpt_buffer *local, u32 len)
{
	xfer->local = local;
	xfer->opcode = opcode;
	xfer->len = len;
	xfer->built = 0;
	if (unlikely(local->needs_sync) && !needs_mr(xfer, conn)) {
		srpt_buffer_sync_for_device(local, len);
		xfer->synced = true;
	}
}

/**
 * srpt_transfer_table() - Begin to fetch a table of descriptors
 * @xfer: the transfer
 * @conn: its connection
 * @table: the buffer that receives the table
 * @data: says where the initiator has it
 *
 * Context: Any, by the transfer's owner.
 */
void srpt_transfer_table(struct srpt_transfer *xfer, struct srpt_conn *conn,
			 struct srpt_buffer *table,
			 const struct srpt_data *data)
{
	xfer->remote = data->table;
	begin(xfer, conn, IB_WR_RDMA_READ, table, data->table.len);
}

/**
 * srpt_check_table() - Check a fetched table as the parser checks one in an IU
 * @table: the table, which the CPU must own
 * @data: the length that its descriptors must add up to
 *
 * Context: Any, by the transfer's owner.
 * Return: what is wrong with it, or SRPT_WIRE_OK.
 */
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

/**
 * srpt_transfer_data() - Begin to move a command's data
 * @xfer: the transfer
 * @conn: its connection
 * @local: our buffer
 * @table: the fetched descriptors, or NULL if they are in the IU
 * @data: the direction, and the descriptors in the IU
 * @len: how much to move; the descriptors must add up to this or more
 *
 * Context: Any, by the transfer's owner.
 */
void srpt_transfer_data(struct srpt_transfer *xfer, struct srpt_conn *conn,
			struct srpt_buffer *local, struct srpt_buffer *table,
			const struct srpt_data *data, u32 len)
{
	xfer->descs = data->descs;
	xfer->table = table;
	xfer->next_desc = 0;
	xfer->remote.len = 0;
	begin(xfer, conn,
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

/* Returns how many of the next bytes are contiguous on both sides. */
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

static void add_wr(struct srpt_transfer *xfer, struct srpt_conn *conn)
{
	struct ib_rdma_wr *rdma = srpt_sendq_add(conn, xfer->opcode);
	int max_sges = xfer->opcode == IB_WR_RDMA_READ ?
			       conn->qp.max_read_sges :
			       conn->qp.max_write_sges;
	u32 len, start = xfer->built;

	rdma->remote_addr = xfer->remote.va;
	rdma->rkey = xfer->remote.key;
	while (rdma->wr.num_sge < max_sges && (len = next_piece(xfer))) {
		rdma->wr.sg_list[rdma->wr.num_sge++] = (struct ib_sge){
			.addr = srpt_buffer_dma(xfer->local, xfer->built),
			.length = len,
			.lkey = conn->qp.lkey,
		};
		advance(xfer, len);
	}
	srpt_sendq_added_bytes(&conn->sq, xfer->built - start);
}

/* Adds one piece only, so that a command needs one context and one region. */
static bool add_registered_read(struct srpt_transfer *xfer,
				struct srpt_conn *conn)
{
	u32 len, port = conn->port->num;
	int ret;

	if (!srpt_sendq_has_space(&conn->sq, WRS_PER_REGISTERED_READ))
		return false;
	find_remote(xfer);
	len = next_piece(xfer);
	sg_init_one(&xfer->piece, srpt_buffer_virt(xfer->local, xfer->built),
		    len);
	ret = rdma_rw_ctx_init(&xfer->rw, conn->qp.qp, port, &xfer->piece, 1, 0,
			       xfer->remote.va, xfer->remote.key,
			       DMA_FROM_DEVICE);
	if (ret < 0) {
		if (ret != -EAGAIN)
			srpt_conn_close(conn, SRPT_QUEUE_ERROR,
					"a buffer could not be registered");
		return false;
	}
	xfer->registered = true;
	srpt_sendq_add_chain(conn, rdma_rw_ctx_wrs(&xfer->rw, conn->qp.qp, port,
						   NULL, NULL));
	advance(xfer, len);
	return true;
}

/**
 * srpt_transfer_build() - Add work requests for as much of a transfer as fits
 * @xfer: the transfer
 * @conn: its connection
 *
 * A read that needs memory regions can still be unfinished after true. Its
 * owner then queues it again when the piece is done.
 *
 * Context: A build operation.
 * Return: false if the send queue filled up.
 */
bool srpt_transfer_build(struct srpt_transfer *xfer, struct srpt_conn *conn)
{
	if (srpt_transfer_unfinished(xfer) && needs_mr(xfer, conn))
		return add_registered_read(xfer, conn);

	while (srpt_transfer_unfinished(xfer)) {
		if (!srpt_sendq_has_space(&conn->sq, 1))
			return false;
		find_remote(xfer);
		add_wr(xfer, conn);
	}
	return true;
}

/**
 * srpt_transfer_unregister() - Return the memory region of a transfer, if any
 * @xfer: the transfer, with which the HCA has finished
 * @conn: its connection, whose queue pair must exist if there is a region
 *
 * Context: The worker, or the teardown work while the connection is QUIESCED.
 */
void srpt_transfer_unregister(struct srpt_transfer *xfer,
			      struct srpt_conn *conn)
{
	if (likely(!xfer->registered))
		return;
	xfer->registered = false;
	rdma_rw_ctx_destroy(&xfer->rw, conn->qp.qp, conn->port->num,
			    &xfer->piece, 1, DMA_FROM_DEVICE);
	/* Another read may be waiting for the region. */
	queue_work(srpt_io_wq, &conn->sq.work);
}
