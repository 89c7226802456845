// SPDX-License-Identifier: GPL-2.0
/*
 * Creates, connects, drains and destroys a connection's queue pair and
 * completion queue (CQ), and turns their errors into reasons for closing.
 */

#include <linux/delay.h>

#include "base/params.h"
#include "verbs/conn.h"

/*
 * This size holds a transfer and a response for every credit, and some split
 * transfers. With the entries that mlx4 adds, it stays under a power of two.
 */
#define WANTED_SQ_SIZE 448
#define SMALLEST_RETRY 16
#define DRAIN_MARKERS 1
#define READ_MRS 16
#define DRAIN_TIMEOUT HZ
/* A peer chooses the retry time, which can be hours. */
#define MAX_RETRY_PERIODS 3
#define ACK_TIMEOUT_UNIT_NS 4096ULL

static void completion_event(struct ib_cq *cq, void *conn)
{
	srpt_conn_kick(conn);
}

static void cq_event(struct ib_event *event, void *conn)
{
	srpt_conn_close(conn, SRPT_QUEUE_ERROR, ib_event_msg(event->event));
}

static void qp_event(struct ib_event *event, void *context)
{
	struct srpt_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		srpt_conn_heard_from_peer(conn);
		break;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		WRITE_ONCE(conn->qp.last_wqe_reached, true);
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		srpt_conn_close(conn, SRPT_QUEUE_ERROR,
				ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

/*
 * The CQ is a raw one, because the worker must know where a batch ends and that
 * the queue is empty, which the callbacks of ib_alloc_cq() don't tell. That
 * gives up ib_cq_pool_get() and ib_drain_qp().
 *
 * The CQ has space for a full flush, and for a peer that takes the whole of a
 * shared receive queue: a lost completion would lose that queue a buffer.
 */
static int create_cq(struct srpt_conn *conn, u32 sq_size)
{
	struct srpt_hca *hca = conn->port->hca;
	u32 receives = conn->rq.shared ? srpt_params.srq_size : conn->rq.depth;
	struct ib_cq_init_attr attr = {
		.cqe = min_t(u32, sq_size + DRAIN_MARKERS + receives,
			     hca->dev->attrs.max_cqe),
		.comp_vector = srpt_hca_next_vector(hca),
	};
	struct ib_cq *cq;

	cq = ib_create_cq(hca->dev, completion_event, cq_event, conn, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->qp.cq = cq;
	conn->qp.dim = srpt_moderation_start(cq);
	return 0;
}

static int try_create_qp(struct srpt_conn *conn, u32 sq_size)
{
	struct srpt_hca *hca = conn->port->hca;
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = conn,
		.send_cq = conn->qp.cq,
		.recv_cq = conn->qp.cq,
		.cap.max_send_wr = sq_size + DRAIN_MARKERS,
		.cap.max_send_sge =
			min(SRPT_MAX_SGES, hca->dev->attrs.max_send_sge),
		.cap.max_rdma_ctxs = conn->qp.reads_need_mr ? READ_MRS : 0,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = conn->port->num,
	};
	struct ib_qp *qp;

	if (conn->rq.shared) {
		attr.srq = conn->rq.shared->srq;
	} else {
		attr.cap.max_recv_wr = conn->rq.depth;
		attr.cap.max_recv_sge = 1;
	}
	qp = ib_create_qp(hca->pd, &attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);

	conn->qp.qp = qp;
	conn->qp.max_inline = attr.cap.max_inline_data;
	conn->qp.lkey = hca->pd->local_dma_lkey;
	conn->qp.max_write_sges = min_t(u32, qp->max_write_sge, SRPT_MAX_SGES);
	/* Past max_sgl_rd, more reads are faster than longer lists. */
	conn->qp.max_read_sges = clamp_t(
		u32, min_not_zero(qp->max_read_sge, hca->dev->attrs.max_sgl_rd),
		1, SRPT_MAX_SGES);
	conn->sq.size = min(sq_size, attr.cap.max_send_wr - DRAIN_MARKERS);
	return 0;
}

/*
 * Without IB_SEND_FENCE, siw completes a SEND ahead of an earlier READ. And it
 * lends the pages of an unsignalled WRITE to TCP, which may still be reading
 * them when the buffer has been recycled.
 */
static u32 needed_send_flags(const struct ib_device *dev)
{
	if (dev->ops.driver_id == RDMA_DRIVER_SIW)
		return IB_SEND_FENCE | IB_SEND_SIGNALED;
	return 0;
}

/* Creates the CQ and the queue pair, with at most @sq_size send entries. */
int srpt_qp_create(struct srpt_conn *conn, u32 sq_size)
{
	struct ib_device *dev = conn->port->hca->dev;
	int ret;

	/*
	 * rdma_rw maps each transfer anew, and keeps to itself its rule for
	 * when to register memory. Our buffers stay mapped, so only iWARP,
	 * which can't read without a registration, goes through it.
	 */
	conn->qp.reads_need_mr = rdma_protocol_iwarp(dev, conn->port->num);
	conn->qp.send_flags = needed_send_flags(dev);
	sq_size = min3(sq_size, (u32)WANTED_SQ_SIZE,
		       (u32)dev->attrs.max_qp_wr - DRAIN_MARKERS);
	ret = create_cq(conn, sq_size);
	if (ret)
		return ret;
	/* A device can't always give its most entries at its greatest depth. */
	do {
		ret = try_create_qp(conn, sq_size);
		sq_size /= 2;
	} while ((ret == -ENOMEM || ret == -EINVAL) &&
		 sq_size >= SMALLEST_RETRY);
	return ret;
}

static u8 retry_periods(const struct ib_qp_attr *attr)
{
	u64 ns = (ACK_TIMEOUT_UNIT_NS << attr->timeout) * (attr->retry_cnt + 1);

	return min_t(u64, div64_u64(ns, jiffies_to_nsecs(SRPT_HEALTH_PERIOD)),
		     MAX_RETRY_PERIODS);
}

static int move_to(struct srpt_conn *conn, enum ib_qp_state state,
		   u8 read_depth)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, ret;

	ret = conn->cm->init_qp_attr(conn->cm_id, &attr, &mask);
	if (ret || !mask)
		return ret;
	/* Remote access stays off, except where RDMA reads need it: on iWARP. */
	if (!conn->qp.reads_need_mr)
		attr.qp_access_flags = 0;
	attr.max_dest_rd_atomic = 0;
	attr.max_rd_atomic = read_depth;
	/* The CM would have a peer that finds no receive wait for 655 ms. */
	attr.min_rnr_timer = IB_RNR_TIMER_000_32;
	if (mask & IB_QP_TIMEOUT)
		conn->qp.retry_periods = retry_periods(&attr);
	return ib_modify_qp(conn->qp.qp, &attr, mask);
}

/* Leaves the receives posted, and the queue pair ready for the first IU. */
int srpt_qp_connect(struct srpt_conn *conn, u8 read_depth)
{
	int ret = move_to(conn, IB_QPS_INIT, read_depth);

	if (!ret)
		ret = srpt_recvq_post(&conn->rq, conn->qp.qp);
	if (!ret)
		ret = move_to(conn, IB_QPS_RTR, read_depth);
	if (!ret)
		ret = move_to(conn, IB_QPS_RTS, read_depth);
	if (!ret)
		ret = ib_req_notify_cq(conn->qp.cq, IB_CQ_NEXT_COMP);
	return ret;
}

/**
 * srpt_qp_close_on_error() - Close a connection because a work request failed
 * @conn: the connection
 * @status: the status of the completion
 *
 * Context: Any.
 */
void srpt_qp_close_on_error(struct srpt_conn *conn, enum ib_wc_status status)
{
	enum srpt_reason reason;

	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
		reason = srpt_port_blame(conn->port, SRPT_RETRIES_EXHAUSTED);
		break;
	case IB_WC_RNR_RETRY_EXC_ERR:
		reason = SRPT_NOT_RECEIVING;
		break;
	case IB_WC_REM_ACCESS_ERR:
		reason = SRPT_BAD_KEY;
		break;
	case IB_WC_LOC_LEN_ERR:
		reason = SRPT_PROTOCOL_ERROR;
		break;
	default:
		reason = SRPT_QUEUE_ERROR;
		break;
	}
	srpt_conn_close(conn, reason, ib_wc_status_msg(status));
}

/**
 * srpt_qp_await_completion() - Have the worker run again at the next completion
 * @conn: the connection
 *
 * Context: The worker, at the end of a pass in which it polled.
 */
void srpt_qp_await_completion(struct srpt_conn *conn)
{
	const int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;
	int missed = ib_req_notify_cq(conn->qp.cq, flags);

	if (missed > 0)
		srpt_conn_kick(conn);
	else if (missed < 0)
		srpt_conn_close(conn, SRPT_QUEUE_ERROR,
				"the completion queue can't be armed");
}

/*
 * Flushes the queue pair. If the card refuses even this, the drain times out,
 * and destroying the queue pair stops the HCA instead.
 */
void srpt_qp_fail(struct srpt_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (conn->qp.qp)
		ib_modify_qp(conn->qp.qp, &attr, IB_QP_STATE);
}

/* Empties the CQ, and returns whether it held the completion of @marker. */
static bool discard_completions(struct srpt_conn *conn, u64 marker)
{
	struct ib_wc *wc = conn->qp.wcs;
	bool seen = false;

	while (ib_poll_cq(conn->qp.cq, 1, wc) > 0) {
		if (!srpt_is_send(wc)) {
			srpt_sendq_recycle(conn, srpt_recvq_take(&conn->rq, wc),
					   false);
			continue;
		}
		if (srpt_send_number(wc) == marker)
			seen = true;
		else if (wc->status == IB_WC_SUCCESS)
			srpt_sendq_note_completed(conn, srpt_send_number(wc));
	}
	return seen;
}

/*
 * The queue pair has been failed, and nobody else polls. Unlike ib_drain_qp()
 * this polls, and gives up: a dead mlx4 or mlx5 raises no event, and some
 * devices never say that a shared queue's last entry was reached.
 */
void srpt_qp_drain(struct srpt_conn *conn)
{
	unsigned long deadline = jiffies + DRAIN_TIMEOUT;
	u64 marker;

	if (!conn->qp.qp)
		return;
	marker = srpt_sendq_post_marker(conn);
	for (;;) {
		bool received = !conn->rq.shared ||
				READ_ONCE(conn->qp.last_wqe_reached);

		if (discard_completions(conn, marker))
			marker = 0;
		if ((received && !marker) || time_after(jiffies, deadline))
			return;
		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
	}
}

void srpt_qp_destroy(struct srpt_conn *conn)
{
	if (conn->qp.qp)
		ib_destroy_qp(conn->qp.qp);
	if (!conn->qp.cq)
		return;
	srpt_moderation_stop(conn->qp.dim);
	/* Linux 6.1's rxe would free the CQ with its tasklet still pending. */
	if (conn->qp.cq->device->ops.driver_id == RDMA_DRIVER_RXE)
		synchronize_rcu();
	ib_destroy_cq(conn->qp.cq);
}
