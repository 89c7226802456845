// SPDX-License-Identifier: GPL-2.0
/* Lets initiators find an InfiniBand port, by device-management datagrams. */

#include "base/params.h"
#include "listen/discovery.h"
#include "listen/listeners.h"
#include "nexus/registry.h"
#include "verbs/recvq.h"
#include "wire/wire_mad.h"

/* The MAD layer would queue replies without limit. A requester retries. */
#define MAX_REPLIES 256

static_assert(SRPT_MAD_LEN - IB_MGMT_DEVICE_HDR - IB_MGMT_DEVICE_DATA == 0);

static struct srpt_controller describe(const struct srpt_discovery *dm)
{
	const struct ib_device_attr *attrs = &dm->dev->attrs;
	u32 rdma_size = READ_ONCE(dm->rdma_size);

	return (struct srpt_controller){
		.present = rdma_size,
		.guid = srpt_params.service_guid,
		.service_id = srpt_cm_ib_service_id(),
		.vendor_id = attrs->vendor_id,
		.device_id = attrs->vendor_part_id,
		.device_version = attrs->hw_ver,
		.queue_depth = SRPT_MAX_CREDITS,
		.send_size = srpt_params.max_req_size,
		.rdma_size = rdma_size,
	};
}

static void free_reply(struct ib_mad_send_buf *reply)
{
	if (!IS_ERR_OR_NULL(reply->ah))
		rdma_destroy_ah(reply->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(reply);
}

static void reply_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct srpt_discovery *dm = agent->context;

	free_reply(wc->send_buf);
	atomic_dec(&dm->replies);
}

static bool send_reply(struct ib_mad_agent *agent,
		       const struct ib_mad_recv_wc *request)
{
	struct srpt_controller ioc = describe(agent->context);
	const struct ib_wc *wc = request->wc;
	struct ib_mad_send_buf *reply;

	reply = ib_create_send_mad(agent, wc->src_qp, wc->pkey_index, 0,
				   IB_MGMT_DEVICE_HDR, IB_MGMT_DEVICE_DATA,
				   GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(reply))
		return false;
	if (srpt_build_dm_reply(request->recv_buf.mad, request->mad_len, &ioc,
				reply->mad)) {
		reply->ah = ib_create_ah_from_wc(agent->qp->pd, wc,
						 request->recv_buf.grh,
						 agent->port_num);
		if (!IS_ERR(reply->ah) && !ib_post_send_mad(reply, NULL))
			return true;
	}
	free_reply(reply);
	return false;
}

static void request_received(struct ib_mad_agent *agent,
			     struct ib_mad_send_buf *unused,
			     struct ib_mad_recv_wc *request)
{
	struct srpt_discovery *dm = agent->context;

	if (atomic_inc_return(&dm->replies) > MAX_REPLIES ||
	    !send_reply(agent, request))
		atomic_dec(&dm->replies);
	ib_free_recv_mad(request);
}

void srpt_discovery_start(struct srpt_discovery *dm, struct ib_device *dev,
			  u32 port)
{
	struct ib_mad_reg_req req = {
		.mgmt_class = IB_MGMT_CLASS_DEVICE_MGMT,
		.mgmt_class_version = SRPT_DM_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;

	lockdep_assert_not_held(&srpt_mutex);
	dm->dev = dev;
	dm->port = port;
	if (!rdma_protocol_ib(dev, port))
		return;
	bitmap_fill(req.method_mask, IB_MGMT_MAX_METHODS);
	agent = ib_register_mad_agent(dev, port, IB_QPT_GSI, &req, 0,
				      reply_sent, request_received, dm, 0);
	dm->agent = IS_ERR(agent) ? NULL : agent;
	dm->state = dm->agent ? SRPT_DISCOVERY_OK : SRPT_DISCOVERY_NO_AGENT;
}

static bool bit_is_set(const struct srpt_discovery *dm)
{
	struct ib_port_attr attr;

	return !ib_query_port(dm->dev, dm->port, &attr) &&
	       attr.port_cap_flags & IB_PORT_DEVICE_MGMT_SUP;
}

static enum srpt_discovery_state set_bit_to(struct srpt_discovery *dm, bool on)
{
	struct ib_port_modify change = {
		.set_port_cap_mask = on ? IB_PORT_DEVICE_MGMT_SUP : 0,
		.clr_port_cap_mask = on ? 0 : IB_PORT_DEVICE_MGMT_SUP,
	};

	if (on && bit_is_set(dm))
		return SRPT_DISCOVERY_OK;
	/* Some cards report success and do nothing, so only looking tells. */
	ib_modify_port(dm->dev, dm->port, 0, &change);
	return on && !bit_is_set(dm) ? SRPT_DISCOVERY_NO_CAPABILITY :
				       SRPT_DISCOVERY_OK;
}

/* Advertises the port if @rdma_size isn't 0, and otherwise hides it. */
void srpt_discovery_update(struct srpt_discovery *dm, u32 rdma_size)
{
	bool was_on = dm->rdma_size;

	lockdep_assert_not_held(&srpt_mutex);
	if (dm->state == SRPT_DISCOVERY_NONE || (!was_on && !rdma_size))
		return;
	WRITE_ONCE(dm->rdma_size, rdma_size);
	if (dm->agent)
		WRITE_ONCE(dm->state, set_bit_to(dm, rdma_size));
	WRITE_ONCE(dm->advertised, rdma_size && dm->state == SRPT_DISCOVERY_OK);
	if (was_on || dm->state == SRPT_DISCOVERY_OK)
		return;
	pr_warn("%s port %u can't be discovered: %s; log in by hand, with the line that srptctl status prints\n",
		dm->dev->name, dm->port,
		dm->agent ?
			"the card won't set its device-management bit" :
			"it gives us no MAD agent, as on a virtual function");
}

void srpt_discovery_stop(struct srpt_discovery *dm)
{
	srpt_discovery_update(dm, 0);
	if (dm->agent)
		ib_unregister_mad_agent(dm->agent);
}
