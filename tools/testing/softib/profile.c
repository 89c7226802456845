// SPDX-License-Identifier: GPL-2.0
/*
 * The limits of the two Mellanox drivers. The arithmetic is that of
 * set_kernel_sq_size() in hw/mlx4/qp.c and calc_sq_size() in hw/mlx5/qp.c.
 * What those read from firmware is given values usual for ConnectX-3 and -5.
 */
#include <linux/log2.h>
#include <linux/sizes.h>

#include "profile.h"

/* Sizes in bytes of the parts of a hardware work queue entry. */
enum {
	DATA_SEGMENT = 16,
	INLINE_HEADER = 4,
	RDMA_HEADER = 32,
	UD_OVERHEAD = 64,
	MLX4_RC_OVERHEAD = 64,
	MLX4_MAX_WQE = 1008,
	MLX4_HEADROOM = 2048,
	MLX5_RC_OVERHEAD = 132,
	MLX5_BASIC_BLOCK = 64,
	MLX5_MAX_WQE = 1024,
	MLX5_MAX_SQ = 32768 * MLX5_BASIC_BLOCK,
};

static u32 softib_wqe_payload(const struct ib_qp_cap *cap)
{
	return max(cap->max_send_sge * DATA_SEGMENT,
		   cap->max_inline_data + INLINE_HEADER);
}

static int softib_size_sq_mlx4(const struct softib_profile *profile,
			       enum ib_qp_type type, struct ib_qp_cap *cap)
{
	u32 overhead = type == IB_QPT_RC ? MLX4_RC_OVERHEAD : UD_OVERHEAD;
	u32 size = overhead + softib_wqe_payload(cap);
	u32 spare;

	if (cap->max_send_wr > profile->max_qp_wr || size > MLX4_MAX_WQE)
		return -EINVAL;

	size = roundup_pow_of_two(size);
	spare = MLX4_HEADROOM / size + 1;
	cap->max_send_wr = roundup_pow_of_two(cap->max_send_wr + spare) - spare;
	cap->max_send_sge = (size - overhead) / DATA_SEGMENT;
	cap->max_inline_data = 0;
	return 0;
}

static int softib_size_sq_mlx5(const struct softib_profile *profile,
			       enum ib_qp_type type, struct ib_qp_cap *cap)
{
	u32 overhead = type == IB_QPT_RC ? MLX5_RC_OVERHEAD : UD_OVERHEAD;
	u32 size = ALIGN(overhead + softib_wqe_payload(cap), MLX5_BASIC_BLOCK);
	u64 total = (u64)max(cap->max_send_wr, 1U) * size;

	if (size > MLX5_MAX_WQE)
		return -EINVAL;
	if (total > MLX5_MAX_SQ)
		return -ENOMEM;

	cap->max_send_wr = roundup_pow_of_two(total) / size;
	cap->max_inline_data = size - overhead - INLINE_HEADER;
	if (type == IB_QPT_RC)
		overhead = RDMA_HEADER;
	cap->max_send_sge = (size - overhead) / DATA_SEGMENT;
	return 0;
}

static const struct softib_profile softib_profiles[] = {
	{
		.name = "mlx4",
		.max_qp_wr = 16351,
		.max_recv_wr = 16351,
		.max_srq_wr = 16383,
		.max_cqe = SZ_4M - 1,
		.max_send_sge = 32,
		.max_recv_sge = 32,
		.max_srq_sge = 31,
		.max_sge_rd = 30,
		.max_mr_pages = 511,
		.max_rd_atomic = 128,
		.max_dest_rd_atomic = 16,
		.size_sq = softib_size_sq_mlx4,
	},
	{
		.name = "mlx5",
		.max_qp_wr = 8192,
		.max_recv_wr = 32768,
		.max_srq_wr = 32767,
		.max_cqe = SZ_4M - 1,
		.max_send_sge = 30,
		.max_recv_sge = 32,
		.max_srq_sge = 31,
		.max_sge_rd = 30,
		.max_mr_pages = 65536,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.size_sq = softib_size_sq_mlx5,
	},
};

/* Copy the profile called @name, with at most @max_sge entries unless 0. */
int softib_profile_init(struct softib_profile *profile, const char *name,
			u32 max_sge)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(softib_profiles); i++) {
		if (strcmp(name, softib_profiles[i].name))
			continue;
		*profile = softib_profiles[i];
		max_sge = max_sge ?: SOFTIB_MAX_SGE;
		profile->max_send_sge = min(profile->max_send_sge, max_sge);
		profile->max_recv_sge = min(profile->max_recv_sge, max_sge);
		profile->max_srq_sge = min(profile->max_srq_sge, max_sge);
		profile->max_sge_rd = min(profile->max_sge_rd, max_sge);
		return 0;
	}
	return -EINVAL;
}

/* Refuse the sizes in @attr, or replace them with what the queues will hold. */
int softib_profile_size_qp(const struct softib_profile *profile,
			   struct ib_qp_init_attr *attr)
{
	struct ib_qp_cap cap = attr->cap;
	int ret;

	if (cap.max_send_sge > profile->max_send_sge ||
	    cap.max_recv_sge > profile->max_recv_sge ||
	    cap.max_recv_wr > profile->max_recv_wr ||
	    cap.max_inline_data > MLX5_MAX_WQE)
		return -EINVAL;

	ret = profile->size_sq(profile, attr->qp_type, &cap);
	if (ret)
		return ret;
	cap.max_send_sge = min(cap.max_send_sge, profile->max_send_sge);
	if (attr->srq) {
		cap.max_recv_wr = 0;
		cap.max_recv_sge = 0;
	} else {
		cap.max_recv_wr = roundup_pow_of_two(max(cap.max_recv_wr, 1U));
		cap.max_recv_wr = min(cap.max_recv_wr, profile->max_recv_wr);
	}
	attr->cap = cap;
	return 0;
}
