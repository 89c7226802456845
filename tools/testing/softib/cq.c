// SPDX-License-Identifier: GPL-2.0
/* Completion queues: storing completions, notifying the consumer, polling. */
#include <rdma/uverbs_ioctl.h>

#include "card.h"
#include "compat.h"
#include "cq.h"
#include "qp.h"
#include "user.h"

struct softib_cq {
	struct ib_cq ibcq;
	struct softib_source source;
	enum ib_cq_notify_flags armed;
	/* A user's CQ has a shared ring instead of the entries. */
	struct softib_ring *ring;
	struct softib_cqe *entries;
	u32 mask;
	u32 head;
	u32 tail;
};

static struct softib_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct softib_cq, ibcq);
}

/* Give back the work queue slots that a completion stands for. */
static void softib_cqe_retire(const struct softib_cqe *cqe)
{
	struct softib_qp *qp = to_qp(cqe->wc.qp);

	if (cqe->send)
		qp->sq.tail = cqe->sq_tail;
	else
		qp->recvs->tail++;
}

static void softib_cq_notify(struct softib_cq *cq)
{
	cq->armed = 0;
	to_card(cq->ibcq.device)->counters.events++;
	softib_source_raise(&cq->source, SOFTIB_EVENT_COMPLETION);
}

static bool softib_cq_store(struct softib_cq *cq, const struct softib_cqe *cqe)
{
	if (cq->ring) {
		softib_cqe_retire(cqe);
		return softib_user_complete(cq->ring, &cqe->wc);
	}
	if (cq->head - cq->tail == cq->mask)
		return false;
	cq->entries[cq->head++ & cq->mask] = *cqe;
	return true;
}

/* Return: false if the queue overran, and the completion is lost. */
bool softib_cq_push(struct ib_cq *ibcq, const struct softib_cqe *cqe)
{
	struct softib_card *card = to_card(ibcq->device);
	struct softib_cq *cq = to_cq(ibcq);

	if (!softib_cq_store(cq, cqe)) {
		softib_violation(card, "completion queue overrun");
		softib_cq_report_error(ibcq);
		return false;
	}
	card->counters.completions++;
	if (cq->armed == IB_CQ_NEXT_COMP ||
	    (cq->armed && (cqe->solicited || cqe->wc.status)))
		softib_cq_notify(cq);
	return true;
}

/* Discard the completions of a QP that is being reset or destroyed. */
void softib_cq_purge(struct ib_cq *ibcq, const struct ib_qp *ibqp)
{
	struct softib_cq *cq = to_cq(ibcq);
	u32 kept = cq->tail;
	u32 i;

	for (i = cq->tail; i != cq->head; i++) {
		struct softib_cqe *cqe = &cq->entries[i & cq->mask];

		if (cqe->wc.qp == ibqp)
			softib_cqe_retire(cqe);
		else
			cq->entries[kept++ & cq->mask] = *cqe;
	}
	cq->head = kept;
}

void softib_cq_report_error(struct ib_cq *ibcq)
{
	softib_source_raise(&to_cq(ibcq)->source, IB_EVENT_CQ_ERR);
}

static void softib_cq_deliver(struct softib_source *source, unsigned int type)
{
	struct softib_cq *cq = container_of(source, struct softib_cq, source);
	struct ib_cq *ibcq = &cq->ibcq;

	if (type == SOFTIB_EVENT_COMPLETION) {
		if (ibcq->comp_handler)
			ibcq->comp_handler(ibcq, ibcq->cq_context);
	} else if (ibcq->event_handler) {
		struct ib_event event = {
			.device = ibcq->device,
			.element.cq = ibcq,
			.event = type,
		};

		ibcq->event_handler(&event, ibcq->cq_context);
	}
}

static int softib_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct softib_cq *cq = to_cq(ibcq);
	unsigned long flags;
	int n;

	spin_lock_irqsave(&softib_lock, flags);
	for (n = 0; n < budget && cq->tail != cq->head; n++) {
		struct softib_cqe *cqe = &cq->entries[cq->tail++ & cq->mask];

		softib_cqe_retire(cqe);
		wc[n] = cqe->wc;
	}
	spin_unlock_irqrestore(&softib_lock, flags);
	return n;
}

/* As in mlx4 and mlx5, this verb reports a missed completion by an event. */
static int softib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags how)
{
	struct softib_cq *cq = to_cq(ibcq);
	unsigned long flags;

	spin_lock_irqsave(&softib_lock, flags);
	if (cq->armed != IB_CQ_NEXT_COMP)
		cq->armed = how & IB_CQ_SOLICITED_MASK;
	if (cq->armed == IB_CQ_NEXT_COMP && cq->tail != cq->head)
		softib_cq_notify(cq);
	spin_unlock_irqrestore(&softib_lock, flags);
	return 0;
}

static int softib_cq_init(struct ib_cq *ibcq,
			  const struct ib_cq_init_attr *attr,
			  struct ib_udata *udata)
{
	struct softib_card *card = to_card(ibcq->device);
	struct softib_cq *cq = to_cq(ibcq);
	int ret;

	if (attr->flags || !attr->cqe || attr->cqe > card->profile.max_cqe ||
	    attr->comp_vector >= SOFTIB_VECTORS)
		return -EINVAL;
	ret = softib_card_may_create(card);
	if (ret)
		return ret;

	cq->mask = roundup_pow_of_two(attr->cqe + 1) - 1;
	if (udata) {
		cq->ring = softib_user_create_cq(udata, cq->mask);
		if (IS_ERR(cq->ring))
			return PTR_ERR(cq->ring);
	} else {
		cq->entries = kvmalloc_array(cq->mask + 1, sizeof(*cq->entries),
					     GFP_KERNEL);
		if (!cq->entries)
			return -ENOMEM;
	}
	ibcq->cqe = cq->mask;
	cq->source.vector = &card->vectors[attr->comp_vector];
	cq->source.deliver = softib_cq_deliver;
	set_bit(attr->comp_vector, &card->counters.cq_vectors);
	atomic_inc(&card->counters.cqs);
	return 0;
}

static int softib_create_cq(struct ib_cq *ibcq,
			    const struct ib_cq_init_attr *attr,
			    SOFTIB_CQ_USER_TYPE *user)
{
	return softib_cq_init(ibcq, attr, softib_cq_udata(user));
}

static int softib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct softib_cq *cq = to_cq(ibcq);

	/*
	 * The core's softirq poller rearms a CQ after ib_free_cq() has stopped
	 * waiting for it. An emulated CPU can be paused just there.
	 */
	if (ibcq->wc && ibcq->poll_ctx == IB_POLL_SOFTIRQ)
		synchronize_rcu_expedited();
	softib_source_cancel(&cq->source);
	softib_ring_destroy(cq->ring);
	kvfree(cq->entries);
	atomic_dec(&to_card(ibcq->device)->counters.cqs);
	return 0;
}

/* On a real card this verb is a firmware command, which sleeps. */
static int softib_modify_cq(struct ib_cq *ibcq, u16 count, u16 usecs)
{
	might_sleep();
	spin_lock_irq(&softib_lock);
	to_card(ibcq->device)->counters.moderations++;
	spin_unlock_irq(&softib_lock);
	return 0;
}

const struct ib_device_ops softib_cq_ops = {
	.modify_cq = softib_modify_cq,
	.create_cq = softib_create_cq,
	.destroy_cq = softib_destroy_cq,
	.poll_cq = softib_poll_cq,
	.req_notify_cq = softib_req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, softib_cq, ibcq),
};
