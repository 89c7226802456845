// SPDX-License-Identifier: GPL-2.0
/* A channel's queue pair and completion queue, from creation to the drain. */

#include <linux/delay.h>

#include "channel.h"
#include "cm.h"
#include "hca.h"
#include "main.h"

/*
 * A transfer and a response for every credit, and room for split transfers.
 * With mlx4's headroom it stays under the next power of two.
 */
#define WANTED_SQ_SIZE 448
#define SMALLEST_RETRY 16
#define DRAIN_MARKERS 1
#define READ_MRS 16
#define DRAIN_TIMEOUT HZ

static void completion_event(struct ib_cq *cq, void *ch)
{
	srpt_channel_kick(ch);
}

static void cq_event(struct ib_event *event, void *ch)
{
	srpt_channel_close(ch, SRPT_QUEUE_ERROR, ib_event_msg(event->event));
}

static void qp_event(struct ib_event *event, void *context)
{
	struct srpt_channel *ch = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		srpt_channel_heard_from_peer(ch);
		break;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		WRITE_ONCE(ch->qp.last_wqe_reached, true);
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		srpt_channel_close(ch, SRPT_QUEUE_ERROR,
				   ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

/*
 * A raw CQ, because the worker needs to know where a batch ends. It has room
 * for a full flush, and for a peer that takes the whole of a shared queue:
 * a lost completion would lose that queue a buffer.
 */
static int create_cq(struct srpt_channel *ch, u32 sq_size)
{
	struct srpt_hca *hca = ch->port->hca;
	u32 receives = ch->rq.shared ? srpt_params.srq_size : ch->rq.depth;
	struct ib_cq_init_attr attr = {
		.cqe = min_t(u32, sq_size + DRAIN_MARKERS + receives,
			     hca->dev->attrs.max_cqe),
		.comp_vector = srpt_hca_next_vector(hca),
	};
	struct ib_cq *cq;

	cq = ib_create_cq(hca->dev, completion_event, cq_event, ch, &attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	ch->qp.cq = cq;
	return 0;
}

static int try_create_qp(struct srpt_channel *ch, u32 sq_size)
{
	struct srpt_hca *hca = ch->port->hca;
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = ch,
		.send_cq = ch->qp.cq,
		.recv_cq = ch->qp.cq,
		.cap.max_send_wr = sq_size + DRAIN_MARKERS,
		.cap.max_send_sge =
			min(SRPT_MAX_SGES, hca->dev->attrs.max_send_sge),
		.cap.max_rdma_ctxs = ch->qp.reads_need_mr ? READ_MRS : 0,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = ch->port->num,
	};
	struct ib_qp *qp;

	if (ch->rq.shared) {
		attr.srq = ch->rq.shared->srq;
	} else {
		attr.cap.max_recv_wr = ch->rq.depth;
		attr.cap.max_recv_sge = 1;
	}
	qp = ib_create_qp(hca->pd, &attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);

	ch->qp.qp = qp;
	ch->qp.lkey = hca->pd->local_dma_lkey;
	ch->qp.max_write_sges = min_t(u32, qp->max_write_sge, SRPT_MAX_SGES);
	ch->qp.max_read_sges = clamp_t(u32, qp->max_read_sge, 1, SRPT_MAX_SGES);
	ch->sq.size = min(sq_size, attr.cap.max_send_wr - DRAIN_MARKERS);
	return 0;
}

/*
 * siw completes a SEND ahead of an earlier READ unless it is fenced. And it
 * lends the pages of an unsignalled WRITE to TCP, which may still be reading
 * them when the buffer has been recycled.
 */
static u32 needed_send_flags(const struct ib_device *dev)
{
	if (dev->ops.driver_id == RDMA_DRIVER_SIW)
		return IB_SEND_FENCE | IB_SEND_SIGNALED;
	return 0;
}

/* @sq_size is the most that the administrator allows. */
int srpt_qp_create(struct srpt_channel *ch, u32 sq_size)
{
	struct ib_device *dev = ch->port->hca->dev;
	int ret;

	ch->qp.reads_need_mr = rdma_protocol_iwarp(dev, ch->port->num);
	ch->qp.send_flags = needed_send_flags(dev);
	sq_size = min3(sq_size, (u32)WANTED_SQ_SIZE,
		       (u32)dev->attrs.max_qp_wr - DRAIN_MARKERS);
	ret = create_cq(ch, sq_size);
	if (ret)
		return ret;
	/* A device can't always give its most entries at its greatest depth. */
	do {
		ret = try_create_qp(ch, sq_size);
		sq_size /= 2;
	} while ((ret == -ENOMEM || ret == -EINVAL) &&
		 sq_size >= SMALLEST_RETRY);
	return ret;
}

static int move_to(struct srpt_channel *ch, enum ib_qp_state state,
		   u8 read_depth)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, ret;

	ret = ch->cm->init_qp_attr(ch->cm_id, &attr, &mask);
	if (ret || !mask)
		return ret;
	/* Initiators never reach into our memory. iWARP's reads seem to. */
	if (!ch->qp.reads_need_mr)
		attr.qp_access_flags = 0;
	attr.max_dest_rd_atomic = 0;
	attr.max_rd_atomic = read_depth;
	return ib_modify_qp(ch->qp.qp, &attr, mask);
}

/* Leaves the receives posted, and the queue pair ready for the first IU. */
int srpt_qp_connect(struct srpt_channel *ch, u8 read_depth)
{
	int ret = move_to(ch, IB_QPS_INIT, read_depth);

	if (!ret)
		ret = srpt_recvq_post(&ch->rq, ch->qp.qp);
	if (!ret)
		ret = move_to(ch, IB_QPS_RTR, read_depth);
	if (!ret)
		ret = move_to(ch, IB_QPS_RTS, read_depth);
	if (!ret)
		ret = ib_req_notify_cq(ch->qp.cq, IB_CQ_NEXT_COMP);
	return ret;
}

/* If even this fails, the drain times out and the destruction stops the HCA. */
void srpt_qp_fail(struct srpt_channel *ch)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (ch->qp.qp)
		ib_modify_qp(ch->qp.qp, &attr, IB_QP_STATE);
}

/* Empties the CQ, and returns whether it held the completion of @marker. */
static bool discard_completions(struct srpt_channel *ch, u64 marker)
{
	struct ib_wc *wc = ch->qp.wcs;
	bool seen = false;

	while (ib_poll_cq(ch->qp.cq, 1, wc) > 0) {
		if (srpt_is_send(wc))
			seen |= srpt_send_number(wc) == marker;
		else
			srpt_channel_recycle(ch, srpt_recvq_take(&ch->rq, wc),
					     false);
	}
	return seen;
}

/*
 * After srpt_qp_fail(), with nobody else polling. Unlike ib_drain_qp() this
 * polls, and gives up: a dead mlx4 or mlx5 raises no event, and some devices
 * never say that a shared queue's last entry was reached.
 */
void srpt_qp_drain(struct srpt_channel *ch)
{
	unsigned long deadline = jiffies + DRAIN_TIMEOUT;
	u64 marker;

	if (!ch->qp.qp)
		return;
	marker = srpt_sendq_post_marker(ch);
	for (;;) {
		bool received = !ch->rq.shared ||
				READ_ONCE(ch->qp.last_wqe_reached);

		if (discard_completions(ch, marker))
			marker = 0;
		if ((received && !marker) || time_after(jiffies, deadline))
			return;
		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
	}
}

void srpt_qp_destroy(struct srpt_channel *ch)
{
	if (ch->qp.qp)
		ib_destroy_qp(ch->qp.qp);
	if (!ch->qp.cq)
		return;
	/* Linux 6.1's rxe would free the CQ with its tasklet still pending. */
	if (ch->qp.cq->device->ops.driver_id == RDMA_DRIVER_RXE)
		synchronize_rcu();
	ib_destroy_cq(ch->qp.cq);
}
