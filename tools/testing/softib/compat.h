/* SPDX-License-Identifier: GPL-2.0 */
/* How kernels differ. Kbuild defines HAVE_X if the probe for X compiles. */
#ifndef SOFTIB_COMPAT_H
#define SOFTIB_COMPAT_H

#include <linux/hrtimer.h>
#include <rdma/uverbs_ioctl.h>

#include "probed.h"

#ifdef HAVE_CREATE_CQ_BUNDLE
#define SOFTIB_CQ_USER_TYPE struct uverbs_attr_bundle
#define softib_cq_udata(bundle) ((bundle) ? &(bundle)->driver_udata : NULL)
#else
#define SOFTIB_CQ_USER_TYPE struct ib_udata
#define softib_cq_udata(udata) (udata)
#endif

#ifdef HAVE_DMA_HANDLES
#define SOFTIB_REG_USER_MR_TAIL struct ib_dmah *dmah, struct ib_udata *udata
#else
#define SOFTIB_REG_USER_MR_TAIL struct ib_udata *udata
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*fn)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}
#endif

#endif
