// SPDX-License-Identifier: GPL-2.0
/* The RDMA device of a card: plugging it in, pulling it out and killing it. */
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/sizes.h>
#include <rdma/ib_mad.h>

#include "agent.h"
#include "completion.h"
#include "datagram.h"
#include "device.h"
#include "recv.h"
#include "send.h"
#include "user.h"

/* Serialises plugging. Changing card->ibdev takes softib_lock as well. */
static DEFINE_MUTEX(softib_plug_mutex);

static int softib_query_device(struct ib_device *ibdev,
			       struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	const struct softib_profile *profile = &to_card(ibdev)->profile;

	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = SOFTIB_VENDOR_ID,
		.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_SYS_IMAGE_GUID,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_mr_size = U64_MAX,
		.page_size_cap = ~(u64)(SZ_4K - 1),
		.max_qp = SZ_128K,
		.max_cq = SZ_64K,
		.max_mr = SZ_8M,
		.max_pd = SZ_32K,
		.max_srq = SZ_64K,
		.max_ah = INT_MAX,
		.max_mcast_grp = SZ_8K,
		.max_mcast_qp_attach = 64,
		.max_total_mcast_qp_attach = 64 * SZ_8K,
		.max_pkeys = SOFTIB_PKEYS,
		.max_qp_wr = profile->max_qp_wr,
		.max_send_sge = profile->max_send_sge,
		.max_recv_sge = profile->max_recv_sge,
		.max_sge_rd = profile->max_sge_rd,
		.max_sgl_rd = profile->max_sgl_rd,
		.max_cqe = profile->max_cqe,
		.max_qp_rd_atom = profile->max_dest_rd_atomic,
		.max_qp_init_rd_atom = profile->max_rd_atomic,
		.max_res_rd_atom = profile->max_dest_rd_atomic * SZ_128K,
		.max_srq_wr = profile->max_srq_wr,
		.max_srq_sge = profile->max_srq_sge,
		.max_fast_reg_page_list_len = profile->max_mr_pages,
	};
	return 0;
}

static const struct ib_device_ops softib_device_ops = {
	.owner = THIS_MODULE,
	.query_device = softib_query_device,
};

static const struct ib_device_ops *const softib_ops[] = {
	&softib_device_ops,   &softib_agent_ops,  &softib_cq_ops,
	&softib_datagram_ops, &softib_memory_ops, &softib_port_ops,
	&softib_qp_ops,	      &softib_recv_ops,	  &softib_send_ops,
	&softib_user_ops,
};

static struct ib_device *softib_device_alloc(struct softib_card *card)
{
	struct softib_device *device = ib_alloc_device(softib_device, ibdev);
	struct ib_device *ibdev;
	unsigned int i;

	if (!device)
		return NULL;
	device->card = card;
	ibdev = &device->ibdev;
	ibdev->dev.parent = &card->pdev->dev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(card->guid);
	strscpy(ibdev->node_desc, card->name, sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = SOFTIB_PORTS;
	ibdev->num_comp_vectors = SOFTIB_VECTORS;
	ibdev->use_cq_dim = card->profile.adaptive_moderation;
	ibdev->local_dma_lkey = SOFTIB_KEY_LOCAL_DMA;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	for (i = 0; i < ARRAY_SIZE(softib_ops); i++)
		ib_set_device_ops(ibdev, softib_ops[i]);
	return ibdev;
}

static void softib_device_train(struct softib_card *card)
{
	unsigned int i;

	for (i = 0; i < SOFTIB_PORTS; i++)
		softib_port_train(&card->ports[i]);
}

static int softib_device_add(struct softib_card *card)
{
	struct ib_device *ibdev = softib_device_alloc(card);
	unsigned int i;
	int ret;

	if (!ibdev)
		return -ENOMEM;

	spin_lock_irq(&softib_lock);
	card->fatal = false;
	for (i = 0; i < SOFTIB_PORTS; i++)
		softib_port_reset(&card->ports[i]);
	spin_unlock_irq(&softib_lock);

	ret = ib_register_device(ibdev, card->name,
				 card->virtual_dma ? NULL : card->dma_device);
	if (ret) {
		ib_dealloc_device(ibdev);
		return ret;
	}

	spin_lock_irq(&softib_lock);
	card->ibdev = ibdev;
	card->powered = true;
	softib_device_train(card);
	spin_unlock_irq(&softib_lock);
	return 0;
}

int softib_device_plug(struct softib_card *card)
{
	int ret;

	mutex_lock(&softib_plug_mutex);
	ret = card->ibdev ? 0 : softib_device_add(card);
	mutex_unlock(&softib_plug_mutex);
	return ret;
}

static void softib_unblock_agent(struct softib_port *port)
{
	if (port->blocker)
		ib_unregister_mad_agent(port->blocker);
	port->blocker = NULL;
}

/* As when a driver is unbound, the links work until every client has left. */
static void softib_device_remove(struct softib_card *card)
{
	struct ib_device *ibdev = card->ibdev;
	unsigned int i;

	for (i = 0; i < SOFTIB_PORTS; i++)
		softib_unblock_agent(&card->ports[i]);

	spin_lock_irq(&softib_lock);
	card->ibdev = NULL;
	spin_unlock_irq(&softib_lock);

	ib_unregister_device(ibdev);

	spin_lock_irq(&softib_lock);
	card->powered = false;
	softib_device_train(card);
	spin_unlock_irq(&softib_lock);

	ib_dealloc_device(ibdev);
}

void softib_device_unplug(struct softib_card *card)
{
	mutex_lock(&softib_plug_mutex);
	if (card->ibdev)
		softib_device_remove(card);
	mutex_unlock(&softib_plug_mutex);
}

/* Kill the card. Its queues still flush, as mlx4 and mlx5 make theirs do. */
void softib_device_fail(struct softib_card *card)
{
	struct softib_qp *qp;
	unsigned long qpn;

	spin_lock_irq(&softib_lock);
	card->fatal = true;
	softib_port_event(&card->ports[0], IB_EVENT_DEVICE_FATAL);
	softib_device_train(card);
	xa_for_each(&card->qps, qpn, qp)
		if (softib_qp_is_rc(qp) && qp->state != IB_QPS_RESET)
			softib_qp_set_error(qp);
	spin_unlock_irq(&softib_lock);
}

static void softib_blocker_receive(struct ib_mad_agent *agent,
				   struct ib_mad_send_buf *send,
				   struct ib_mad_recv_wc *wc)
{
	ib_free_recv_mad(wc);
}

/*
 * A driver has no say in ib_register_mad_agent(). So the card makes that call
 * fail by taking the device management class first, with an agent that never
 * answers.
 */
static int softib_block_agent(struct softib_port *port)
{
	struct ib_mad_reg_req request = {
		.mgmt_class = IB_MGMT_CLASS_DEVICE_MGMT,
		.mgmt_class_version = 1,
	};
	struct ib_mad_agent *agent;

	if (!port->card->ibdev)
		return -ENODEV;
	bitmap_fill(request.method_mask, IB_MGMT_MAX_METHODS);
	agent = ib_register_mad_agent(port->card->ibdev, port->num, IB_QPT_GSI,
				      &request, 0, NULL, softib_blocker_receive,
				      NULL, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	port->blocker = agent;
	return 0;
}

int softib_device_block_agent(struct softib_port *port, bool block)
{
	int ret = 0;

	mutex_lock(&softib_plug_mutex);
	softib_unblock_agent(port);
	if (block)
		ret = softib_block_agent(port);
	mutex_unlock(&softib_plug_mutex);
	return ret;
}
