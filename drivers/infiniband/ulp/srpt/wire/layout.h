/* SPDX-License-Identifier: GPL-2.0 */
/* Where IUs lie in memory, so that a backend can use their data in place. */
#ifndef SRPT_LAYOUT_H
#define SRPT_LAYOUT_H

#include <linux/types.h>

/* COMPARE AND WRITE needs even blocks of 4 KiB to be aligned. */
#define SRPT_DATA_ALIGN 4096U

/**
 * struct srpt_iu_layout - How IUs with immediate data share a block of pages
 * @pad: the distance from the start of a block to its first IU
 * @stride: the distance from one IU to the next
 * @block_pages: the size of a block, and the most pages that one IU touches
 * @per_block: how many IUs it holds; only large pages hold more than one
 */
struct srpt_iu_layout {
	u32 pad;
	u32 stride;
	u32 block_pages;
	u32 per_block;
};

/**
 * srpt_lay_out_ius() - Pack IUs into pages, with their immediate data aligned
 * @iu_len: the length of an IU
 * @imm_offset: where in it the data starts
 * @page_size: the size of a page
 *
 * Context: Any.
 * Return: the layout.
 */
static inline struct srpt_iu_layout srpt_lay_out_ius(u32 iu_len, u32 imm_offset,
						     u32 page_size)
{
	struct srpt_iu_layout layout = { .pad = -imm_offset % SRPT_DATA_ALIGN };
	u32 end = layout.pad + iu_len;

	layout.stride = end + -end % SRPT_DATA_ALIGN;
	layout.block_pages = (layout.stride + page_size - 1) / page_size;
	layout.per_block = layout.block_pages * page_size / layout.stride;
	return layout;
}

#endif
