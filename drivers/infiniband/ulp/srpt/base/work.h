/* SPDX-License-Identifier: GPL-2.0 */
/* The module's workqueues. It has no threads of its own. */
#ifndef SRPT_WORK_H
#define SRPT_WORK_H

#include <linux/workqueue.h>

/* Polling and sending run on this queue, on the CPU that queued the work. */
extern struct workqueue_struct *srpt_io_wq;
/* Calls into a backend, which may sleep for ever, run on this queue. */
extern struct workqueue_struct *srpt_backend_wq;
/* These two are the same at high priority; task/pace.c says who uses them. */
extern struct workqueue_struct *srpt_urgent_io_wq;
extern struct workqueue_struct *srpt_urgent_backend_wq;
/* Teardowns, device events and ageing run on this queue, on any CPU. */
extern struct workqueue_struct *srpt_control_wq;

int srpt_work_init(void);
void srpt_work_exit(void);

#endif
