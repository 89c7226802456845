// SPDX-License-Identifier: GPL-2.0
/* How receive buffers share pages, on machines that the lab can't boot. */

#include "unit.h"
#include "wire/layout.h"

#define LINUX_IU_LEN 8260
#define LINUX_OFFSET 68
#define RECEIVES 129

static u32 ring_kib(u32 page_size)
{
	struct srpt_iu_layout layout =
		srpt_lay_out_ius(LINUX_IU_LEN, LINUX_OFFSET, page_size);
	u32 blocks = (RECEIVES + layout.per_block - 1) / layout.per_block;

	return blocks * layout.block_pages * page_size >> 10;
}

TEST(large_pages_cost_little_more_than_small_ones)
{
	CHECK(ring_kib(4096) == 1548);
	CHECK(ring_kib(16384) == 2064);
	CHECK(ring_kib(65536) == 1664);
}

static void check_layout(u32 len, u32 offset, u32 page_size)
{
	struct srpt_iu_layout layout = srpt_lay_out_ius(len, offset, page_size);

	CHECK(layout.per_block >= 1);
	CHECK((layout.pad + offset) % SRPT_DATA_ALIGN == 0);
	CHECK(layout.stride % SRPT_DATA_ALIGN == 0);
	CHECK(layout.pad + len <= layout.stride);
	CHECK(layout.per_block * layout.stride <=
	      layout.block_pages * page_size);
}

TEST(every_iu_is_aligned_and_within_its_block)
{
	for (u32 page_size = 4096; page_size <= 65536; page_size *= 4)
		for (u32 len = 64; len <= 1 << 20; len += len / 8)
			for (u32 offset = 4; offset < len; offset *= 2)
				check_layout(len, offset, page_size);
}
