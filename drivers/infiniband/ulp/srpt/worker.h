/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_WORKER_H
#define SRPT_WORKER_H

#include <linux/workqueue.h>

void srpt_worker(struct work_struct *work);

#endif
