// SPDX-License-Identifier: GPL-2.0
/* Creates and destroys the module's workqueues. */

#include "base/compat.h"
#include "base/work.h"

struct workqueue_struct *srpt_io_wq __read_mostly;
struct workqueue_struct *srpt_control_wq __read_mostly;

/**
 * srpt_work_init() - Create the workqueues
 *
 * Context: Module initialisation.
 * Return: 0 or -ENOMEM.
 */
int __init srpt_work_init(void)
{
	/*
	 * The I/O queue has normal priority, like LIO's completions, so that
	 * one thread runs a batch of those and then posts their responses.
	 */
	srpt_io_wq = alloc_workqueue("srpt_io", WQ_MEM_RECLAIM | SRPT_WQ_PERCPU,
				     WQ_MAX_ACTIVE);
	if (!srpt_io_wq)
		return -ENOMEM;
	srpt_control_wq =
		alloc_workqueue("srpt_control", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (srpt_control_wq)
		return 0;
	destroy_workqueue(srpt_io_wq);
	return -ENOMEM;
}

/**
 * srpt_work_exit() - Destroy the workqueues
 *
 * Context: Process context, once no device is left. It waits for running work.
 */
void srpt_work_exit(void)
{
	destroy_workqueue(srpt_control_wq);
	destroy_workqueue(srpt_io_wq);
}
