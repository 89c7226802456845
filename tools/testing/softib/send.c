// SPDX-License-Identifier: GPL-2.0
/*
 * Send queues. A work request is normally carried out inside the post. One
 * that has to wait is tried again by a worker, every tick.
 */
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "card.h"
#include "completion.h"
#include "connected.h"
#include "datagram.h"
#include "send.h"
#include "user.h"

#define SOFTIB_RNR_TIME HZ
#define SOFTIB_ACK_UNIT_NS 4096ULL
#define SOFTIB_RNR_FOREVER 7

static void softib_send_resume(struct work_struct *work);

static LIST_HEAD(softib_stalled);
static DECLARE_DELAYED_WORK(softib_resume_work, softib_send_resume);

int softib_send_queue_init(struct softib_queue *queue,
			   const struct ib_qp_cap *cap)
{
	size_t tail = max(cap->max_send_sge * sizeof(struct ib_sge),
			  cap->max_inline_data + sizeof(struct ib_sge));

	return softib_queue_init(queue, cap->max_send_wr, cap->max_send_sge,
				 sizeof(struct softib_send) + tail);
}

static enum ib_wc_status softib_send_execute(struct softib_qp *qp)
{
	struct softib_send *send = softib_queue_entry(&qp->sq, qp->sq.next);
	struct softib_card *card = qp->card;
	int access = send->opcode == IB_WR_RDMA_READ ? IB_ACCESS_LOCAL_WRITE :
						       0;

	if (!(send->flags & IB_SEND_INLINE) &&
	    !softib_buffer_allows(&send->data, qp->ibqp.pd, access)) {
		softib_violation(card, "bad local key or address");
		return IB_WC_LOC_PROT_ERR;
	}
	if (!softib_qp_is_rc(qp))
		return softib_datagram_execute(qp, send);
	if (!qp->retry_cause &&
	    softib_countdown(&card->knobs.fail_send_completion))
		return IB_WC_GENERAL_ERR;
	return softib_connected_execute(qp, send);
}

/* Return: for how many jiffies a send that nobody answers is repeated. */
static unsigned long softib_retry_time(const struct softib_qp *qp)
{
	u64 ns = (SOFTIB_ACK_UNIT_NS << qp->attr.timeout) *
		 (qp->attr.retry_cnt + 1);

	/* A timeout of 0 means for ever. */
	return min_not_zero(qp->attr.timeout ? nsecs_to_jiffies(ns) + 1 :
					       MAX_JIFFY_OFFSET,
			    msecs_to_jiffies(qp->card->knobs.max_retry_ms));
}

/* Return: whether a send whose attempt ended with @status gets another. */
static bool softib_send_may_retry(struct softib_qp *qp,
				  enum ib_wc_status status)
{
	bool rnr = status == IB_WC_RNR_RETRY_EXC_ERR;

	if (!rnr && status != IB_WC_RETRY_EXC_ERR)
		return false;
	if (qp->retry_cause != status) {
		qp->card->counters.rnr_waits += rnr;
		qp->retry_cause = status;
		qp->retry_deadline = jiffies + (rnr ? SOFTIB_RNR_TIME :
						      softib_retry_time(qp));
	}
	if (rnr && qp->attr.rnr_retry == SOFTIB_RNR_FOREVER)
		return true;
	if (rnr && !qp->attr.rnr_retry)
		return false;
	return time_before(jiffies, qp->retry_deadline);
}

static void softib_send_stall(struct softib_qp *qp, unsigned long delay)
{
	if (list_empty(&qp->stalled))
		list_add_tail(&qp->stalled, &softib_stalled);
	queue_delayed_work(system_highpri_wq, &softib_resume_work, delay);
}

static void softib_send_run(struct softib_qp *qp)
{
	bool rc = softib_qp_is_rc(qp);

	while (!softib_queue_idle(&qp->sq)) {
		enum ib_wc_status status;

		if (rc && qp->card->knobs.hold_sends)
			goto stall;
		status = softib_send_execute(qp);
		if (softib_send_may_retry(qp, status))
			goto stall;
		softib_complete_send(qp, status);
		if (status && rc)
			softib_qp_set_error(qp);
	}
	return;

stall:
	softib_send_stall(qp, 1);
}

static void softib_send_resume(struct work_struct *work)
{
	LIST_HEAD(batch);

	spin_lock_irq(&softib_lock);
	list_splice_init(&softib_stalled, &batch);
	while (!list_empty(&batch)) {
		struct softib_qp *qp =
			list_first_entry(&batch, struct softib_qp, stalled);

		list_del_init(&qp->stalled);
		softib_send_run(qp);
	}
	spin_unlock_irq(&softib_lock);
}

void softib_send_stop(void)
{
	cancel_delayed_work_sync(&softib_resume_work);
}

/* As on mlx5, the addresses of inline data are virtual, and keys are ignored. */
static const char *softib_send_copy_inline(struct softib_qp *qp,
					   struct softib_send *send,
					   const struct ib_send_wr *wr)
{
	void *data = &send->sge[1];
	u32 length = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->attr.cap.max_inline_data - length)
			return "too much inline data";
		if (copy_from_kernel_nofault(data + length,
					     (void *)(uintptr_t)sge->addr,
					     sge->length))
			return "inline data not at a kernel address";
		length += sge->length;
	}
	send->data = softib_kernel_buffer(send->sge, data, length);
	return NULL;
}

static const char *softib_send_copy_list(struct softib_qp *qp,
					 struct softib_send *send,
					 const struct ib_send_wr *wr)
{
	int i;

	if (wr->num_sge > qp->sq.max_sge)
		return "too many scatter entries in a send";
	/* mlx4 has no inline data, and ignores IB_SEND_INLINE. */
	if (!qp->attr.cap.max_inline_data || wr->opcode == IB_WR_RDMA_READ)
		send->flags &= ~IB_SEND_INLINE;
	if (send->flags & IB_SEND_INLINE)
		return softib_send_copy_inline(qp, send, wr);

	for (i = 0; i < wr->num_sge; i++) {
		/* mlx4 and mlx5 skip an empty entry, or take it for 2 GiB. */
		if (!wr->sg_list[i].length)
			return "scatter entry of no length";
		send->sge[i] = wr->sg_list[i];
		send->data.length += wr->sg_list[i].length;
	}
	send->data.num_sge = wr->num_sge;
	return NULL;
}

/* Return: what is wrong with @wr, or NULL. */
static const char *softib_send_copy(struct softib_qp *qp,
				    struct softib_send *send,
				    const struct ib_send_wr *wr)
{
	send->wr_id = wr->wr_id;
	send->opcode = wr->opcode;
	send->flags = wr->send_flags;
	send->data = (struct softib_buffer){ qp->card, send->sge };

	if (!softib_qp_is_rc(qp)) {
		/* ib_drain_sq() posts an RDMA WRITE to any kind of QP. */
		if (qp->state == IB_QPS_ERR)
			return NULL;
		if (wr->opcode != IB_WR_SEND)
			return "opcode not valid for datagrams";
		send->ud.ah = ud_wr(wr)->ah;
		send->ud.qpn = ud_wr(wr)->remote_qpn;
		send->ud.qkey = ud_wr(wr)->remote_qkey;
		send->ud.pkey_index = ud_wr(wr)->pkey_index;
	}

	switch (wr->opcode) {
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_WRITE:
		send->rdma.addr = rdma_wr(wr)->remote_addr;
		send->rdma.key = rdma_wr(wr)->rkey;
		fallthrough;
	case IB_WR_SEND:
		return softib_send_copy_list(qp, send, wr);
	case IB_WR_REG_MR:
		send->reg.mr = reg_wr(wr)->mr;
		send->reg.key = reg_wr(wr)->key;
		send->reg.access = reg_wr(wr)->access;
		return NULL;
	case IB_WR_LOCAL_INV:
		send->invalidate_key = wr->ex.invalidate_rkey;
		return NULL;
	default:
		return "opcode not supported";
	}
}

static int softib_send_enqueue(struct softib_qp *qp,
			       const struct ib_send_wr *wr)
{
	struct softib_card *card = qp->card;
	const char *mistake = "send posted before RTS";

	if (softib_queue_full(&qp->sq)) {
		softib_violation(card, "send queue overrun");
		return -ENOMEM;
	}
	/* Faults spare the error state, in which ib_drain_qp() must post. */
	if (softib_qp_is_rc(qp) && qp->state == IB_QPS_RTS &&
	    softib_countdown(&card->knobs.fail_post_send))
		return -ENOMEM;

	if (qp->state >= IB_QPS_RTS)
		mistake = softib_send_copy(
			qp, softib_queue_entry(&qp->sq, qp->sq.head), wr);
	if (mistake) {
		softib_violation(card, mistake);
		return -EINVAL;
	}
	qp->sq.head++;
	card->counters.send_wrs++;
	return 0;
}

/* Post a chain. If one request is refused, those before it stay posted. */
static int softib_send_post(struct softib_qp *qp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad_wr)
{
	int ret = 0;

	for (; wr && !ret; wr = wr->next) {
		ret = softib_send_enqueue(qp, wr);
		if (ret)
			*bad_wr = wr;
	}

	qp->card->counters.send_doorbells++;
	if (qp->state == IB_QPS_ERR)
		softib_flush_sends(qp);
	else if (softib_qp_is_rc(qp) && qp->card->knobs.defer_sends)
		softib_send_stall(qp, 0);
	else
		softib_send_run(qp);
	return ret;
}

/*
 * User space puts its sends in a shared ring, and rings the doorbell with a
 * post of no work requests. The budget stops a user who keeps adding more.
 */
static noinline_for_stack int softib_send_post_user(struct softib_qp *qp)
{
	u32 budget = softib_ring_capacity(qp->user_sq);
	struct ib_sge list[SOFTIB_MAX_SGE];
	struct ib_ud_wr wr = { .wr.sg_list = list };
	const struct ib_send_wr *bad_wr;
	int ret = 0;

	while (!ret && budget-- && softib_user_take_send(qp, &wr)) {
		if (!wr.ah || wr.ah->pd != qp->ibqp.pd)
			return -EINVAL;
		ret = softib_send_post(qp, &wr.wr, &bad_wr);
	}
	return ret;
}

static int softib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad_wr)
{
	struct softib_qp *qp = to_qp(ibqp);
	unsigned long flags;
	int ret;

	spin_lock_irqsave(&softib_lock, flags);
	if (qp->user_sq)
		ret = softib_send_post_user(qp);
	else
		ret = softib_send_post(qp, wr, bad_wr);
	spin_unlock_irqrestore(&softib_lock, flags);
	return ret;
}

const struct ib_device_ops softib_send_ops = {
	.post_send = softib_post_send,
};
