// SPDX-License-Identifier: GPL-2.0
/* The unreliable datagram transport, address handles and multicast. */
#include <rdma/ib_cm.h>
#include <rdma/ib_mad.h>

#include "card.h"
#include "completion.h"
#include "datagram.h"
#include "recv.h"
#include "user.h"

#define SOFTIB_RTU_ATTR_ID cpu_to_be16(0x0014)
#define SOFTIB_GRH_NEXT_HEADER 0x1b
/* A Q_Key with this bit in a work request stands for the QP's own. */
#define SOFTIB_QKEY_OF_QP BIT(31)

struct softib_ah {
	struct ib_ah ibah;
	struct softib_av av;
	/* User space names the handle by this number. The kernel's have 0. */
	u32 number;
};

struct softib_member {
	struct list_head node;
	struct softib_qp *qp;
	union ib_gid group;
};

static struct softib_ah *to_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct softib_ah, ibah);
}

/* Return: the index of the P_Key by which @qp accepts a datagram, or -1. */
static int softib_datagram_admit(const struct softib_datagram *datagram,
				 const struct softib_qp *qp)
{
	const u16 *pkeys = qp->port->pkeys;
	int i = qp->attr.pkey_index;

	if (qp->ibqp.qp_type == IB_QPT_SMI)
		return datagram->src_qpn ? -1 : 0;
	if (datagram->qkey != qp->attr.qkey)
		return -1;
	if (qp->ibqp.qp_type == IB_QPT_UD)
		return softib_pkeys_match(datagram->pkey, pkeys[i]) ? i : -1;

	for (i = 0; i < SOFTIB_PKEYS; i++)
		if (softib_pkeys_match(datagram->pkey, pkeys[i]))
			return i;
	return -1;
}

static bool softib_datagram_is_rtu(const struct softib_datagram *datagram)
{
	struct softib_buffer buffer;
	struct ib_mad_hdr header;
	struct ib_sge sge;

	if (datagram->dest_qpn != 1 || datagram->data.length < sizeof(header))
		return false;
	buffer = softib_kernel_buffer(&sge, &header, sizeof(header));
	softib_buffer_copy(&buffer, 0, &datagram->data, sizeof(header));
	return header.mgmt_class == IB_MGMT_CLASS_CM &&
	       header.attr_id == SOFTIB_RTU_ATTR_ID;
}

static void softib_datagram_describe(const struct softib_datagram *datagram,
				     const struct softib_port *port,
				     struct ib_wc *wc)
{
	const struct softib_av *av = datagram->av;

	wc->src_qp = datagram->src_qpn;
	wc->sl = av->sl;
	wc->wc_flags = av->global ? IB_WC_GRH : 0;
	if (port->netdev) {
		wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = RDMA_NETWORK_ROCE_V1;
	} else if (av->dlid == be16_to_cpu(IB_LID_PERMISSIVE)) {
		wc->slid = av->dlid;
	} else {
		wc->slid = softib_port_lid(av->port) | av->path_bits;
		wc->dlid_path_bits = av->dlid &
				     (BIT(softib_port_lmc(port)) - 1);
	}
}

static void softib_datagram_deliver(const struct softib_datagram *datagram,
				    struct softib_qp *qp)
{
	struct softib_cqe cqe = { .solicited = datagram->solicited };
	int pkey_index = softib_datagram_admit(datagram, qp);
	struct ib_grh grh = datagram->av->grh;
	struct softib_buffer buffer, header;
	u32 length = datagram->data.length;
	struct ib_sge sge;

	if (pkey_index < 0 || !softib_qp_receives(qp) ||
	    !softib_recv_take(qp, sizeof(grh) + length, &buffer, &cqe))
		return;

	if (!cqe.wc.status) {
		header = softib_kernel_buffer(&sge, &grh, sizeof(grh));
		if (datagram->av->global)
			softib_buffer_copy(&buffer, 0, &header, sizeof(grh));
		softib_buffer_copy(&buffer, sizeof(grh), &datagram->data,
				   length);
		softib_datagram_describe(datagram, qp->port, &cqe.wc);
		cqe.wc.pkey_index = pkey_index;
	}
	softib_qp_complete(qp, &cqe);
}

static void softib_datagram_multicast(const struct softib_datagram *datagram,
				      struct softib_port *port)
{
	const union ib_gid *group = &datagram->av->grh.dgid;
	struct softib_member *member;

	list_for_each_entry(member, &port->multicast, node)
		if (!memcmp(&member->group, group, sizeof(*group)))
			softib_datagram_deliver(datagram, member->qp);
}

void softib_datagram_send(const struct softib_datagram *datagram)
{
	const struct softib_av *av = datagram->av;
	u32 qpn = datagram->dest_qpn;
	struct softib_port *port;
	struct softib_qp *qp;

	port = softib_port_route(av->port, av->dlid, !datagram->src_qpn);
	if (!port)
		return;
	if (qpn == IB_MULTICAST_QPN) {
		softib_datagram_multicast(datagram, port);
		return;
	}
	if (port->card->knobs.drop_rtu && softib_datagram_is_rtu(datagram)) {
		port->card->knobs.drop_rtu--;
		return;
	}

	qp = qpn < ARRAY_SIZE(port->special) ? port->special[qpn] :
					       xa_load(&port->card->qps, qpn);
	if (qp && qp->port == port && !softib_qp_is_rc(qp))
		softib_datagram_deliver(datagram, qp);
}

enum ib_wc_status softib_datagram_execute(struct softib_qp *qp,
					  const struct softib_send *send)
{
	u16 index = qp->ibqp.qp_type == IB_QPT_GSI ? send->ud.pkey_index :
						     qp->attr.pkey_index;
	struct softib_datagram datagram = {
		.av = &to_ah(send->ud.ah)->av,
		.src_qpn = qp->ibqp.qp_num,
		.dest_qpn = send->ud.qpn,
		.qkey = send->ud.qkey,
		.solicited = send->flags & IB_SEND_SOLICITED,
		.data = send->data,
	};

	if (index >= SOFTIB_PKEYS || datagram.av->port != qp->port) {
		softib_violation(qp->card, "bad P_Key index or address handle");
		return IB_WC_LOC_QP_OP_ERR;
	}
	if (send->data.length > ib_mtu_enum_to_int(IB_MTU_4096))
		return IB_WC_LOC_LEN_ERR;

	datagram.pkey = qp->port->pkeys[index];
	if (datagram.qkey & SOFTIB_QKEY_OF_QP)
		datagram.qkey = qp->attr.qkey;
	softib_datagram_send(&datagram);
	return IB_WC_SUCCESS;
}

static void softib_av_init(struct softib_av *av, struct ib_device *ibdev,
			   const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *route = rdma_ah_read_grh(attr);

	av->port = to_port(ibdev, rdma_ah_get_port_num(attr));
	av->dlid = rdma_ah_get_dlid(attr);
	av->path_bits = rdma_ah_get_path_bits(attr);
	av->sl = rdma_ah_get_sl(attr);
	av->global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	if (!av->global)
		return;

	av->grh.version_tclass_flow = cpu_to_be32(
		6 << 28 | route->traffic_class << 20 | route->flow_label);
	av->grh.next_hdr = SOFTIB_GRH_NEXT_HEADER;
	av->grh.hop_limit = route->hop_limit;
	av->grh.sgid = route->sgid_attr->gid;
	av->grh.dgid = route->dgid;
}

static int softib_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			    struct ib_udata *udata)
{
	struct xarray *table = &to_card(ibah->device)->user_ahs;
	struct softib_ah *ah = to_ah(ibah);
	int ret;

	softib_av_init(&ah->av, ibah->device, init->ah_attr);
	if (!udata)
		return 0;

	ret = xa_alloc(table, &ah->number, ibah, xa_limit_31b, GFP_KERNEL);
	if (ret)
		return ret;
	ret = softib_user_create_ah(udata, ah->number);
	if (ret)
		softib_card_forget(table, ah->number);
	return ret;
}

/* This verb is optional, but the MAD layer needs it to match responses. */
static int softib_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	struct softib_av *av = &to_ah(ibah)->av;

	*attr = (struct rdma_ah_attr){ .type = ibah->type };
	rdma_ah_set_port_num(attr, av->port->num);
	rdma_ah_set_dlid(attr, av->dlid);
	rdma_ah_set_path_bits(attr, av->path_bits);
	rdma_ah_set_sl(attr, av->sl);
	if (av->global)
		rdma_ah_set_grh(attr, &av->grh.dgid, 0, ibah->sgid_attr->index,
				av->grh.hop_limit, 0);
	return 0;
}

static int softib_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	u32 number = to_ah(ibah)->number;

	if (number)
		softib_card_forget(&to_card(ibah->device)->user_ahs, number);
	return 0;
}

static int softib_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct softib_member *member = kzalloc(sizeof(*member), GFP_KERNEL);

	if (!member)
		return -ENOMEM;
	member->qp = to_qp(ibqp);
	member->group = *gid;
	spin_lock_irq(&softib_lock);
	list_add(&member->node, &member->qp->port->multicast);
	spin_unlock_irq(&softib_lock);
	return 0;
}

static int softib_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct softib_qp *qp = to_qp(ibqp);
	struct softib_member *member;
	int ret = -EINVAL;

	spin_lock_irq(&softib_lock);
	list_for_each_entry(member, &qp->port->multicast, node) {
		if (member->qp != qp ||
		    memcmp(&member->group, gid, sizeof(*gid)))
			continue;
		list_del(&member->node);
		kfree(member);
		ret = 0;
		break;
	}
	spin_unlock_irq(&softib_lock);
	return ret;
}

const struct ib_device_ops softib_datagram_ops = {
	.attach_mcast = softib_attach_mcast,
	.create_ah = softib_create_ah,
	.create_user_ah = softib_create_ah,
	.destroy_ah = softib_destroy_ah,
	.detach_mcast = softib_detach_mcast,
	.query_ah = softib_query_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, softib_ah, ibah),
};
