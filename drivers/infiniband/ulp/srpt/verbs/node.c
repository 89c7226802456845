// SPDX-License-Identifier: GPL-2.0
/*
 * Asks the subnet administrator (SA) for a NodeRecord, which the RDMA core has no
 * function for. Asking the peer's own agent would fail on a virtual function, and
 * wherever the subnet has an M_Key.
 */

#include <rdma/ib_cache.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_smi.h>

#include "verbs/node.h"

#define TIMEOUT_MS 500
#define RETRIES 1
#define BY_PORT_GUID IB_SA_COMP_MASK(8)

struct node_record {
	__be16 lid;
	__be16 reserved;
	struct ib_node_info info;
	char description[IB_DEVICE_NODE_DESC_MAX];
} __packed;

static_assert(IB_DEVICE_NODE_DESC_MAX < SRPT_HOST_NAME_LEN);

struct query {
	struct srpt_node *node;
	bool answered;
	struct completion done;
};

static void reply_received(struct ib_mad_agent *agent,
			   struct ib_mad_send_buf *request,
			   struct ib_mad_recv_wc *reply)
{
	const struct ib_sa_mad *mad = (void *)reply->recv_buf.mad;
	const struct node_record *record = (void *)mad->data;
	struct query *query = agent->context;

	if (request && !mad->mad_hdr.status) {
		query->node->guid = be64_to_cpu(record->info.node_guid);
		snprintf(query->node->description, SRPT_HOST_NAME_LEN, "%.*s",
			 IB_DEVICE_NODE_DESC_MAX, record->description);
		query->answered = true;
	}
	ib_free_recv_mad(reply);
}

/* The MAD layer calls this after any reply, or when the last retry times out. */
static void request_ended(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct query *query = agent->context;

	complete(&query->done);
}

static struct ib_ah *route_to_sa(struct ib_mad_agent *agent)
{
	struct ib_device *dev = agent->device;
	u32 port = agent->port_num;
	struct rdma_ah_attr route = { .type = rdma_ah_find_type(dev, port) };
	struct ib_port_attr attr;

	if (ib_query_port(dev, port, &attr) || !attr.sm_lid)
		return ERR_PTR(-ENETUNREACH);
	rdma_ah_set_dlid(&route, attr.sm_lid);
	rdma_ah_set_sl(&route, attr.sm_sl);
	rdma_ah_set_port_num(&route, port);
	if (rdma_is_grh_required(dev, port)) {
		rdma_ah_set_ah_flags(&route, IB_AH_GRH);
		rdma_ah_set_subnet_prefix(&route,
					  cpu_to_be64(attr.subnet_prefix));
		rdma_ah_set_interface_id(&route,
					 cpu_to_be64(IB_SA_WELL_KNOWN_GUID));
	}
	return rdma_create_ah(agent->qp->pd, &route, RDMA_CREATE_AH_SLEEPABLE);
}

/* A later agent can get this one's number, so the low half is random. */
static void fill_request(struct ib_mad_send_buf *request, const u8 *port_guid)
{
	u64 tid = (u64)request->mad_agent->hi_tid << 32 | get_random_u32();
	struct ib_sa_mad *mad = request->mad;
	struct node_record *record = (void *)mad->data;

	mad->mad_hdr = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_ADM,
		.class_version = IB_SA_CLASS_VERSION,
		.method = IB_MGMT_METHOD_GET,
		.tid = cpu_to_be64(tid),
		.attr_id = cpu_to_be16(IB_SA_ATTR_NODE_REC),
	};
	mad->sa_hdr.comp_mask = BY_PORT_GUID;
	memcpy(&record->info.port_guid, port_guid, SRPT_GUID_LEN);
	request->timeout_ms = TIMEOUT_MS;
	request->retries = RETRIES;
}

static void ask(struct ib_mad_agent *agent, struct ib_ah *route,
		const u8 *port_guid)
{
	struct query *query = agent->context;
	struct ib_mad_send_buf *request;
	u16 pkey_index;

	if (ib_find_cached_pkey(agent->device, agent->port_num,
				IB_DEFAULT_PKEY_FULL, &pkey_index))
		return;
	request = ib_create_send_mad(agent, 1, pkey_index, 0, IB_MGMT_SA_HDR,
				     IB_MGMT_SA_DATA, GFP_KERNEL,
				     IB_MGMT_BASE_VERSION);
	if (IS_ERR(request))
		return;
	request->ah = route;
	fill_request(request, port_guid);
	if (!ib_post_send_mad(request, NULL))
		wait_for_completion(&query->done);
	ib_free_send_mad(request);
}

/**
 * srpt_query_node() - Find the card that has a port, and its node description
 * @port: our port on the same subnet, whose HCA the caller keeps from going
 * @port_guid: the other port's GUID
 * @node: receives the answer
 *
 * Context: Process context, with no lock held. It calls firmware, and waits about
 * a second for an SA that doesn't answer.
 * Return: whether there was an answer. On Ethernet there never is.
 */
bool srpt_query_node(const struct srpt_port *port,
		     const u8 port_guid[SRPT_GUID_LEN], struct srpt_node *node)
{
	struct query query = { .node = node };
	struct ib_mad_agent *agent;
	struct ib_ah *route;

	if (!rdma_cap_ib_sa(port->hca->dev, port->num))
		return false;
	init_completion(&query.done);
	agent = ib_register_mad_agent(port->hca->dev, port->num, IB_QPT_GSI,
				      NULL, 0, request_ended, reply_received,
				      &query, 0);
	if (IS_ERR(agent))
		return false;
	route = route_to_sa(agent);
	if (!IS_ERR(route)) {
		ask(agent, route, port_guid);
		rdma_destroy_ah(route, RDMA_DESTROY_AH_SLEEPABLE);
	}
	ib_unregister_mad_agent(agent);
	return query.answered;
}
