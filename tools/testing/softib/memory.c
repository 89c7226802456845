// SPDX-License-Identifier: GPL-2.0
/*
 * Protection domains, memory regions, key checks and the copy that stands for
 * DMA. A bus address is physical, or is looked up in the IOMMU's tables.
 */
#include <linux/io.h>
#include <linux/iommu.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "card.h"
#include "compat.h"
#include "memory.h"

#define SOFTIB_REMOTE (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)
#define SOFTIB_MAX_USER_MR SZ_1G

struct softib_pd {
	struct ib_pd ibpd;
};

struct softib_mr {
	struct ib_mr ibmr;
	/* What the card knows, which a consumer changes only by a WR. */
	bool valid;
	u32 key;
	int access;
	u64 iova;
	u64 length;
	u32 page_size;
	/* A region without pages covers the whole bus. */
	u32 max_pages;
	u32 num_pages;
	struct page **pinned;
	u64 pages[];
};

/* A position in a buffer. */
struct softib_cursor {
	struct softib_card *card;
	const struct ib_sge *sge;
	u32 offset;
};

static struct softib_mr *to_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct softib_mr, ibmr);
}

static struct softib_mr *softib_mr_find(struct softib_card *card, u32 key)
{
	return xa_load(&card->mrs, key >> 8);
}

/* Return the bytes at @addr, and cut @length to what is contiguous there. */
static void *softib_dma_to_virt(struct softib_card *card, u64 addr, u32 *length)
{
	static u8 nowhere[PAGE_SIZE];

	if (card->virtual_dma)
		return (void *)(uintptr_t)addr;
	if (likely(!card->domain))
		return phys_to_virt(addr);
	*length = min_t(u32, *length, PAGE_SIZE - offset_in_page(addr));
	addr = iommu_iova_to_phys(card->domain, addr);
	if (addr)
		return phys_to_virt(addr);
	softib_violation(card, "DMA to an address that is not mapped");
	return nowhere;
}

static bool softib_is_ram(const struct softib_card *card,
			  const struct ib_sge *sge)
{
	u64 start = card->virtual_dma ? __pa(sge->addr) : sge->addr;

	/* Behind an IOMMU, the copy checks each page. */
	if (unlikely(card->domain))
		return true;
	return pfn_valid(PHYS_PFN(start)) &&
	       pfn_valid(PHYS_PFN(start + sge->length - 1));
}

static bool softib_sge_allows(struct softib_card *card,
			      const struct ib_sge *sge, const struct ib_pd *pd,
			      int access)
{
	struct softib_mr *mr;

	if (sge->lkey == SOFTIB_KEY_LOCAL_DMA)
		return !(access & SOFTIB_REMOTE) && !pd->uobject &&
		       softib_is_ram(card, sge);

	mr = softib_mr_find(card, sge->lkey);
	if (!mr || !mr->valid || mr->key != sge->lkey || mr->ibmr.pd != pd ||
	    (access & ~mr->access))
		return false;
	if (!mr->max_pages)
		return softib_is_ram(card, sge);
	return sge->addr >= mr->iova && sge->length <= mr->length &&
	       sge->addr - mr->iova <= mr->length - sge->length;
}

bool softib_buffer_allows(const struct softib_buffer *buffer,
			  const struct ib_pd *pd, int access)
{
	const struct ib_sge *sge = buffer->sge;

	for (; sge < buffer->sge + buffer->num_sge; sge++)
		if (sge->length &&
		    !softib_sge_allows(buffer->card, sge, pd, access))
			return false;
	return true;
}

/* Return the bytes at @cursor, and cut @length to what is contiguous there. */
static void *softib_cursor_map(struct softib_cursor *cursor, u32 *length)
{
	struct softib_mr *mr;
	u32 in_page;
	u64 addr;

	while (cursor->offset >= cursor->sge->length)
		cursor->offset -= cursor->sge++->length;
	addr = cursor->sge->addr + cursor->offset;
	*length = min(*length, cursor->sge->length - cursor->offset);

	if (cursor->sge->lkey == SOFTIB_KEY_KERNEL)
		return (void *)(uintptr_t)addr;
	mr = softib_mr_find(cursor->card, cursor->sge->lkey);
	if (!mr || !mr->max_pages)
		return softib_dma_to_virt(cursor->card, addr, length);

	addr -= round_down(mr->iova, mr->page_size);
	in_page = addr & (mr->page_size - 1);
	*length = min(*length, mr->page_size - in_page);
	addr = mr->pages[addr >> ilog2(mr->page_size)] + in_page;
	return softib_dma_to_virt(cursor->card, addr, length);
}

/* Copy to @offset in @to. Both buffers have been checked and are long enough. */
void softib_buffer_copy(const struct softib_buffer *to, u32 offset,
			const struct softib_buffer *from, u32 length)
{
	struct softib_cursor source = { from->card, from->sge, 0 };
	struct softib_cursor sink = { to->card, to->sge, offset };

	while (length) {
		u32 run = length;
		void *src = softib_cursor_map(&source, &run);
		void *dst = softib_cursor_map(&sink, &run);

		memcpy(dst, src, run);
		source.offset += run;
		sink.offset += run;
		length -= run;
	}
}

/* Carry out IB_WR_REG_MR, which needs a region that is not in use. */
bool softib_mr_register(struct ib_mr *ibmr, const struct ib_pd *pd, u32 key,
			int access)
{
	struct softib_mr *mr = to_mr(ibmr);
	u64 span = (ibmr->iova & (ibmr->page_size - 1)) + ibmr->length;

	if (mr->valid || ibmr->pd != pd || key >> 8 != mr->key >> 8 ||
	    span > (u64)mr->num_pages * ibmr->page_size)
		return false;
	mr->key = key;
	mr->access = access;
	mr->iova = ibmr->iova;
	mr->length = ibmr->length;
	mr->page_size = ibmr->page_size;
	mr->valid = true;
	return true;
}

bool softib_mr_invalidate(const struct ib_pd *pd, u32 key)
{
	struct softib_mr *mr = softib_mr_find(to_card(pd->device), key);

	if (!mr || mr->ibmr.pd != pd || mr->ibmr.type != IB_MR_TYPE_MEM_REG)
		return false;
	mr->valid = false;
	return true;
}

static struct softib_mr *softib_mr_alloc(struct ib_pd *pd, u32 max_pages)
{
	struct softib_card *card = to_card(pd->device);
	struct softib_mr *mr;
	u32 index;
	int ret;

	ret = softib_card_may_create(card);
	if (ret)
		return ERR_PTR(ret);
	mr = kvzalloc(struct_size(mr, pages, max_pages), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->max_pages = max_pages;

	ret = xa_alloc_cyclic(&card->mrs, &index, mr, XA_LIMIT(2, SZ_16M - 1),
			      &card->next_mr, GFP_KERNEL);
	if (ret < 0) {
		kvfree(mr);
		return ERR_PTR(ret);
	}
	mr->key = index << 8;
	mr->ibmr.lkey = mr->key;
	mr->ibmr.rkey = mr->key;
	atomic_inc(&card->counters.mrs);
	return mr;
}

static void softib_mr_free(struct softib_card *card, struct softib_mr *mr)
{
	softib_card_forget(&card->mrs, mr->key >> 8);
	if (mr->pinned)
		unpin_user_pages_dirty_lock(mr->pinned, mr->num_pages, true);
	kvfree(mr->pinned);
	kvfree(mr);
	atomic_dec(&card->counters.mrs);
}

static int softib_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	softib_mr_free(to_card(ibmr->device), to_mr(ibmr));
	return 0;
}

static struct ib_mr *softib_get_dma_mr(struct ib_pd *pd, int access)
{
	struct softib_mr *mr = softib_mr_alloc(pd, 0);

	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->access = access;
	mr->valid = true;
	return &mr->ibmr;
}

static struct ib_mr *softib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				     u32 max_pages)
{
	struct softib_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG || !max_pages ||
	    max_pages > to_card(pd->device)->profile.max_mr_pages)
		return ERR_PTR(-EINVAL);
	mr = softib_mr_alloc(pd, max_pages);
	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->ibmr;
}

static int softib_set_page(struct ib_mr *ibmr, u64 addr)
{
	struct softib_mr *mr = to_mr(ibmr);

	if (mr->num_pages == mr->max_pages)
		return -ENOMEM;
	mr->pages[mr->num_pages++] = addr;
	return 0;
}

static int softib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg,
			    int nents, unsigned int *offset)
{
	to_mr(ibmr)->num_pages = 0;
	return ib_sg_to_pages(ibmr, sg, nents, offset, softib_set_page);
}

/*
 * The pages are pinned by hand because ib_umem_get() also maps them for DMA,
 * and user space has no way to sync a bounce buffer.
 */
static int softib_mr_pin(struct softib_mr *mr, u64 start)
{
	int pinned, i;

	mr->pinned = kvcalloc(mr->max_pages, sizeof(*mr->pinned), GFP_KERNEL);
	if (!mr->pinned)
		return -ENOMEM;
	pinned = pin_user_pages_fast(start & PAGE_MASK, mr->max_pages,
				     FOLL_WRITE | FOLL_LONGTERM, mr->pinned);
	for (i = 0; i < pinned; i++)
		softib_set_page(&mr->ibmr, page_to_phys(mr->pinned[i]));
	return pinned == mr->max_pages ? 0 : -EFAULT;
}

static struct ib_mr *softib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
					u64 iova, int access,
					SOFTIB_REG_USER_MR_TAIL)
{
	struct softib_mr *mr;
	int ret;

	if (!length || length > SOFTIB_MAX_USER_MR ||
	    offset_in_page(start ^ iova))
		return ERR_PTR(-EINVAL);
	mr = softib_mr_alloc(pd, PFN_UP(offset_in_page(start) + length));
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	ret = softib_mr_pin(mr, start);
	if (ret) {
		softib_mr_free(to_card(pd->device), mr);
		return ERR_PTR(ret);
	}
	mr->access = access;
	mr->iova = iova;
	mr->length = length;
	mr->page_size = PAGE_SIZE;
	mr->valid = true;
	return &mr->ibmr;
}

static int softib_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct softib_card *card = to_card(pd->device);
	int ret = softib_card_may_create(card);

	if (!ret)
		atomic_inc(&card->counters.pds);
	return ret;
}

static int softib_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	atomic_dec(&to_card(pd->device)->counters.pds);
	return 0;
}

const struct ib_device_ops softib_memory_ops = {
	.alloc_mr = softib_alloc_mr,
	.alloc_pd = softib_alloc_pd,
	.dealloc_pd = softib_dealloc_pd,
	.dereg_mr = softib_dereg_mr,
	.get_dma_mr = softib_get_dma_mr,
	.map_mr_sg = softib_map_mr_sg,
	.reg_user_mr = softib_reg_user_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, softib_pd, ibpd),
};
