// SPDX-License-Identifier: GPL-2.0
/* The verbs that create, modify, query and destroy queue pairs. */
#include <linux/sizes.h>

#include "card.h"
#include "completion.h"
#include "cq.h"
#include "qp.h"
#include "recv.h"
#include "send.h"
#include "user.h"

static void softib_qp_reset(struct softib_qp *qp)
{
	qp->state = IB_QPS_RESET;
	qp->established = false;
	qp->retry_cause = IB_WC_SUCCESS;
	list_del_init(&qp->stalled);
	softib_cq_purge(qp->ibqp.send_cq, &qp->ibqp);
	softib_cq_purge(qp->ibqp.recv_cq, &qp->ibqp);
	qp->sq.next = qp->sq.head;
	qp->sq.tail = qp->sq.head;
	qp->rq.next = qp->rq.head;
	qp->rq.tail = qp->rq.head;
}

static void softib_qp_deliver(struct softib_source *source, unsigned int type)
{
	struct softib_qp *qp = container_of(source, struct softib_qp, source);
	struct ib_event event = {
		.device = qp->ibqp.device,
		.element.qp = &qp->ibqp,
		.event = type,
	};

	if (qp->ibqp.event_handler)
		qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
}

static bool softib_qp_is_special(const struct softib_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_SMI || qp->ibqp.qp_type == IB_QPT_GSI;
}

static int softib_qp_check(struct softib_card *card,
			   struct ib_qp_init_attr *init, bool user)
{
	enum ib_qp_type type = init->qp_type;
	int ret;

	if (init->create_flags ||
	    (type != IB_QPT_UD && (user || type > IB_QPT_RC)))
		return -EOPNOTSUPP;
	ret = type == IB_QPT_RC ? softib_card_may_create(card) : 0;
	if (ret)
		return ret;
	ret = softib_profile_size_qp(&card->profile, init);
	if (!ret && user)
		init->cap.max_inline_data = 0;
	return ret;
}

static int softib_qp_alloc_queues(struct softib_qp *qp, struct ib_srq *srq,
				  struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &qp->attr.cap;
	int ret;

	qp->recvs = srq ? softib_srq_queue(srq) : &qp->rq;
	ret = softib_send_queue_init(&qp->sq, cap);
	if (ret)
		return ret;
	ret = softib_recv_queue_init(&qp->rq, cap->max_recv_wr,
				     cap->max_recv_sge);
	if (ret || !udata)
		return ret;
	return softib_user_create_qp(qp, udata);
}

static void softib_qp_free_queues(struct softib_qp *qp)
{
	softib_ring_destroy(qp->user_rq);
	softib_ring_destroy(qp->user_sq);
	kvfree(qp->rq.entries);
	kvfree(qp->sq.entries);
}

/* Give the QP its number, by which packets find it from now on. */
static int softib_qp_publish(struct softib_qp *qp, u32 port_num)
{
	struct softib_card *card = qp->card;
	int ret;

	if (softib_qp_is_special(qp)) {
		qp->ibqp.qp_num = qp->ibqp.qp_type == IB_QPT_GSI;
		qp->port = &card->ports[port_num - 1];
		spin_lock_irq(&softib_lock);
		qp->port->special[qp->ibqp.qp_num] = qp;
		spin_unlock_irq(&softib_lock);
		return 0;
	}
	ret = xa_alloc_cyclic(&card->qps, &qp->ibqp.qp_num, qp,
			      XA_LIMIT(2, SZ_16M - 2), &card->next_qpn,
			      GFP_KERNEL);
	return min(ret, 0);
}

static int softib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			    struct ib_udata *udata)
{
	struct softib_card *card = to_card(ibqp->device);
	struct softib_qp *qp = to_qp(ibqp);
	int ret;

	ret = softib_qp_check(card, init, udata);
	if (ret)
		return ret;

	qp->card = card;
	qp->port = &card->ports[0];
	qp->source.vector = &card->vectors[0];
	qp->source.deliver = softib_qp_deliver;
	qp->attr.cap = init->cap;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_LIST_HEAD(&qp->stalled);

	ret = softib_qp_alloc_queues(qp, init->srq, udata);
	if (!ret)
		ret = softib_qp_publish(qp, init->port_num);
	if (ret)
		softib_qp_free_queues(qp);
	else if (softib_qp_is_rc(qp))
		atomic_inc(&card->counters.qps);
	return ret;
}

/*
 * The core frees its own QPs before it stops their CQ's poller, which may be
 * handling a datagram. An emulated CPU can be paused just there.
 */
static void softib_detach_special(struct softib_qp *qp)
{
	struct ib_cq *cq = qp->ibqp.recv_cq;

	spin_lock_irq(&softib_lock);
	qp->port->special[qp->ibqp.qp_num] = NULL;
	softib_cq_purge(cq, &qp->ibqp);
	spin_unlock_irq(&softib_lock);
	if (cq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
		flush_work(&cq->work);
}

static int softib_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct softib_qp *qp = to_qp(ibqp);

	if (softib_qp_is_special(qp))
		softib_detach_special(qp);
	else
		xa_erase(&qp->card->qps, ibqp->qp_num);

	spin_lock_irq(&softib_lock);
	softib_qp_reset(qp);
	spin_unlock_irq(&softib_lock);

	softib_source_cancel(&qp->source);
	softib_qp_free_queues(qp);
	if (softib_qp_is_rc(qp))
		atomic_dec(&qp->card->counters.qps);
	return 0;
}

static int softib_qp_check_modify(struct softib_qp *qp, enum ib_qp_state state,
				  const struct ib_qp_attr *attr, int mask)
{
	struct softib_card *card = qp->card;

	if (state == IB_QPS_SQD || (mask & ~IB_QP_ATTR_STANDARD_BITS))
		return -EOPNOTSUPP;
	if (!ib_modify_qp_is_ok(qp->state, state, qp->ibqp.qp_type,
				mask & ~IB_QP_CUR_STATE))
		return -EINVAL;
	if (((mask & IB_QP_PORT) &&
	     !rdma_is_port_valid(qp->ibqp.device, attr->port_num)) ||
	    ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index >= SOFTIB_PKEYS) ||
	    ((mask & IB_QP_MAX_QP_RD_ATOMIC) &&
	     attr->max_rd_atomic > card->profile.max_rd_atomic) ||
	    ((mask & IB_QP_MAX_DEST_RD_ATOMIC) &&
	     attr->max_dest_rd_atomic > card->profile.max_dest_rd_atomic)) {
		softib_violation(card, "QP attribute out of range");
		return -EINVAL;
	}
	if (softib_qp_is_rc(qp) && state != IB_QPS_ERR &&
	    state != IB_QPS_RESET &&
	    (card->fatal || softib_countdown(&card->knobs.fail_modify_qp)))
		return -EIO;
	return 0;
}

static void softib_qp_store(struct softib_qp *qp, const struct ib_qp_attr *attr,
			    int mask)
{
	if (mask & IB_QP_PORT)
		qp->port = &qp->card->ports[attr->port_num - 1];
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->attr.qp_access_flags = attr->qp_access_flags;
	if (mask & IB_QP_PKEY_INDEX)
		qp->attr.pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		qp->attr.qkey = attr->qkey;
	if (mask & IB_QP_AV) {
		qp->attr.ah_attr = attr->ah_attr;
		qp->attr.ah_attr.grh.sgid_attr = NULL;
	}
	if (mask & IB_QP_PATH_MTU)
		qp->attr.path_mtu = attr->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		qp->attr.timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		qp->attr.retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		qp->attr.rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_RQ_PSN)
		qp->attr.rq_psn = attr->rq_psn & 0xffffff;
	if (mask & IB_QP_SQ_PSN)
		qp->attr.sq_psn = attr->sq_psn & 0xffffff;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->attr.max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->attr.max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_DEST_QPN)
		qp->attr.dest_qp_num = attr->dest_qp_num;
}

static int softib_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr,
			    int mask, struct ib_udata *udata)
{
	struct softib_qp *qp = to_qp(ibqp);
	enum ib_qp_state state;
	int ret;

	/* On a real card this verb is a firmware command, which sleeps. */
	might_sleep();

	spin_lock_irq(&softib_lock);
	state = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	ret = softib_qp_check_modify(qp, state, attr, mask);
	if (ret)
		goto unlock;

	softib_qp_store(qp, attr, mask);
	if (state == IB_QPS_ERR)
		softib_qp_set_error(qp);
	else if (state == IB_QPS_RESET)
		softib_qp_reset(qp);
	else
		qp->state = state;
unlock:
	spin_unlock_irq(&softib_lock);
	return ret;
}

static int softib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr,
			   int mask, struct ib_qp_init_attr *init)
{
	struct softib_qp *qp = to_qp(ibqp);

	spin_lock_irq(&softib_lock);
	*attr = qp->attr;
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->port_num = qp->port->num;
	spin_unlock_irq(&softib_lock);

	*init = (struct ib_qp_init_attr){
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR :
						IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
	};
	return 0;
}

const struct ib_device_ops softib_qp_ops = {
	.create_qp = softib_create_qp,
	.destroy_qp = softib_destroy_qp,
	.modify_qp = softib_modify_qp,
	.query_qp = softib_query_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, softib_qp, ibqp),
};
