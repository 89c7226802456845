// SPDX-License-Identifier: GPL-2.0
/* Compile probes for compat.h. Kbuild tries each one, and links none. */
#include <linux/hrtimer.h>
#include <rdma/uverbs_ioctl.h>

static inline void softib_probe(struct ib_device *dev)
{
#ifdef PROBE_CREATE_CQ_BUNDLE
	dev->ops.create_cq(NULL, NULL, (struct uverbs_attr_bundle *)dev);
#endif
#ifdef PROBE_DMA_HANDLES
	dev->ops.alloc_dmah = NULL;
#endif
#ifdef PROBE_HRTIMER_SETUP
	hrtimer_setup(NULL, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
#endif
}
