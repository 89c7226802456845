// SPDX-License-Identifier: GPL-2.0
/*
 * A software InfiniBand HCA, for tests only: two cards of two ports, cabled
 * back to back. This file has the parameters, and builds and dismantles the
 * cards. Documentation/softib.rst shows how the other files are layered.
 */
#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <linux/sizes.h>

#include "card.h"
#include "device.h"
#include "ethernet.h"
#include "knobs.h"
#include "send.h"

#define QEMU_PCI_TEST_DEVICE 0x0005
#define SOFTIB_GUID(index) (0x0014050000000100ULL + 0x100 * (index))

static char *profile = "mlx5";
module_param(profile, charp, 0444);
MODULE_PARM_DESC(profile, "Whose limits to enforce: mlx4 or mlx5");

static unsigned int max_sge;
module_param(max_sge, uint, 0444);
MODULE_PARM_DESC(max_sge, "Lower the limits on scatter entries to this");

static unsigned int max_sgl_rd;
module_param(max_sgl_rd, uint, 0444);
MODULE_PARM_DESC(max_sgl_rd, "The most scatter entries of a fast RDMA READ");

static bool adaptive_moderation;
module_param(adaptive_moderation, bool, 0444);
MODULE_PARM_DESC(adaptive_moderation, "Ask for moderated completion queues");

static unsigned long long node_guid = SOFTIB_GUID(0);
module_param(node_guid, ullong, 0444);
MODULE_PARM_DESC(node_guid, "Node GUID of softib0");

static bool ethernet;
module_param(ethernet, bool, 0444);
MODULE_PARM_DESC(ethernet, "Make each port 2 a looped-back RoCE port");

static struct softib_card cards[SOFTIB_CARDS];

/* No IOMMU serves a platform device, so a card borrows QEMU's PCI test device. */
static void softib_choose_dma_device(struct softib_card *card)
{
	struct pci_dev *pci = pci_get_device(PCI_VENDOR_ID_REDHAT,
					     QEMU_PCI_TEST_DEVICE, NULL);

	card->dma_device = pci ? &pci->dev : get_device(&card->pdev->dev);
	card->domain = iommu_get_domain_for_dev(card->dma_device);
}

/**
 * softib_card_init() - Prepare a card that is not plugged in yet.
 * @card: The card, with its GUID and profile set.
 * @index: The digit in its name.
 *
 * The platform device makes consumers go through the real DMA API, so that
 * swiotlb=force and CONFIG_DMA_API_DEBUG find their mistakes.
 *
 * Return: 0 or a negative error number.
 */
static int softib_card_init(struct softib_card *card, unsigned int index)
{
	const struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = index,
		.dma_mask = DMA_BIT_MASK(64),
	};
	unsigned int i;

	card->pdev = platform_device_register_full(&info);
	if (IS_ERR(card->pdev))
		return PTR_ERR(card->pdev);
	softib_choose_dma_device(card);
	/* Setting the mask makes the DMA core decide if syncs are needed. */
	dma_set_mask(card->dma_device, info.dma_mask);
	dma_set_max_seg_size(card->dma_device, SZ_1G);
	/*
	 * ib_srp leaks mappings when an abort fails. The DMA debugger would
	 * blame whoever maps those pages next, and reports only one error.
	 */
	card->virtual_dma = IS_ENABLED(CONFIG_DMA_API_DEBUG) && index == 1;

	snprintf(card->name, sizeof(card->name), "softib%u", index);
	xa_init_flags(&card->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&card->mrs, XA_FLAGS_ALLOC);
	xa_init_flags(&card->user_ahs, XA_FLAGS_ALLOC1);
	for (i = 0; i < SOFTIB_VECTORS; i++)
		softib_vector_init(&card->vectors[i], card, i);
	for (i = 0; i < SOFTIB_PORTS; i++)
		softib_port_init(&card->ports[i], card, i + 1);
	return 0;
}

static void softib_card_destroy(struct softib_card *card)
{
	softib_vectors_stop(card->vectors, SOFTIB_VECTORS);
	put_device(card->dma_device);
	platform_device_unregister(card->pdev);
}

static int softib_add_card(unsigned int index)
{
	struct softib_card *card = &cards[index];
	int ret;

	ret = softib_profile_init(&card->profile, profile, max_sge);
	if (ret)
		return ret;
	card->profile.max_sgl_rd = max_sgl_rd;
	card->profile.adaptive_moderation = adaptive_moderation;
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
