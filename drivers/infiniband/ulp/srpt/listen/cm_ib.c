// SPDX-License-Identifier: GPL-2.0
/*
 * Takes logins and connection events from the InfiniBand connection manager
 * (CM), and gives connections their operations on it.
 */

#include "base/params.h"
#include "listen/listeners.h"
#include "nexus/login.h"

#define PSN_MASK 0xffffff

/* The CM's IDs are random, and so keep a former connection's packets out. */
static u32 first_psn(const struct ib_cm_id *id)
{
	return be32_to_cpu(id->local_id) & PSN_MASK;
}

static int init_qp_attr(void *id, struct ib_qp_attr *attr, int *mask)
{
	int ret = ib_cm_init_qp_attr(id, attr, mask);

	/* The CM learns the PSN from the reply, which needs a ready queue pair. */
	attr->rq_psn = first_psn(id);
	return ret;
}

static int accept(void *id, struct ib_qp *qp, u8 read_depth,
		  const struct srp_login_rsp *rsp)
{
	struct ib_cm_rep_param rep = {
		.qp_num = qp->qp_num,
		.starting_psn = first_psn(id),
		.private_data = rsp,
		.private_data_len = sizeof(*rsp),
		.initiator_depth = read_depth,
		.flow_control = 1,
		.rnr_retry_count = SRPT_RNR_RETRY_FOREVER,
		.srq = !!qp->srq,
	};

	return ib_send_cm_rep(id, &rep);
}

static void reject(void *id, const struct srp_login_rej *rej)
{
	ib_send_cm_rej(id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, rej,
		       sizeof(*rej));
}

static void notify(void *id)
{
	ib_cm_notify(id, IB_EVENT_COMM_EST);
}

static void destroy(void *id)
{
	ib_destroy_cm_id(id);
}

static const struct srpt_cm_ops ib_ops = {
	.init_qp_attr = init_qp_attr,
	.accept = accept,
	.reject = reject,
	.notify = notify,
	.destroy = destroy,
};

static struct srpt_conn *login(struct ib_cm_id *id,
			       const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct srpt_connect connect = {
		.cm = &ib_ops,
		.cm_id = id,
		.dev = id->device,
		.port = req->port,
		.data = event->private_data,
		.len = IB_CM_REQ_PRIVATE_DATA_SIZE,
		.read_depth = req->initiator_depth,
		.ib_cm = true,
	};

	if (req->qp_type != IB_QPT_RC)
		return NULL;
	memcpy(connect.address, req->primary_path->dgid.raw, SRPT_ID_LEN);
	return srpt_login(&connect);
}

/*
 * An error makes the CM destroy the ID, so it is only for a refused request.
 * IB_CM_REP_ERROR and IB_CM_DREQ_ERROR must not touch the connection: the CM
 * orders them against neither the login nor the ID's destruction. The login's
 * deadline or the health check, and IB_CM_TIMEWAIT_EXIT, stand in for them.
 */
static int handle_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct srpt_conn *conn = id->context;

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		id->context = login(id, event);
		return id->context ? 0 : -ECONNREFUSED;
	case IB_CM_SIDR_REQ_RECEIVED:
		return -ECONNREFUSED;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
		srpt_conn_established(conn);
		break;
	case IB_CM_DREQ_RECEIVED:
		srpt_conn_close(conn, SRPT_LOGOUT, NULL);
		break;
	case IB_CM_DREP_RECEIVED:
	case IB_CM_TIMEWAIT_EXIT:
		/* The CM itself disconnects when a peer reuses a queue pair. */
		srpt_conn_close(conn, SRPT_REPLACED, NULL);
		break;
	case IB_CM_REJ_RECEIVED:
		srpt_conn_close(conn, SRPT_LOGIN_ABANDONED,
				ibcm_reject_msg(event->param.rej_rcvd.reason));
		break;
	default:
		break;
	}
	return 0;
}

/**
 * srpt_cm_ib_service_id() - Find the service ID to listen on and advertise
 *
 * Context: Any, once the service GUID is settled.
 * Return: that GUID, less its top byte if the CM keeps that range to itself.
 */
u64 srpt_cm_ib_service_id(void)
{
	u64 mask = be64_to_cpu(IB_SERVICE_ID_AGN_MASK);
	u64 guid = srpt_params.service_guid;

	if ((guid & mask) == be64_to_cpu(IB_CM_ASSIGN_SERVICE_ID))
		return guid & ~mask;
	return guid;
}

/* Listens on all ports of @dev, until the caller destroys the ID. */
struct ib_cm_id *srpt_cm_ib_listen(struct ib_device *dev)
{
	struct ib_cm_id *id = ib_create_cm_id(dev, handle_event, NULL);
	int ret;

	if (IS_ERR(id))
		return id;
	ret = ib_cm_listen(id, cpu_to_be64(srpt_cm_ib_service_id()));
	if (!ret)
		return id;
	ib_destroy_cm_id(id);
	return ERR_PTR(ret);
}
