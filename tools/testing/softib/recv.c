// SPDX-License-Identifier: GPL-2.0
/* Receive queues, private and shared: posting buffers, and using them up. */
#include "card.h"
#include "completion.h"
#include "recv.h"
#include "user.h"
#include "wqe.h"

struct softib_srq {
	struct ib_srq ibsrq;
	struct softib_queue queue;
};

struct softib_queue *softib_srq_queue(struct ib_srq *ibsrq)
{
	return &container_of(ibsrq, struct softib_srq, ibsrq)->queue;
}

int softib_recv_queue_init(struct softib_queue *queue, u32 max_wr, u32 max_sge)
{
	return softib_queue_init(queue, max_wr, max_sge,
				 sizeof(struct softib_recv) +
					 max_sge * sizeof(struct ib_sge));
}

static int softib_recv_enqueue(struct softib_card *card,
			       struct softib_queue *queue,
			       const struct ib_recv_wr *wr)
{
	struct softib_recv *recv = softib_queue_entry(queue, queue->head);
	int i;

	if (softib_queue_full(queue)) {
		softib_violation(card, "receive queue overrun");
		return -ENOMEM;
	}
	if (wr->num_sge > queue->max_sge) {
		softib_violation(card, "too many scatter entries in a receive");
		return -EINVAL;
	}
	recv->wr_id = wr->wr_id;
	recv->num_sge = wr->num_sge;
	recv->length = 0;
	for (i = 0; i < wr->num_sge; i++) {
		recv->sge[i] = wr->sg_list[i];
		recv->length += wr->sg_list[i].length;
	}
	queue->head++;
	return 0;
}

/* User space rings no doorbell for receives, so they are fetched on demand. */
static noinline_for_stack void softib_recv_fetch_user(struct softib_qp *qp)
{
	struct ib_sge list[SOFTIB_MAX_SGE];
	struct ib_recv_wr wr = { .sg_list = list };

	if (softib_user_take_recv(qp, &wr))
		softib_recv_enqueue(qp->card, &qp->rq, &wr);
}

/**
 * softib_recv_take() - Use up a receive for an arriving message.
 * @qp: The receiver.
 * @length: The size of the message.
 * @buffer: Set to where the message goes.
 * @cqe: Its completion, whose status is set to whether it may go there.
 *
 * Return: false if no receive is posted.
 */
bool softib_recv_take(struct softib_qp *qp, u32 length,
		      struct softib_buffer *buffer, struct softib_cqe *cqe)
{
	struct softib_queue *queue = qp->recvs;
	struct softib_recv *recv;

	if (qp->user_rq && softib_queue_idle(queue))
		softib_recv_fetch_user(qp);
	if (softib_queue_idle(queue))
		return false;

	recv = softib_queue_entry(queue, queue->next++);
	*buffer = (struct softib_buffer){ qp->card, recv->sge, recv->num_sge,
					  recv->length };
	cqe->wc.wr_id = recv->wr_id;
	cqe->wc.opcode = IB_WC_RECV;
	cqe->wc.byte_len = length;
	cqe->wc.port_num = qp->port->num;
	if (length > recv->length) {
		cqe->wc.status = IB_WC_LOC_LEN_ERR;
	} else if (!softib_buffer_allows(buffer, qp->ibqp.pd,
					 IB_ACCESS_LOCAL_WRITE)) {
		softib_violation(qp->card, "bad key or address in a receive");
		cqe->wc.status = IB_WC_LOC_PROT_ERR;
	}
	return true;
}

static int softib_recv_post(struct softib_card *card,
			    struct softib_queue *queue, bool may_fail,
			    const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	card->counters.recv_doorbells++;
	for (; wr; wr = wr->next) {
		int ret = -ENOMEM;

		if (!may_fail || !softib_countdown(&card->knobs.fail_post_recv))
			ret = softib_recv_enqueue(card, queue, wr);
		if (ret) {
			*bad_wr = wr;
			return ret;
		}
	}
	return 0;
}

static int softib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	struct softib_qp *qp = to_qp(ibqp);
	unsigned long flags;
	int ret;

	spin_lock_irqsave(&softib_lock, flags);
	if (qp->state == IB_QPS_RESET) {
		softib_violation(qp->card, "receive posted in the reset state");
		*bad_wr = wr;
		ret = -EINVAL;
	} else if (qp->state == IB_QPS_ERR) {
		/* Faults spare this state, in which ib_drain_qp() must post. */
		ret = softib_recv_post(qp->card, &qp->rq, false, wr, bad_wr);
		softib_flush_recvs(qp);
	} else {
		ret = softib_recv_post(qp->card, &qp->rq, softib_qp_is_rc(qp),
				       wr, bad_wr);
	}
	spin_unlock_irqrestore(&softib_lock, flags);
	return ret;
}

static int softib_post_srq_recv(struct ib_srq *ibsrq,
				const struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int ret;

	spin_lock_irqsave(&softib_lock, flags);
	ret = softib_recv_post(to_card(ibsrq->device), softib_srq_queue(ibsrq),
			       true, wr, bad_wr);
	spin_unlock_irqrestore(&softib_lock, flags);
	return ret;
}

static int softib_create_srq(struct ib_srq *ibsrq,
			     struct ib_srq_init_attr *init,
			     struct ib_udata *udata)
{
	struct softib_card *card = to_card(ibsrq->device);
	struct ib_srq_attr *attr = &init->attr;
	int ret;

	if (udata || init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (attr->max_wr > card->profile.max_srq_wr ||
	    attr->max_sge > card->profile.max_srq_sge)
		return -EINVAL;
	ret = softib_card_may_create(card);
	if (ret)
		return ret;

	attr->max_wr = roundup_pow_of_two(attr->max_wr + 1) - 1;
	ret = softib_recv_queue_init(softib_srq_queue(ibsrq), attr->max_wr,
				     attr->max_sge);
	if (!ret)
		atomic_inc(&card->counters.srqs);
	return ret;
}

static int softib_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	kvfree(softib_srq_queue(ibsrq)->entries);
	atomic_dec(&to_card(ibsrq->device)->counters.srqs);
	return 0;
}

const struct ib_device_ops softib_recv_ops = {
	.create_srq = softib_create_srq,
	.destroy_srq = softib_destroy_srq,
	.post_recv = softib_post_recv,
	.post_srq_recv = softib_post_srq_recv,
	INIT_RDMA_OBJ_SIZE(ib_srq, softib_srq, ibsrq),
};
