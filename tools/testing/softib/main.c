// SPDX-License-Identifier: GPL-2.0
/*
 * A software InfiniBand HCA, for tests only: two cards of two ports, cabled
 * back to back. This file has the parameters and the order of initialisation.
 */
#include <linux/module.h>

#include "card.h"
#include "device.h"
#include "ethernet.h"
#include "knobs.h"
#include "send.h"

#define SOFTIB_GUID(index) (0x0014050000000100ULL + 0x100 * (index))

static char *profile = "mlx5";
module_param(profile, charp, 0444);
MODULE_PARM_DESC(profile, "Whose limits to enforce: mlx4 or mlx5");

static unsigned int max_sge;
module_param(max_sge, uint, 0444);
MODULE_PARM_DESC(max_sge, "Lower the limits on scatter entries to this");

static unsigned long long node_guid = SOFTIB_GUID(0);
module_param(node_guid, ullong, 0444);
MODULE_PARM_DESC(node_guid, "Node GUID of softib0");

static bool ethernet;
module_param(ethernet, bool, 0444);
MODULE_PARM_DESC(ethernet, "Make each port 2 a looped-back RoCE port");

static struct softib_card cards[SOFTIB_CARDS];

static int softib_add_card(unsigned int index)
{
	struct softib_card *card = &cards[index];
	int ret;

	ret = softib_profile_init(&card->profile, profile, max_sge);
	if (ret)
		return ret;
	card->guid = index ? SOFTIB_GUID(index) : node_guid;

	ret = softib_card_init(card, index);
	if (ret || !ethernet)
		return ret;

	ret = softib_ethernet_add(&card->ports[1]);
	if (ret)
		softib_card_destroy(card);
	return ret;
}

static void softib_remove_cards(unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		softib_device_unplug(&cards[i]);
	softib_send_stop();
	for (i = 0; i < count; i++) {
		softib_ethernet_remove(&cards[i].ports[1]);
		softib_card_destroy(&cards[i]);
	}
}

static int __init softib_init(void)
{
	unsigned int added, i;
	int ret;

	for (added = 0; added < SOFTIB_CARDS; added++) {
		ret = softib_add_card(added);
		if (ret)
			goto remove;
	}
	for (i = 0; i < SOFTIB_PORTS; i++)
		softib_port_cable(&cards[0].ports[i], &cards[1].ports[i]);
	for (i = 0; i < SOFTIB_CARDS; i++) {
		ret = softib_device_plug(&cards[i]);
		if (ret)
			goto remove;
	}
	softib_knobs_add(cards, SOFTIB_CARDS);
	return 0;

remove:
	softib_remove_cards(added);
	return ret;
}
module_init(softib_init);

static void __exit softib_exit(void)
{
	softib_knobs_remove();
	softib_remove_cards(SOFTIB_CARDS);
}
module_exit(softib_exit);

MODULE_DESCRIPTION("Software InfiniBand HCA for tests");
MODULE_LICENSE("GPL");
