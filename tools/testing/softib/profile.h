/* SPDX-License-Identifier: GPL-2.0 */
/* The limits of the real card that this one imitates. */
#ifndef SOFTIB_PROFILE_H
#define SOFTIB_PROFILE_H

#include <rdma/ib_verbs.h>

/* No profile allows more scatter entries in a work request. */
#define SOFTIB_MAX_SGE 32

struct softib_profile {
	const char *name;
	u32 max_qp_wr;
	u32 max_recv_wr;
	u32 max_srq_wr;
	u32 max_cqe;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_srq_sge;
	u32 max_sge_rd;
	u32 max_sgl_rd; /* longer reads are slow, unless this is 0 */
	bool adaptive_moderation;
	u32 max_mr_pages;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	int (*size_sq)(const struct softib_profile *profile,
		       enum ib_qp_type type, struct ib_qp_cap *cap);
};

int softib_profile_init(struct softib_profile *profile, const char *name,
			u32 max_sge);
int softib_profile_size_qp(const struct softib_profile *profile,
			   struct ib_qp_init_attr *attr);

#endif
