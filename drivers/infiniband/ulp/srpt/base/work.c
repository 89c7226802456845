// SPDX-License-Identifier: GPL-2.0
/* Creates and destroys the module's workqueues. */

#include "base/compat.h"
#include "base/work.h"

struct workqueue_struct *srpt_io_wq __read_mostly;
struct workqueue_struct *srpt_backend_wq __read_mostly;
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
	 * The data path has normal priority, like LIO's completions, so that one
	 * thread of a CPU runs all of its steps, until one of them sleeps.
	 */
	const unsigned int data_path = WQ_MEM_RECLAIM | SRPT_WQ_PERCPU;

	srpt_io_wq = alloc_workqueue("srpt_io", data_path, WQ_MAX_ACTIVE);
	if (!srpt_io_wq)
		return -ENOMEM;
	srpt_backend_wq =
		alloc_workqueue("srpt_backend", data_path, WQ_MAX_ACTIVE);
	if (!srpt_backend_wq)
		goto out_io;
	srpt_control_wq =
		alloc_workqueue("srpt_control", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (srpt_control_wq)
		return 0;

	destroy_workqueue(srpt_backend_wq);
out_io:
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
	destroy_workqueue(srpt_backend_wq);
	destroy_workqueue(srpt_io_wq);
}
