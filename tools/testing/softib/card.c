// SPDX-License-Identifier: GPL-2.0
/* A card's own resources, and the services that every verb uses. */
#include <linux/dma-mapping.h>
#include <linux/platform_device.h>
#include <linux/sizes.h>

#include "card.h"

DEFINE_SPINLOCK(softib_lock);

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
int softib_card_init(struct softib_card *card, unsigned int index)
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
	/* As in mlx4 and mlx5. The core then decides whether syncs are needed. */
	dma_set_mask(&card->pdev->dev, info.dma_mask);
	dma_set_max_seg_size(&card->pdev->dev, SZ_1G);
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

void softib_card_destroy(struct softib_card *card)
{
	softib_vectors_stop(card->vectors, SOFTIB_VECTORS);
	platform_device_unregister(card->pdev);
}

/* Return: the error with which a verb that creates an object must fail, or 0. */
int softib_card_may_create(struct softib_card *card)
{
	unsigned long flags;
	int ret = 0;

	spin_lock_irqsave(&softib_lock, flags);
	if (card->fatal)
		ret = -EIO;
	else if (softib_countdown(&card->knobs.fail_create))
		ret = -ENOMEM;
	spin_unlock_irqrestore(&softib_lock, flags);
	return ret;
}

/* Remove an entry, and wait for anyone who has already looked it up. */
void softib_card_forget(struct xarray *table, u32 index)
{
	xa_erase(table, index);
	spin_lock_irq(&softib_lock);
	spin_unlock_irq(&softib_lock);
}

/* Record a consumer's mistake that silicon would punish. Needs softib_lock. */
void softib_violation(struct softib_card *card, const char *what)
{
	card->counters.violations++;
	pr_err_ratelimited("%s: violation: %s\n", card->name, what);
}
