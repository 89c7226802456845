/* SPDX-License-Identifier: GPL-2.0 */
/* A card's state, which outlives its RDMA device when that is unplugged. */
#ifndef SOFTIB_CARD_H
#define SOFTIB_CARD_H

#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "event.h"
#include "port.h"
#include "profile.h"

#define SOFTIB_CARDS 2
#define SOFTIB_PORTS 2
#define SOFTIB_VECTORS 4
#define SOFTIB_VENDOR_ID 0x001405 /* the OpenIB Alliance's OUI */

/*
 * One lock guards both cards, the cables and every queue. A work request
 * crosses all of them, and a test device gains nothing from finer locks.
 * It is never held across a call to a consumer.
 */
extern spinlock_t softib_lock;

/* Documentation/softib.rst describes these two sets of debugfs files. */
struct softib_knobs {
	u32 fail_post_send;
	u32 fail_post_recv;
	u32 fail_send_completion;
	u32 fail_recv_completion;
	u32 fail_create;
	u32 fail_modify_qp;
	u32 drop_rtu;
	u32 event_delay_us;
	u32 max_retry_ms;
	bool hold_sends;
	bool defer_sends;
	bool skip_payload;
	bool hide_flushed_mrs;
};

struct softib_counters {
	u64 send_wrs;
	u64 send_doorbells;
	u64 recv_doorbells;
	u64 completions;
	u64 events;
	u64 rdma_reads;
	u64 rdma_writes;
	u64 slow_reads;
	u64 rnr_waits;
	u64 moderations;
	u64 hidden_flushes;
	u64 violations;
	unsigned long cq_vectors;
	atomic_t qps;
	atomic_t cqs;
	atomic_t srqs;
	atomic_t mrs;
	atomic_t pds;
};

struct softib_card {
	char name[8];
	u64 guid;
	struct softib_profile profile;
	struct platform_device *pdev;
	struct device *dma_device; /* @pdev, or a PCI device behind an IOMMU */
	struct iommu_domain *domain; /* that IOMMU's, or NULL */
	bool virtual_dma; /* its DMA addresses are the kernel's pointers */
	/* The device, but only while it may be sent events; else NULL. */
	struct ib_device *ibdev;
	bool powered;
	bool fatal;
	struct softib_port ports[SOFTIB_PORTS];
	struct softib_vector vectors[SOFTIB_VECTORS];
	/* An entry stays valid for as long as its reader holds softib_lock. */
	struct xarray qps;
	struct xarray mrs;
	struct xarray user_ahs;
	u32 next_qpn;
	u32 next_mr;
	struct softib_knobs knobs;
	struct softib_counters counters;
};

struct softib_device {
	struct ib_device ibdev;
	struct softib_card *card;
};

static inline struct softib_card *to_card(struct ib_device *ibdev)
{
	return container_of(ibdev, struct softib_device, ibdev)->card;
}

static inline struct softib_port *to_port(struct ib_device *ibdev, u32 num)
{
	return &to_card(ibdev)->ports[num - 1];
}

/* True once, on the call that takes @knob to zero. Needs softib_lock. */
static inline bool softib_countdown(u32 *knob)
{
	return *knob && !--*knob;
}

int softib_card_may_create(struct softib_card *card);
void softib_card_forget(struct xarray *table, u32 index);
void softib_violation(struct softib_card *card, const char *what);

#endif
