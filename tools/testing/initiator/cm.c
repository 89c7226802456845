// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting through the IB CM or the RDMA CM.
 *
 * The RDMA CM is not given the queue pair. It then leaves the state changes
 * and the RTU to its caller, as the IB CM does, so a test can withhold the RTU.
 */
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <net/ipv6.h>

#include "channel.h"

/* Times are 4.096 us << n, except for the RNR timer's table (5 ms). */
#define SRPI_PACKET_LIFE 16
#define SRPI_REQ_TIMEOUT 18
#define SRPI_REP_TIMEOUT 21
#define SRPI_RNR_TIMER 18
#define SRPI_CM_RETRIES 15
#define SRPI_RETRIES 7

static void srpi_step_done(struct srpi_channel *ch, int status)
{
	ch->step_status = status;
	/* Pairs with test_and_clear_bit() in srpi_wait_step(). */
	smp_mb__before_atomic();
	set_bit(SRPI_STEP_DONE, &ch->flags);
	wake_up_all(&ch->wait);
}

static int srpi_wait_step(struct srpi_channel *ch)
{
	long ret = msecs_to_jiffies(ch->request.timeout_ms);

	ret = wait_event_killable_timeout(
		ch->wait, test_and_clear_bit(SRPI_STEP_DONE, &ch->flags), ret);
	if (ret <= 0)
		return ret ?: -ETIMEDOUT;
	return ch->step_status;
}

static void srpi_closed(struct srpi_channel *ch)
{
	set_bit(SRPI_CLOSED, &ch->flags);
	wake_up_all(&ch->wait);
}

static void srpi_answered(struct srpi_channel *ch, const void *data, size_t len)
{
	memcpy(ch->reply.data, data, min(len, sizeof(ch->reply.data)));
	srpi_step_done(ch, 0);
}

static void srpi_rejected(struct srpi_channel *ch, u32 reason, const void *data,
			  size_t len)
{
	ch->reply.cm_reject = reason;
	srpi_answered(ch, data, len);
	srpi_closed(ch);
}

static int srpi_ib_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct srpi_channel *ch = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		/* The CM reports depths from the receiver's point of view. */
		ch->reply.read_depth =
			event->param.rep_rcvd.responder_resources;
		srpi_answered(ch, event->private_data,
			      IB_CM_REP_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_REJ_RECEIVED:
		srpi_rejected(ch, event->param.rej_rcvd.reason,
			      event->private_data, IB_CM_REJ_PRIVATE_DATA_SIZE);
		break;
	case IB_CM_REQ_ERROR:
		srpi_step_done(ch, -EHOSTUNREACH);
		break;
	case IB_CM_DREQ_RECEIVED:
		if (!test_bit(SRPI_VANISHED, &ch->flags))
			ib_send_cm_drep(id, NULL, 0);
		srpi_closed(ch);
		break;
	default:
		break;
	}
	return 0;
}

static int srpi_rdma_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *conn = &event->param.conn;
	struct srpi_channel *ch = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		srpi_step_done(ch, 0);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		ch->reply.read_depth = conn->responder_resources;
		srpi_answered(ch, conn->private_data, conn->private_data_len);
		break;
	case RDMA_CM_EVENT_REJECTED:
		srpi_rejected(ch, event->status, conn->private_data,
			      conn->private_data_len);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		srpi_step_done(ch, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		if (!test_bit(SRPI_VANISHED, &ch->flags))
			rdma_disconnect(id);
		srpi_closed(ch);
		break;
	default:
		break;
	}
	return 0;
}

static struct sockaddr *srpi_sockaddr(struct sockaddr_storage *storage,
				      const u8 *raw, u16 port)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)storage;
	struct sockaddr_in *in = (struct sockaddr_in *)storage;
	struct in6_addr addr;

	memcpy(&addr, raw, sizeof(addr));
	if (ipv6_addr_any(&addr))
		return NULL;
	if (ipv6_addr_v4mapped(&addr)) {
		in->sin_family = AF_INET;
		in->sin_addr.s_addr = addr.s6_addr32[3];
		in->sin_port = htons(port);
	} else {
		in6->sin6_family = AF_INET6;
		in6->sin6_addr = addr;
		in6->sin6_port = htons(port);
	}
	return (struct sockaddr *)storage;
}

/* Binds an RDMA CM ID to a device and a route. */
int srpi_cm_resolve(struct srpi_channel *ch)
{
	struct sockaddr_storage src_storage = {}, dst_storage = {};
	const struct srpi_request *req = &ch->request;
	struct sockaddr *src, *dst;
	struct rdma_cm_id *id;
	int ret;

	src = srpi_sockaddr(&src_storage, req->src, 0);
	dst = srpi_sockaddr(&dst_storage, req->dst, req->service_id);
	if (!dst)
		return -EDESTADDRREQ;

	id = rdma_create_id(current->nsproxy->net_ns, srpi_rdma_event, ch,
			    RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	ch->rdma_id = id;

	ret = rdma_resolve_addr(id, src, dst, req->timeout_ms) ?:
		      srpi_wait_step(ch);
	if (ret)
		return ret;
	if (!rdma_cap_ib_cm(id->device, id->port_num))
		return -EPROTONOSUPPORT;
	return rdma_resolve_route(id, req->timeout_ms) ?: srpi_wait_step(ch);
}

static int srpi_rdma_connect(struct srpi_channel *ch)
{
	struct rdma_conn_param param = {
		.private_data = ch->request.data,
		.private_data_len = ch->request.data_len,
		.responder_resources = ch->request.read_depth,
		.flow_control = 1,
		.retry_count = SRPI_RETRIES,
		.rnr_retry_count = ch->request.rnr_retry,
		.qp_num = ch->qp->qp_num,
	};

	return rdma_connect(ch->rdma_id, &param);
}

/* The path comes from the caller, so that a login costs no SA query. */
static int srpi_ib_connect(struct srpi_channel *ch)
{
	const struct srpi_request *req = &ch->request;
	struct sa_path_rec path = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.pkey = cpu_to_be16(req->pkey),
		.reversible = 1,
		.mtu = IB_MTU_2048,
		.rate = IB_RATE_10_GBPS,
		.packet_life_time = SRPI_PACKET_LIFE,
	};
	struct ib_cm_req_param param = {
		.primary_path = &path,
		.service_id = cpu_to_be64(req->service_id),
		.qp_num = ch->qp->qp_num,
		.qp_type = IB_QPT_RC,
		.starting_psn = get_random_u32() & GENMASK(23, 0),
		.private_data = req->data,
		.private_data_len = req->data_len,
		.responder_resources = req->read_depth,
		.remote_cm_response_timeout = SRPI_REQ_TIMEOUT,
		.local_cm_response_timeout = SRPI_REP_TIMEOUT,
		.flow_control = 1,
		.retry_count = SRPI_RETRIES,
		.rnr_retry_count = req->rnr_retry,
		.max_cm_retries = SRPI_CM_RETRIES,
	};
	struct ib_cm_id *id;

	memcpy(path.sgid.raw, req->src, sizeof(path.sgid.raw));
	memcpy(path.dgid.raw, req->dst, sizeof(path.dgid.raw));
	sa_path_set_slid(&path, req->slid);
	sa_path_set_dlid(&path, req->dlid);

	id = ib_create_cm_id(ch->device, srpi_ib_event, ch);
	if (IS_ERR(id))
		return PTR_ERR(id);
	ch->ib_id = id;
	return ib_send_cm_req(id, &param);
}

/* Sends the request and waits for the answer. A reject is not an error. */
int srpi_cm_connect(struct srpi_channel *ch)
{
	int ret = ch->rdma_id ? srpi_rdma_connect(ch) : srpi_ib_connect(ch);

	return ret ?: srpi_wait_step(ch);
}

static int srpi_move_qp(struct srpi_channel *ch, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, ret;

	if (ch->rdma_id)
		ret = rdma_init_qp_attr(ch->rdma_id, &attr, &mask);
	else
		ret = ib_cm_init_qp_attr(ch->ib_id, &attr, &mask);
	if (ret)
		return ret;

	/* ConnectX cards store a logarithm, so for them a depth of 0 is 1. */
	attr.max_dest_rd_atomic = max_t(u8, ch->request.read_depth, 1);
	attr.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	attr.min_rnr_timer = SRPI_RNR_TIMER;
	return ib_modify_qp(ch->qp, &attr, mask);
}

int srpi_cm_ready_qp(struct srpi_channel *ch)
{
	enum ib_qp_state state;
	int ret = 0;

	for (state = IB_QPS_INIT; !ret && state <= IB_QPS_RTS; state++)
		ret = srpi_move_qp(ch, state);
	return ret;
}

int srpi_cm_establish(struct srpi_channel *ch)
{
	int ret;

	if (ch->ib_id)
		return ib_send_cm_rtu(ch->ib_id, NULL, 0);

	/* On the active side, accepting without parameters sends the RTU. */
	rdma_lock_handler(ch->rdma_id);
	ret = rdma_accept(ch->rdma_id, NULL);
	rdma_unlock_handler(ch->rdma_id);
	return ret;
}

/* The CM sends a DREQ or a REJ if one is due, and does not await an answer. */
void srpi_cm_destroy(struct srpi_channel *ch)
{
	if (ch->ib_id)
		ib_destroy_cm_id(ch->ib_id);
	if (ch->rdma_id)
		rdma_destroy_id(ch->rdma_id);
	ch->ib_id = NULL;
	ch->rdma_id = NULL;
}
