// SPDX-License-Identifier: GPL-2.0
/*
 * Takes logins and connection events from the RDMA connection manager (CM), and
 * gives connections their operations on it.
 */

#include <net/ipv6.h>
#include <rdma/rdma_cm.h>

#include "base/params.h"
#include "listen/listeners.h"
#include "nexus/login.h"

#define BACKLOG 128

/* Each family has its own: a kernel may lack IPv6, and iWARP keeps them apart. */
struct listeners {
	struct rdma_cm_id *ipv4;
	struct rdma_cm_id *ipv6;
};

/* srpt_mutex won't do: destroying a listener waits for logins, which take it. */
static DEFINE_MUTEX(listeners_mutex);
static struct listeners listeners;

static int init_qp_attr(void *id, struct ib_qp_attr *attr, int *mask)
{
	return rdma_init_qp_attr(id, attr, mask);
}

static int accept(void *id, struct ib_qp *qp, u8 read_depth,
		  const struct srp_login_rsp *rsp)
{
	struct rdma_conn_param param = {
		.qp_num = qp->qp_num,
		.private_data = rsp,
		.private_data_len = sizeof(*rsp),
		.initiator_depth = read_depth,
		.flow_control = 1,
		.rnr_retry_count = SRPT_RNR_RETRY_FOREVER,
		.srq = !!qp->srq,
	};

	return rdma_accept(id, &param);
}

static void reject(void *id, const struct srp_login_rej *rej)
{
	rdma_reject(id, rej, sizeof(*rej), IB_CM_REJ_CONSUMER_DEFINED);
}

static void notify(void *id)
{
	rdma_notify(id, IB_EVENT_COMM_EST);
}

static void destroy(void *id)
{
	rdma_destroy_id(id);
}

static const struct srpt_cm_ops rdma_ops = {
	.init_qp_attr = init_qp_attr,
	.accept = accept,
	.reject = reject,
	.notify = notify,
	.destroy = destroy,
};

static struct srpt_conn *login(struct rdma_cm_id *id,
			       const struct rdma_conn_param *param)
{
	struct srpt_connect connect = {
		.cm = &rdma_ops,
		.cm_id = id,
		.dev = id->device,
		.port = id->port_num,
		.data = param->private_data,
		.len = param->private_data_len,
		.read_depth = param->initiator_depth,
	};
	union ib_gid address = {};

	rdma_ip2gid((struct sockaddr *)&id->route.addr.dst_addr, &address);
	memcpy(connect.address, address.raw, SRPT_ID_LEN);
	return srpt_login(&connect);
}

/* An error makes the CM destroy the ID, so it is only for a refused login. */
static int handle_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct srpt_conn *conn = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		id->context = login(id, &event->param.conn);
		return id->context ? 0 : -ECONNREFUSED;
	}
	if (!conn)
		return 0;

	switch (event->event) {
	case RDMA_CM_EVENT_ESTABLISHED:
		srpt_conn_established(conn);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		srpt_conn_close(conn, SRPT_LOGOUT, NULL);
		break;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		srpt_conn_close(conn, SRPT_LOGIN_ABANDONED,
				rdma_event_msg(event->event));
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		srpt_conn_close(conn, SRPT_QUEUE_ERROR,
				rdma_event_msg(event->event));
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		srpt_conn_close(conn, SRPT_DEVICE_GONE, NULL);
		break;
	default:
		break;
	}
	return 0;
}

/* A wildcard address also listens on devices that appear later. */
static int listen_on(struct rdma_cm_id **place, void *any_address)
{
	struct rdma_cm_id *id;
	int ret;

	id = rdma_create_id(&init_net, handle_event, NULL, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	*place = id;
	ret = rdma_set_afonly(id, 1);
	if (!ret)
		ret = rdma_bind_addr(id, any_address);
	return ret ?: rdma_listen(id, BACKLOG);
}

static int start(struct listeners *new, u16 port)
{
	struct sockaddr_in6 any6 = { AF_INET6, htons(port) };
	struct sockaddr_in any4 = { AF_INET, htons(port) };
	int ret = listen_on(&new->ipv4, &any4);

	if (!ret && ipv6_mod_enabled())
		ret = listen_on(&new->ipv6, &any6);
	if (ret)
		pr_err("can't listen on RDMA CM port %u (%pe); choose another rdma_cm_port, or find its user with: rdma resource show cm_id\n",
		       port, ERR_PTR(ret));
	return ret;
}

static void stop(struct listeners *old)
{
	if (old->ipv4)
		rdma_destroy_id(old->ipv4);
	if (old->ipv6)
		rdma_destroy_id(old->ipv6);
}

/**
 * srpt_cm_rdma_listen() - Move the listeners to another port
 * @port: the port, or 0 to stop listening
 *
 * Context: Process context, without srpt_mutex. It waits for running logins.
 * Return: 0, or an error after which the old port still listens.
 */
int srpt_cm_rdma_listen(u16 port)
{
	struct listeners other = {};
	int ret = 0;

	mutex_lock(&listeners_mutex);
	if (listeners.ipv4 && port == srpt_params.rdma_cm_port)
		goto out;
	if (port)
		ret = start(&other, port);
	if (!ret) {
		swap(listeners, other);
		WRITE_ONCE(srpt_params.rdma_cm_port, port);
	}
	stop(&other);
out:
	mutex_unlock(&listeners_mutex);
	return ret;
}
