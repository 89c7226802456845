// SPDX-License-Identifier: GPL-2.0
/*
 * The subnet and performance management agents that firmware would provide,
 * and the verb that changes the capabilities which they report.
 */
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>

#include "agent.h"
#include "card.h"
#include "datagram.h"

#define SOFTIB_REPLY (IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY)
#define SOFTIB_CLIENT_REREGISTER 0x80

/* PortInfo's encodings of 1X or 4X, and of 2.5, 5 or 10 Gb/s a lane. */
enum {
	WIDTH_4X = 2,
	WIDTH_ALL = 3,
	SPEED_QDR = 4,
	SPEED_ALL = 7,
};

static void softib_get_node_info(struct softib_port *port, void *data)
{
	*(struct ib_node_info *)data = (struct ib_node_info){
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = 1,
		.node_type = RDMA_NODE_IB_CA,
		.num_ports = SOFTIB_PORTS,
		.sys_guid = cpu_to_be64(port->card->guid),
		.node_guid = cpu_to_be64(port->card->guid),
		.port_guid = softib_port_guid(port),
		.partition_cap = cpu_to_be16(SOFTIB_PKEYS),
		.local_port_num = port->num,
		.vendor_id = { SOFTIB_VENDOR_ID >> 16,
			       (SOFTIB_VENDOR_ID >> 8) & 0xff,
			       SOFTIB_VENDOR_ID & 0xff },
	};
}

static void softib_get_port_info(struct softib_port *port,
				 struct ib_port_info *info)
{
	*info = port->info;
	info->cap_mask = cpu_to_be32(port->cap_mask);
	info->link_width_enabled = WIDTH_ALL;
	info->link_width_supported = WIDTH_ALL;
	info->link_width_active = WIDTH_4X;
	info->linkspeed_portstate = SPEED_ALL << 4 | port->state;
	info->portphysstate_linkdown = softib_port_phys_state(port) << 4 |
				       IB_PORT_PHYS_STATE_POLLING;
	info->linkspeedactive_enabled = SPEED_QDR << 4 | SPEED_ALL;
	info->vlcap_inittype = 1 << 4;
	info->inittypereply_mtucap = IB_MTU_4096;
	info->guid_cap = 1;
	info->clientrereg_resv_subnetto &= ~SOFTIB_CLIENT_REREGISTER;
}

static u16 softib_request_state(struct softib_port *port, u8 state)
{
	if (state == IB_PORT_NOP)
		return 0;
	if (state == IB_PORT_DOWN) {
		/* The link trains again at once. */
		softib_port_set_state(port, IB_PORT_DOWN);
		softib_port_train(port);
		return 0;
	}
	if ((state != IB_PORT_ARMED && state != IB_PORT_ACTIVE) ||
	    state != port->state + 1)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	softib_port_set_state(port, state);
	return 0;
}

static u16 softib_set_port_info(struct softib_port *port,
				const struct ib_port_info *info)
{
	struct ib_port_info old = port->info;
	u8 mtu = info->neighbormtu_mastersmsl >> 4;

	if (mtu < IB_MTU_256 || mtu > IB_MTU_4096)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	port->info = *info;
	if (info->gid_prefix != old.gid_prefix)
		softib_port_event(port, IB_EVENT_GID_CHANGE);
	if (info->lid != old.lid)
		softib_port_event(port, IB_EVENT_LID_CHANGE);
	if (info->sm_lid != old.sm_lid)
		softib_port_event(port, IB_EVENT_SM_CHANGE);
	if (info->clientrereg_resv_subnetto & SOFTIB_CLIENT_REREGISTER)
		softib_port_event(port, IB_EVENT_CLIENT_REREGISTER);
	return softib_request_state(port, info->linkspeed_portstate & 0xf);
}

static u16 softib_port_info(struct softib_port *arrival, struct ib_smp *smp,
			    const void *request)
{
	u32 num = be32_to_cpu(smp->attr_mod) & 0xff ?: arrival->num;
	struct ib_port_info *info = (void *)smp->data;
	struct softib_port *port;
	u16 status = 0;

	if (num > SOFTIB_PORTS)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	port = &arrival->card->ports[num - 1];
	if (smp->method == IB_MGMT_METHOD_SET)
		status = softib_set_port_info(port, request);
	softib_get_port_info(port, info);
	info->local_port_num = arrival->num;
	return status;
}

static u16 softib_pkey_table(struct softib_port *port, struct ib_smp *smp,
			     const __be16 *request)
{
	__be16 *reply = (void *)smp->data;
	bool changed = false;
	unsigned int i;

	if (be32_to_cpu(smp->attr_mod) & 0xffff)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	for (i = 0; i < SOFTIB_PKEYS; i++) {
		if (smp->method == IB_MGMT_METHOD_SET) {
			changed |= port->pkeys[i] != be16_to_cpu(request[i]);
			port->pkeys[i] = be16_to_cpu(request[i]);
		}
		reply[i] = cpu_to_be16(port->pkeys[i]);
	}
	if (changed)
		softib_port_event(port, IB_EVENT_PKEY_CHANGE);
	return 0;
}

/* Fill in the data of @smp, a blank reply, and return its status. */
static u16 softib_subnet_attribute(struct softib_port *port, struct ib_smp *smp,
				   const void *request)
{
	__be64 guid = softib_port_guid(port);

	if (smp->class_version != 1)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO)
		return softib_port_info(port, smp, request);
	if (smp->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		return softib_pkey_table(port, smp, request);
	if (smp->method != IB_MGMT_METHOD_GET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;

	if (smp->attr_id == IB_SMP_ATTR_NODE_INFO)
		softib_get_node_info(port, smp->data);
	else if (smp->attr_id == IB_SMP_ATTR_NODE_DESC)
		strscpy(smp->data, port->card->name, sizeof(smp->data));
	else if (smp->attr_id == IB_SMP_ATTR_GUID_INFO)
		memcpy(smp->data, &guid, sizeof(guid));
	else
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	return 0;
}

static int softib_subnet_agent(struct softib_port *port,
			       const struct ib_smp *in, struct ib_smp *out)
{
	if (in->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	/* Other methods, and SMInfo, are for a subnet manager in user space. */
	if ((in->method != IB_MGMT_METHOD_GET &&
	     in->method != IB_MGMT_METHOD_SET) ||
	    in->attr_id == IB_SMP_ATTR_SM_INFO)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	memset(out->data, 0, sizeof(out->data));
	out->status = cpu_to_be16(softib_subnet_attribute(port, out, in->data));
	out->method = IB_MGMT_METHOD_GET_RESP;
	if (in->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		out->status |= IB_SMP_DIRECTION;
	return SOFTIB_REPLY;
}

static int softib_performance_agent(struct softib_port *port,
				    const struct ib_pma_mad *in,
				    struct ib_pma_mad *out)
{
	struct ib_pma_portcounters *counters = (void *)out->data;
	struct ib_class_port_info *class = (void *)out->data;

	if (in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	*out = (struct ib_pma_mad){ .mad_hdr = in->mad_hdr };
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		class->base_version = IB_MGMT_BASE_VERSION;
		class->class_version = 1;
	} else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS) {
		counters->port_select = port->num;
		counters->symbol_error_counter =
			cpu_to_be16(port->symbol_errors);
		counters->link_downed_counter = port->link_downed;
	} else {
		out->mad_hdr.status = cpu_to_be16(
			IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	}
	return SOFTIB_REPLY;
}

static int softib_process_mad(struct ib_device *ibdev, int mad_flags, u32 num,
			      const struct ib_wc *wc, const struct ib_grh *grh,
			      const struct ib_mad *in, struct ib_mad *out,
			      size_t *out_size, u16 *out_pkey_index)
{
	struct softib_port *port = to_port(ibdev, num);
	int ret = IB_MAD_RESULT_SUCCESS;
	unsigned long flags;

	spin_lock_irqsave(&softib_lock, flags);
	switch (in->mad_hdr.mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		ret = softib_subnet_agent(port, (const void *)in, (void *)out);
		break;
	case IB_MGMT_CLASS_PERF_MGMT:
		ret = softib_performance_agent(port, (const void *)in,
					       (void *)out);
		break;
	}
	spin_unlock_irqrestore(&softib_lock, flags);
	return ret;
}

/* Tell the subnet manager of a new capability mask. Needs softib_lock. */
static void softib_report_capabilities(struct softib_port *port)
{
	static u64 tid;
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = cpu_to_be64(++tid),
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	struct ib_mad_notice_attr *notice = (void *)smp.data;
	struct softib_av av = {
		.port = port,
		.dlid = be16_to_cpu(port->info.sm_lid),
	};
	struct softib_datagram trap = { .av = &av };
	struct ib_sge sge;

	if (!av.dlid)
		return;
	notice->generic_type = IB_NOTICE_TYPE_INFO;
	notice->prod_type_lsb = IB_NOTICE_PROD_CA;
	notice->trap_num = IB_NOTICE_TRAP_CAP_MASK_CHG;
	notice->issuer_lid = port->info.lid;
	notice->details.ntc_144.lid = port->info.lid;
	notice->details.ntc_144.new_cap_mask = cpu_to_be32(port->cap_mask);
	trap.data = softib_kernel_buffer(&sge, &smp, sizeof(smp));
	softib_datagram_send(&trap);
}

static int softib_modify_port(struct ib_device *ibdev, u32 num, int mask,
			      struct ib_port_modify *modify)
{
	struct softib_port *port = to_port(ibdev, num);
	u32 set = modify->set_port_cap_mask;
	unsigned long flags;
	u32 old;

	if (port->refuse_dm_bit && (set & IB_PORT_DEVICE_MGMT_SUP))
		return -EOPNOTSUPP;
	if (port->ignore_dm_bit)
		set &= ~IB_PORT_DEVICE_MGMT_SUP;

	spin_lock_irqsave(&softib_lock, flags);
	old = port->cap_mask;
	port->cap_mask = (old | set) & ~modify->clr_port_cap_mask;
	if (port->cap_mask != old)
		softib_report_capabilities(port);
	spin_unlock_irqrestore(&softib_lock, flags);
	return 0;
}

const struct ib_device_ops softib_agent_ops = {
	.modify_port = softib_modify_port,
	.process_mad = softib_process_mad,
};
