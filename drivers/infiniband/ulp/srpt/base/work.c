// SPDX-License-Identifier: GPL-2.0
/* Creates and destroys the module's workqueues. */

#include "base/work.h"

struct workqueue_struct *srpt_io_wq __read_mostly;
struct workqueue_struct *srpt_urgent_io_wq __read_mostly;
struct workqueue_struct *srpt_copy_wq __read_mostly;
struct workqueue_struct *srpt_control_wq __read_mostly;

/*
 * The first has normal priority, like LIO's completions and a disk's runners, so
 * that one thread of a CPU runs all steps of the data path, until one of them sleeps.
 */
static const struct {
	struct workqueue_struct **wq;
	const char *name;
	unsigned int flags;
} queues[] = {
	{ &srpt_io_wq, "srpt_io", SRPT_DATA_PATH },
	{ &srpt_urgent_io_wq, "srpt_urgent_io", SRPT_DATA_PATH | WQ_HIGHPRI },
	{ &srpt_copy_wq, "srpt_copy", SRPT_DATA_PATH | WQ_CPU_INTENSIVE },
	{ &srpt_control_wq, "srpt_control", WQ_UNBOUND },
};

static void destroy_first(unsigned int count)
{
	while (count--)
		destroy_workqueue(*queues[count].wq);
}

/**
 * srpt_work_init() - Create the workqueues
 *
 * Context: Module initialisation.
 * Return: 0 or -ENOMEM.
 */
int __init srpt_work_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(queues); i++) {
		*queues[i].wq = alloc_workqueue("%s", queues[i].flags,
						WQ_MAX_ACTIVE, queues[i].name);
		if (!*queues[i].wq) {
			destroy_first(i);
			return -ENOMEM;
		}
	}
	return 0;
}

/**
 * srpt_work_exit() - Destroy the workqueues
 *
 * Context: Process context, once no device is left. It waits for running work.
 */
void srpt_work_exit(void)
{
	destroy_first(ARRAY_SIZE(queues));
}
