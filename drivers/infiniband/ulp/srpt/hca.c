// SPDX-License-Identifier: GPL-2.0
/* The hardware's tree: devices, their ports and their events. */

#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "cm.h"
#include "hca.h"
#include "main.h"
#include "nexus.h"

LIST_HEAD(srpt_hcas);

/* A GID can change, so it is never kept. Zeros if the port has none now. */
void srpt_query_gid(struct ib_device *dev, u32 port, u8 gid[SRPT_ID_LEN])
{
	union ib_gid found = {};

	rdma_query_gid(dev, port, 0, &found);
	memcpy(gid, found.raw, SRPT_ID_LEN);
}

u32 srpt_hca_next_vector(struct srpt_hca *hca)
{
	return (u32)atomic_inc_return(&hca->last_vector) %
	       max(hca->dev->num_comp_vectors, 1);
}

struct srpt_port *srpt_find_port(struct ib_device *dev, u32 num)
{
	struct srpt_hca *hca;

	lockdep_assert_held(&srpt_mutex);
	list_for_each_entry(hca, &srpt_hcas, link)
		if (hca->dev == dev)
			return &hca->ports[num - rdma_start_port(dev)];
	return NULL;
}

static bool has_port(const struct srpt_target *target)
{
	struct srpt_port *port;
	struct srpt_hca *hca;
	u8 gid[SRPT_ID_LEN];

	list_for_each_entry(hca, &srpt_hcas, link) {
		srpt_for_each_port(port, hca) {
			srpt_query_gid(hca->dev, port->num, gid);
			if (srpt_target_names_port(&target->name, gid,
						   srpt_is_infiniband(port)))
				return true;
		}
	}
	return false;
}

static void note_port(struct srpt_target *target, bool found)
{
	if (target->portless == !found)
		return;
	target->portless = !found;
	if (found)
		pr_info_ratelimited("target %s has its port\n", target->wwn);
	else
		pr_warn_ratelimited(
			"target %s has no port; it serves once a port of that name appears, and srptctl status lists the ports\n",
			target->wwn);
}

/* After any change to either tree. */
void srpt_match_ports(void)
{
	struct srpt_target *target;
	struct srpt_port *port;
	struct srpt_hca *hca;
	u8 gid[SRPT_ID_LEN];

	lockdep_assert_held(&srpt_mutex);
	list_for_each_entry(hca, &srpt_hcas, link) {
		srpt_for_each_port(port, hca) {
			srpt_query_gid(hca->dev, port->num, gid);
			srpt_discovery_update(&port->discovery,
					      srpt_advertised_rdma_size(gid));
		}
	}
	list_for_each_entry(target, &srpt_targets, link)
		note_port(target, has_port(target));
}

static void close_nexuses(struct srpt_hca *hca, enum srpt_reason reason)
{
	struct srpt_nexus *nexus;

	list_for_each_entry(nexus, &srpt_nexuses, link)
		if (nexus->port->hca == hca)
			srpt_nexus_close(nexus, reason);
}

static void changed_work(struct work_struct *work)
{
	mutex_lock(&srpt_mutex);
	srpt_match_ports();
	mutex_unlock(&srpt_mutex);
}

static void failed_work(struct work_struct *work)
{
	mutex_lock(&srpt_mutex);
	close_nexuses(container_of(work, struct srpt_hca, failed),
		      SRPT_DEVICE_FAILED);
	mutex_unlock(&srpt_mutex);
}

/* A link that goes down closes nothing: connections outlast a short flap. */
static void handle_event(struct ib_event_handler *handler,
			 struct ib_event *event)
{
	struct srpt_hca *hca = container_of(handler, typeof(*hca), events);

	queue_work(srpt_control_wq, event->event == IB_EVENT_DEVICE_FATAL ?
					    &hca->failed :
					    &hca->changed);
}

static struct srpt_hca *alloc_hca(struct ib_device *dev)
{
	u32 i, count = rdma_end_port(dev) - rdma_start_port(dev) + 1;
	struct srpt_hca *hca;

	hca = kzalloc_node(struct_size(hca, ports, count), GFP_KERNEL,
			   ibdev_to_node(dev));
	if (!hca)
		return NULL;
	hca->dev = dev;
	hca->pool.dev = dev;
	hca->nr_ports = count;
	for (i = 0; i < count; i++) {
		hca->ports[i].hca = hca;
		hca->ports[i].num = rdma_start_port(dev) + i;
	}
	mutex_init(&hca->srq.mutex);
	INIT_IB_EVENT_HANDLER(&hca->events, dev, handle_event);
	INIT_WORK(&hca->changed, changed_work);
	INIT_WORK(&hca->failed, failed_work);
	return hca;
}

/* Without a listener the device still serves through the RDMA CM. */
static void start_listener(struct srpt_hca *hca)
{
	struct srpt_port *port;
	struct ib_cm_id *id;
	bool capable = false;

	srpt_for_each_port(port, hca)
		capable |= rdma_cap_ib_cm(hca->dev, port->num);
	if (!capable)
		return;
	id = srpt_cm_ib_listen(hca->dev);
	if (IS_ERR(id)) {
		pr_err("%s can't listen on service ID %016llx (%pe); unload any other SRP target, or set srpt_service_guid\n",
		       hca->dev->name, srpt_cm_ib_service_id(), id);
		return;
	}
	mutex_lock(&srpt_mutex);
	hca->listener = id;
	mutex_unlock(&srpt_mutex);
}

static void enter_service(struct srpt_hca *hca)
{
	struct srpt_port *port;

	mutex_lock(&srpt_mutex);
	if (!srpt_params.service_guid)
		srpt_params.service_guid = be64_to_cpu(hca->dev->node_guid);
	srpt_for_each_port(port, hca)
		srpt_discovery_start(&port->discovery, hca->dev, port->num);
	list_add_tail(&hca->link, &srpt_hcas);
	mutex_unlock(&srpt_mutex);
	start_listener(hca);
	ib_register_event_handler(&hca->events);
	changed_work(NULL);
}

static struct ib_client client;

static int add_device(struct ib_device *dev)
{
	struct srpt_hca *hca = alloc_hca(dev);
	struct ib_pd *pd = hca ? ib_alloc_pd(dev, 0) : ERR_PTR(-ENOMEM);

	if (IS_ERR(pd)) {
		pr_err("%s can't be used (%pe); see its driver's messages, then reload that driver\n",
		       dev->name, pd);
		kfree(hca);
		return PTR_ERR(pd);
	}
	hca->pd = pd;
	ib_set_client_data(dev, &client, hca);
	enter_service(hca);
	return 0;
}

static void remove_device(struct ib_device *dev, void *client_data)
{
	struct srpt_hca *hca = client_data;
	struct srpt_port *port;

	mutex_lock(&srpt_mutex);
	list_del(&hca->link);
	close_nexuses(hca, SRPT_DEVICE_GONE);
	srpt_match_ports();
	mutex_unlock(&srpt_mutex);

	ib_unregister_event_handler(&hca->events);
	cancel_work_sync(&hca->changed);
	cancel_work_sync(&hca->failed);
	if (hca->listener)
		ib_destroy_cm_id(hca->listener);
	srpt_for_each_port(port, hca)
		srpt_discovery_stop(&port->discovery);
	srpt_nexus_wait(&hca->nexuses);
	ib_dealloc_pd(hca->pd);
	kfree(hca);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

int srpt_hca_init(void)
{
	return ib_register_client(&client);
}

void srpt_hca_exit(void)
{
	ib_unregister_client(&client);
}
