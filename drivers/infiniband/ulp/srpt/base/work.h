/* SPDX-License-Identifier: GPL-2.0 */
/* The module's common workqueues. Each disk has two more. */
#ifndef SRPT_WORK_H
#define SRPT_WORK_H

#include <linux/workqueue.h>

#include "base/compat.h"

#define SRPT_DATA_PATH (WQ_MEM_RECLAIM | SRPT_WQ_PERCPU)

/* Polling and sending run on this queue, on the CPU that queued the work. */
extern struct workqueue_struct *srpt_io_wq;
/* This is the same at high priority; task/pace.c says who uses it. */
extern struct workqueue_struct *srpt_urgent_io_wq;
/* Copies run on this queue, so that they take no runner from a disk. */
extern struct workqueue_struct *srpt_copy_wq;
/* Teardowns, device events and ageing run on this queue, on any CPU. */
extern struct workqueue_struct *srpt_control_wq;

int srpt_work_init(void);
void srpt_work_exit(void);

#endif
