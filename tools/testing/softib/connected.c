// SPDX-License-Identifier: GPL-2.0
/* The reliable connected transport: what one work request does at both ends. */
#include "card.h"
#include "completion.h"
#include "connected.h"
#include "recv.h"

static struct softib_port *softib_qp_route(const struct softib_qp *qp)
{
	return softib_port_route(qp->port, rdma_ah_get_dlid(&qp->attr.ah_attr),
				 false);
}

static u16 softib_qp_pkey(const struct softib_qp *qp)
{
	return qp->port->pkeys[qp->attr.pkey_index];
}

/* Return: the QP that would acknowledge a packet from @qp, or NULL. */
static struct softib_qp *softib_find_responder(struct softib_qp *qp)
{
	struct softib_port *port = softib_qp_route(qp);
	struct softib_qp *peer;

	if (!port)
		return NULL;
	peer = xa_load(&port->card->qps, qp->attr.dest_qp_num);
	if (!peer || peer == qp || !softib_qp_is_rc(peer) ||
	    !softib_qp_receives(peer) || peer->port != port ||
	    peer->attr.dest_qp_num != qp->ibqp.qp_num ||
	    peer->attr.rq_psn != qp->attr.sq_psn ||
	    softib_qp_route(peer) != qp->port ||
	    !softib_pkeys_match(softib_qp_pkey(qp), softib_qp_pkey(peer)))
		return NULL;

	if (peer->state == IB_QPS_RTR && !peer->established) {
		peer->established = true;
		softib_source_raise(&peer->source, IB_EVENT_COMM_EST);
	}
	return peer;
}

static enum ib_wc_status softib_do_send(struct softib_qp *qp,
					struct softib_qp *peer,
					const struct softib_send *send)
{
	struct softib_cqe cqe = { .solicited = send->flags &
					       IB_SEND_SOLICITED };
	u32 length = send->data.length;
	struct softib_buffer buffer;

	if (!softib_recv_take(peer, length, &buffer, &cqe))
		return IB_WC_RNR_RETRY_EXC_ERR;
	if (softib_countdown(&peer->card->knobs.fail_recv_completion))
		cqe.wc.status = IB_WC_GENERAL_ERR;

	if (cqe.wc.status) {
		softib_qp_complete(peer, &cqe);
		softib_qp_set_error(peer);
		return cqe.wc.status == IB_WC_LOC_LEN_ERR ?
			       IB_WC_REM_INV_REQ_ERR :
			       IB_WC_REM_OP_ERR;
	}

	/* The first entry is the protocol's header, and the rest is payload. */
	if (length && qp->card->knobs.skip_payload)
		length = send->sge[0].length;
	softib_buffer_copy(&buffer, 0, &send->data, length);
	softib_qp_complete(peer, &cqe);
	return IB_WC_SUCCESS;
}

static enum ib_wc_status softib_check_read(struct softib_qp *qp,
					   struct softib_qp *peer,
					   const struct softib_send *send)
{
	if (send->data.num_sge > qp->card->profile.max_sge_rd) {
		softib_violation(qp->card,
				 "too many scatter entries in a READ");
		return IB_WC_LOC_QP_OP_ERR;
	}
	if (qp->card->profile.max_sgl_rd &&
	    send->data.num_sge > qp->card->profile.max_sgl_rd)
		qp->card->counters.slow_reads++;
	/*
	 * A requester's read depth must not exceed its responder's. Silicon
	 * notices that only under load, and takes a depth of 0 for 1.
	 */
	if (max_t(u8, qp->attr.max_rd_atomic, 1) >
	    peer->attr.max_dest_rd_atomic) {
		softib_qp_fail(peer, IB_EVENT_QP_REQ_ERR);
		return IB_WC_REM_INV_REQ_ERR;
	}
	return IB_WC_SUCCESS;
}

static enum ib_wc_status softib_do_rdma(struct softib_qp *qp,
					struct softib_qp *peer,
					const struct softib_send *send)
{
	bool read = send->opcode == IB_WR_RDMA_READ;
	int access = read ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE;
	struct ib_sge sge = { send->rdma.addr, send->data.length,
			      send->rdma.key };
	struct softib_buffer remote = { peer->card, &sge, 1, sge.length };
	enum ib_wc_status status;

	if (read) {
		qp->card->counters.rdma_reads++;
		status = softib_check_read(qp, peer, send);
		if (status)
			return status;
	} else {
		qp->card->counters.rdma_writes++;
	}
	if (!(peer->attr.qp_access_flags & access) ||
	    !softib_buffer_allows(&remote, peer->ibqp.pd, access)) {
		softib_qp_fail(peer, IB_EVENT_QP_ACCESS_ERR);
		return IB_WC_REM_ACCESS_ERR;
	}

	if (!qp->card->knobs.skip_payload)
		softib_buffer_copy(read ? &send->data : &remote, 0,
				   read ? &remote : &send->data, sge.length);
	return IB_WC_SUCCESS;
}

static enum ib_wc_status softib_do_local(struct softib_qp *qp,
					 const struct softib_send *send)
{
	const struct ib_pd *pd = qp->ibqp.pd;

	if (send->opcode == IB_WR_REG_MR ?
		    softib_mr_register(send->reg.mr, pd, send->reg.key,
				       send->reg.access) :
		    softib_mr_invalidate(pd, send->invalidate_key))
		return IB_WC_SUCCESS;
	softib_violation(qp->card, "bad registration or invalidation");
	return IB_WC_MW_BIND_ERR;
}

/**
 * softib_connected_execute() - Make one attempt at a work request.
 * @qp: The requester.
 * @send: The request, whose local keys have been checked.
 *
 * Needs softib_lock.
 *
 * Return: The status with which the request completes, unless it is retried.
 */
enum ib_wc_status softib_connected_execute(struct softib_qp *qp,
					   const struct softib_send *send)
{
	struct softib_qp *peer;

	if (send->opcode == IB_WR_REG_MR || send->opcode == IB_WR_LOCAL_INV)
		return softib_do_local(qp, send);

	peer = softib_find_responder(qp);
	if (!peer)
		return IB_WC_RETRY_EXC_ERR;
	if (send->opcode == IB_WR_SEND)
		return softib_do_send(qp, peer, send);
	return softib_do_rdma(qp, peer, send);
}
