// SPDX-License-Identifier: GPL-2.0
/* The queue pair, and sending and receiving IUs. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "channel.h"

#define SRPI_MAX_IU SZ_128K
/* One work request to register the memory and one to drain. */
#define SRPI_EXTRA_WRS 2

struct srpi_buffer {
	struct ib_cqe cqe;
	struct ib_sge sge;
	void *data;
	u32 received;
};

/* Takes ownership of @data, even on failure. */
static struct srpi_buffer *srpi_buffer_map(struct srpi_channel *ch, void *data,
					   u32 size,
					   enum dma_data_direction dir)
{
	struct srpi_buffer *buf = kzalloc(sizeof(*buf), GFP_KERNEL);

	if (!buf || !data)
		goto free;
	buf->sge.addr = ib_dma_map_single(ch->device, data, size, dir);
	if (ib_dma_mapping_error(ch->device, buf->sge.addr))
		goto free;
	buf->sge.length = size;
	buf->sge.lkey = ch->pd->local_dma_lkey;
	buf->data = data;
	return buf;

free:
	kfree(data);
	kfree(buf);
	return NULL;
}

static void srpi_buffer_free(struct srpi_channel *ch, struct srpi_buffer *buf,
			     enum dma_data_direction dir)
{
	if (!buf)
		return;
	ib_dma_unmap_single(ch->device, buf->sge.addr, buf->sge.length, dir);
	kfree(buf->data);
	kfree(buf);
}

static void srpi_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srpi_buffer *buf = container_of(wc->wr_cqe, typeof(*buf), cqe);
	struct srpi_channel *ch = cq->cq_context;

	srpi_buffer_free(ch, buf, DMA_TO_DEVICE);
	atomic_inc(&ch->send_room);
	wake_up_all(&ch->wait);
}

static void srpi_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srpi_buffer *buf = container_of(wc->wr_cqe, typeof(*buf), cqe);
	struct srpi_channel *ch = cq->cq_context;

	if (wc->status != IB_WC_SUCCESS)
		return;
	buf->received = wc->byte_len;
	atomic_inc_return_release(&ch->received);
	wake_up_all(&ch->wait);
}

/* Tests judge the target by what it sends, so local errors need no action. */
static void srpi_qp_event(struct ib_event *event, void *context)
{
	pr_debug("QP event %s\n", ib_event_msg(event->event));
}

/* On failure the caller cleans up with srpi_queue_destroy(). */
int srpi_queue_create(struct srpi_channel *ch)
{
	u32 wrs = ch->request.depth + SRPI_EXTRA_WRS;
	struct ib_qp_init_attr attr = {
		.event_handler = srpi_qp_event,
		.cap.max_send_wr = wrs,
		.cap.max_recv_wr = wrs,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;

	ch->ring = kcalloc(ch->request.depth, sizeof(*ch->ring), GFP_KERNEL);
	if (!ch->ring)
		return -ENOMEM;

	pd = ib_alloc_pd(ch->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	ch->pd = pd;

	cq = ib_alloc_cq_any(ch->device, ch, 2 * wrs, IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	ch->cq = cq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	qp = ib_create_qp(pd, &attr);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ch->qp = qp;
	atomic_set(&ch->send_room, ch->request.depth);
	return 0;
}

int srpi_queue_fail(struct srpi_channel *ch)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(ch->qp, &attr, IB_QP_STATE);
}

/*
 * The core's poller rearms a CQ after ib_free_cq() has stopped waiting for it, and
 * an emulated CPU can be paused just there. So this first waits for the softirq to
 * end. The CQ has no queue pair left that could start another.
 */
static void srpi_cq_free(struct ib_cq *cq)
{
	irq_poll_disable(&cq->iop);
	synchronize_rcu_expedited();
	irq_poll_enable(&cq->iop);
	ib_free_cq(cq);
}

/* Whatever was posted must have been drained. */
void srpi_queue_destroy(struct srpi_channel *ch)
{
	unsigned int i;

	if (ch->qp)
		ib_destroy_qp(ch->qp);
	if (ch->cq)
		srpi_cq_free(ch->cq);
	for (i = 0; ch->ring && i < ch->request.depth; i++)
		srpi_buffer_free(ch, ch->ring[i], DMA_FROM_DEVICE);
	kfree(ch->ring);
	if (ch->pd)
		ib_dealloc_pd(ch->pd);
	ch->qp = NULL;
	ch->cq = NULL;
	ch->ring = NULL;
	ch->pd = NULL;
}

static int srpi_post_one_recv(struct srpi_channel *ch)
{
	struct srpi_buffer **slot = &ch->ring[ch->posted % ch->request.depth];
	struct ib_recv_wr wr = { .num_sge = 1 };
	u32 size = ch->request.recv_size;
	int ret;

	if (!*slot)
		*slot = srpi_buffer_map(ch, kzalloc(size, GFP_KERNEL), size,
					DMA_FROM_DEVICE);
	if (!*slot)
		return -ENOMEM;
	ib_dma_sync_single_for_device(ch->device, (*slot)->sge.addr, size,
				      DMA_FROM_DEVICE);
	(*slot)->cqe.done = srpi_recv_done;
	wr.wr_cqe = &(*slot)->cqe;
	wr.sg_list = &(*slot)->sge;
	ret = ib_post_recv(ch->qp, &wr, NULL);
	if (!ret)
		ch->posted++;
	return ret;
}

int srpi_queue_post_recv(struct srpi_channel *ch, unsigned long count)
{
	int ret = 0;

	if (count > ch->request.depth - (ch->posted - ch->consumed))
		return -ENOSPC;
	while (count-- && !ret)
		ret = srpi_post_one_recv(ch);
	return ret;
}

int srpi_queue_send(struct srpi_channel *ch, const struct srpi_iu *iu)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.num_sge = iu->length ? 1 : 0,
	};
	struct srpi_buffer *buf;
	u32 size;
	int ret;

	if (test_bit(SRPI_CLOSED, &ch->flags))
		return -ECONNRESET;
	if (iu->length > SRPI_MAX_IU)
		return -EMSGSIZE;
	if (atomic_read(&ch->send_room) <= 0)
		return -EAGAIN;

	/* An empty IU can be sent, but an empty buffer can't be mapped. */
	size = max(iu->length, 1U);
	buf = srpi_buffer_map(ch, kzalloc(size, GFP_KERNEL), size,
			      DMA_TO_DEVICE);
	if (!buf)
		return -ENOMEM;
	ret = -EFAULT;
	if (copy_from_user(buf->data, u64_to_user_ptr(iu->address), iu->length))
		goto free;
	ib_dma_sync_single_for_device(ch->device, buf->sge.addr, size,
				      DMA_TO_DEVICE);

	buf->cqe.done = srpi_send_done;
	wr.wr_cqe = &buf->cqe;
	wr.sg_list = &buf->sge;
	ret = ib_post_send(ch->qp, &wr, NULL);
	if (ret)
		goto free;
	atomic_dec(&ch->send_room);
	return 0;

free:
	srpi_buffer_free(ch, buf, DMA_TO_DEVICE);
	return ret;
}

bool srpi_queue_has_iu(struct srpi_channel *ch)
{
	return atomic_read_acquire(&ch->received) != READ_ONCE(ch->consumed);
}

/* IUs that arrived before a disconnect are delivered before it is reported. */
int srpi_queue_recv(struct srpi_channel *ch, const struct srpi_iu *iu)
{
	struct srpi_buffer *buf = ch->ring[ch->consumed % ch->request.depth];

	if (!srpi_queue_has_iu(ch))
		return test_bit(SRPI_CLOSED, &ch->flags) ? -ECONNRESET :
							   -EAGAIN;
	if (buf->received > iu->length)
		return -EMSGSIZE;
	ib_dma_sync_single_for_cpu(ch->device, buf->sge.addr, buf->sge.length,
				   DMA_FROM_DEVICE);
	if (copy_to_user(u64_to_user_ptr(iu->address), buf->data,
			 buf->received))
		return -EFAULT;
	WRITE_ONCE(ch->consumed, ch->consumed + 1);
	return buf->received;
}
