// SPDX-License-Identifier: GPL-2.0
/* The one memory region of a channel, which the target reads and writes. */
#include <linux/mm.h>
#include <linux/uio.h>

#include "channel.h"

/* Unlike any DMA address, so that a target can't get by without the key. */
#define SRPI_VA 0x5250000000000000ULL

static int srpi_alloc_pages(struct srpi_channel *ch)
{
	unsigned int i, count = ch->request.memory_size >> PAGE_SHIFT;
	struct scatterlist *sg;
	int ret;

	ret = sg_alloc_table(&ch->pages, count, GFP_KERNEL);
	if (ret)
		return ret;
	for_each_sgtable_sg(&ch->pages, sg, i) {
		struct page *page = alloc_page(GFP_KERNEL | __GFP_ZERO);

		if (!page)
			return -ENOMEM;
		sg_set_page(sg, page, PAGE_SIZE, 0);
	}

	ch->mapped = ib_dma_map_sg(ch->device, ch->pages.sgl, count,
				   DMA_BIDIRECTIONAL);
	/* Pages are synced one at a time, which merged entries would break. */
	return ch->mapped == count ? 0 : -EIO;
}

static void srpi_reg_done(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS && wc->status != IB_WC_WR_FLUSH_ERR)
		pr_err(KBUILD_MODNAME ": registration failed: %s\n",
		       ib_wc_status_msg(wc->status));
}

/*
 * Nothing waits for the registration: it precedes every IU in the send queue.
 * On failure the caller cleans up with srpi_memory_destroy().
 */
int srpi_memory_register(struct srpi_channel *ch)
{
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.wr.wr_cqe = &ch->reg_cqe,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ |
			  IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_mr *mr;
	int ret;

	ret = srpi_alloc_pages(ch);
	if (ret)
		return ret;
	mr = ib_alloc_mr(ch->pd, IB_MR_TYPE_MEM_REG, ch->mapped);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	ch->mr = mr;
	ret = ib_map_mr_sg(mr, ch->pages.sgl, ch->mapped, NULL, PAGE_SIZE);
	if (ret != ch->mapped)
		return ret < 0 ? ret : -E2BIG;
	mr->iova = SRPI_VA;

	ch->reply.va = mr->iova;
	ch->reply.rkey = mr->rkey;
	ch->reg_cqe.done = srpi_reg_done;
	wr.mr = mr;
	wr.key = mr->rkey;
	return ib_post_send(ch->qp, &wr.wr, NULL);
}

void srpi_memory_destroy(struct srpi_channel *ch)
{
	struct scatterlist *sg;
	unsigned int i;

	if (ch->mr)
		ib_dereg_mr(ch->mr);
	if (ch->mapped)
		ib_dma_unmap_sg(ch->device, ch->pages.sgl, ch->pages.orig_nents,
				DMA_BIDIRECTIONAL);
	for_each_sgtable_sg(&ch->pages, sg, i) {
		if (sg_page(sg))
			__free_page(sg_page(sg));
	}
	sg_free_table(&ch->pages);
	memset(&ch->pages, 0, sizeof(ch->pages));
	ch->mapped = 0;
	ch->mr = NULL;
}

/* Syncs only the bytes asked for: the target may be using their neighbours. */
static size_t srpi_copy_page(struct srpi_channel *ch, struct scatterlist *sg,
			     size_t offset, struct iov_iter *iter)
{
	size_t len = min(iov_iter_count(iter), PAGE_SIZE - offset);
	u64 dma = sg_dma_address(sg) + offset;
	size_t done;

	ib_dma_sync_single_for_cpu(ch->device, dma, len, DMA_BIDIRECTIONAL);
	if (iov_iter_rw(iter) == READ)
		return copy_to_iter(sg_virt(sg) + offset, len, iter);
	done = copy_from_iter(sg_virt(sg) + offset, len, iter);
	ib_dma_sync_single_for_device(ch->device, dma, len, DMA_BIDIRECTIONAL);
	return done;
}

ssize_t srpi_memory_copy(struct srpi_channel *ch, loff_t pos,
			 struct iov_iter *iter)
{
	size_t total = iov_iter_count(iter);
	struct scatterlist *sg;
	unsigned int i;

	if (pos < 0 || pos > ch->request.memory_size ||
	    total > ch->request.memory_size - pos)
		return -ERANGE;

	for_each_sgtable_sg(&ch->pages, sg, i) {
		if (!iov_iter_count(iter))
			break;
		if (i == pos >> PAGE_SHIFT)
			pos += srpi_copy_page(ch, sg, offset_in_page(pos),
					      iter);
	}
	return iov_iter_count(iter) ? -EFAULT : total;
}
