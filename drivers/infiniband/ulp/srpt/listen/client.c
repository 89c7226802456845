// SPDX-License-Identifier: GPL-2.0
/*
 * The RDMA core's client: puts each device into service, follows its events,
 * and keeps what its ports advertise in step with the configuration.
 */

#include <linux/slab.h>

#include "base/params.h"
#include "base/work.h"
#include "listen/client.h"
#include "listen/listeners.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"

/**
 * struct card - What it takes for initiators to find and reach one device
 * @hca: what its connections share
 * @link: its place in the list of cards, under cards_mutex
 * @listener: its ID in the InfiniBand CM, or NULL
 * @events: its handler of device events
 * @changed: runs after an event that may have changed a port
 * @failed: runs after a fatal event
 * @discovery: one for each port, in the order of the HCA's
 */
struct card {
	struct srpt_hca *hca;
	struct list_head link;
	struct ib_cm_id *listener;
	struct ib_event_handler events;
	struct work_struct changed;
	struct work_struct failed;
	struct srpt_discovery discovery[];
};

/*
 * This mutex is held across the firmware calls that advertise a port. No login
 * or teardown takes it, so slow firmware delays only changes to the
 * configuration.
 */
static DEFINE_MUTEX(cards_mutex);
static LIST_HEAD(cards);
static struct ib_client client;

static struct srpt_discovery *discovery_of(struct card *card,
					   const struct srpt_port *port)
{
	return &card->discovery[port - card->hca->ports];
}

/**
 * srpt_port_status() - Find out how initiators can reach a port
 * @port: a port of a registered HCA
 *
 * Context: Under srpt_mutex, which keeps the device from being removed.
 * Return: its status.
 */
struct srpt_port_status srpt_port_status(const struct srpt_port *port)
{
	struct ib_device *dev = port->hca->dev;
	struct card *card = ib_get_client_data(dev, &client);
	const struct srpt_discovery *dm = discovery_of(card, port);

	lockdep_assert_held(&srpt_mutex);
	return (struct srpt_port_status){
		.discovery = READ_ONCE(dm->state),
		.advertised = READ_ONCE(dm->advertised),
		.ib_cm = READ_ONCE(card->listener) &&
			 rdma_cap_ib_cm(dev, port->num),
	};
}

static void advertise(struct card *card, struct srpt_port *port)
{
	u8 gid[SRPT_ID_LEN];
	u32 rdma_size;

	srpt_query_gid(card->hca->dev, port->num, gid);
	mutex_lock(&srpt_mutex);
	rdma_size = srpt_advertised_rdma_size(gid);
	mutex_unlock(&srpt_mutex);
	srpt_discovery_update(discovery_of(card, port), rdma_size);
}

/**
 * srpt_match_ports() - Act on a change to the ports or to the configuration
 *
 * Every change is followed by a call, and the calls take turns. So the last of
 * them sees the last change.
 *
 * Context: Process context, without srpt_mutex. It calls firmware.
 */
void srpt_match_ports(void)
{
	struct srpt_port *port;
	struct card *card;

	mutex_lock(&cards_mutex);
	list_for_each_entry(card, &cards, link)
		srpt_for_each_port(port, card->hca)
			advertise(card, port);
	mutex_unlock(&cards_mutex);

	mutex_lock(&srpt_mutex);
	srpt_note_portless_targets();
	mutex_unlock(&srpt_mutex);
}

/* A bad cable flaps for ever, so the log is limited. */
static void note_port(struct srpt_hca *hca, u32 num, enum ib_port_state state)
{
	struct srpt_port *port;

	srpt_for_each_port(port, hca)
		if (port->num == num && srpt_port_note_state(port, state))
			pr_info_ratelimited(
				"%s port %u is %s\n", hca->dev->name, num,
				state == IB_PORT_ACTIVE ? "up" : "down");
}

/* The RDMA core may deliver the two events of a short flap in either order. */
static void confirm_state(struct srpt_port *port)
{
	enum ib_port_state noted = READ_ONCE(port->state);
	struct ib_port_attr attr;

	if (noted == IB_PORT_NOP ||
	    ib_query_port(port->hca->dev, port->num, &attr) ||
	    READ_ONCE(port->state) != noted)
		return;
	note_port(port->hca, port->num,
		  attr.state == IB_PORT_ACTIVE ? IB_PORT_ACTIVE : IB_PORT_DOWN);
}

static void changed_work(struct work_struct *work)
{
	struct card *card = container_of(work, typeof(*card), changed);
	struct srpt_port *port;

	srpt_for_each_port(port, card->hca)
		confirm_state(port);
	srpt_match_ports();
}

static void failed_work(struct work_struct *work)
{
	struct card *card = container_of(work, typeof(*card), failed);

	mutex_lock(&srpt_mutex);
	srpt_close_nexuses_of_hca(card->hca, SRPT_DEVICE_FAILED);
	mutex_unlock(&srpt_mutex);
}

/* A link that goes down closes nothing: connections outlast a short flap. */
static void handle_event(struct ib_event_handler *handler,
			 struct ib_event *event)
{
	struct card *card = container_of(handler, typeof(*card), events);

	if (event->event == IB_EVENT_PORT_ACTIVE)
		note_port(card->hca, event->element.port_num, IB_PORT_ACTIVE);
	else if (event->event == IB_EVENT_PORT_ERR)
		note_port(card->hca, event->element.port_num, IB_PORT_DOWN);
	queue_work(srpt_control_wq, event->event == IB_EVENT_DEVICE_FATAL ?
					    &card->failed :
					    &card->changed);
}

static struct card *create_card(struct ib_device *dev)
{
	struct srpt_hca *hca = srpt_hca_create(dev);
	struct card *card;

	if (IS_ERR(hca))
		return ERR_CAST(hca);
	card = kzalloc(struct_size(card, discovery, hca->nr_ports), GFP_KERNEL);
	if (!card) {
		srpt_hca_destroy(hca);
		return ERR_PTR(-ENOMEM);
	}
	card->hca = hca;
	INIT_IB_EVENT_HANDLER(&card->events, dev, handle_event);
	INIT_WORK(&card->changed, changed_work);
	INIT_WORK(&card->failed, failed_work);
	return card;
}

/* Without a listener the device still serves through the RDMA CM. */
static void start_listener(struct card *card)
{
	struct ib_device *dev = card->hca->dev;
	struct srpt_port *port;
	struct ib_cm_id *id;
	bool capable = false;

	srpt_for_each_port(port, card->hca)
		capable |= rdma_cap_ib_cm(dev, port->num);
	if (!capable)
		return;
	id = srpt_cm_ib_listen(dev);
	if (IS_ERR(id))
		pr_err("%s can't listen on service ID %016llx (%pe); unload any other SRP target, or set srpt_service_guid\n",
		       dev->name, srpt_cm_ib_service_id(), id);
	else
		WRITE_ONCE(card->listener, id);
}

static void enter_service(struct card *card)
{
	struct srpt_hca *hca = card->hca;
	struct srpt_port *port;

	srpt_for_each_port(port, hca)
		srpt_discovery_start(discovery_of(card, port), hca->dev,
				     port->num);
	mutex_lock(&srpt_mutex);
	if (!srpt_params.service_guid)
		srpt_params.service_guid = be64_to_cpu(hca->dev->node_guid);
	srpt_register_hca(hca);
	mutex_unlock(&srpt_mutex);
	start_listener(card);

	mutex_lock(&cards_mutex);
	list_add_tail(&card->link, &cards);
	mutex_unlock(&cards_mutex);
	ib_register_event_handler(&card->events);
	srpt_match_ports();
}

static int add_device(struct ib_device *dev)
{
	struct card *card = create_card(dev);

	if (IS_ERR(card)) {
		pr_err("%s can't be used (%pe); see its driver's messages, then reload that driver\n",
		       dev->name, card);
		return PTR_ERR(card);
	}
	ib_set_client_data(dev, &client, card);
	enter_service(card);
	return 0;
}

/* After this, no login can find the HCA, and nobody else uses its discovery. */
static void leave_service(struct card *card)
{
	mutex_lock(&srpt_mutex);
	srpt_unregister_hca(card->hca);
	srpt_close_nexuses_of_hca(card->hca, SRPT_DEVICE_GONE);
	srpt_note_portless_targets();
	mutex_unlock(&srpt_mutex);

	mutex_lock(&cards_mutex);
	list_del(&card->link);
	mutex_unlock(&cards_mutex);
	ib_unregister_event_handler(&card->events);
	cancel_work_sync(&card->changed);
	cancel_work_sync(&card->failed);
}

static void remove_device(struct ib_device *dev, void *client_data)
{
	struct card *card = client_data;
	struct srpt_port *port;

	leave_service(card);
	if (card->listener)
		ib_destroy_cm_id(card->listener);
	srpt_for_each_port(port, card->hca)
		srpt_discovery_stop(discovery_of(card, port));
	srpt_wait_for_nexuses(&card->hca->nexuses);
	srpt_hca_destroy(card->hca);
	kfree(card);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

/**
 * srpt_client_init() - Put every RDMA device into service, now and later
 *
 * Context: Module initialisation. It calls firmware.
 * Return: 0 or an error.
 */
int srpt_client_init(void)
{
	return ib_register_client(&client);
}

/**
 * srpt_client_exit() - Take every device out of service
 *
 * Context: Process context. It waits until their nexuses are gone.
 */
void srpt_client_exit(void)
{
	ib_unregister_client(&client);
}
