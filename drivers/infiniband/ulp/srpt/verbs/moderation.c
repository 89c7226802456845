// SPDX-License-Identifier: GPL-2.0
/*
 * Lets the kernel's algorithm moderate a completion queue's interrupts. The RDMA
 * core does that only for queues that it polls itself. A fixed setting would
 * delay every command of a host that sends one at a time.
 */

#include <linux/slab.h>

#include "verbs/moderation.h"

/* The algorithm walks along these, from no moderation to the most. */
static const struct {
	u16 completions;
	u16 usecs;
} steps[RDMA_DIM_PARAMS_NUM_PROFILES] = {
	{ 1, 1 },  { 4, 1 },   { 4, 2 },   { 8, 2 },   { 8, 4 },
	{ 8, 16 }, { 16, 16 }, { 16, 32 }, { 32, 32 },
};

static void apply_step(struct work_struct *work)
{
	struct dim *dim = container_of(work, struct dim, work);

	rdma_set_cq_moderation(dim->priv, steps[dim->profile_ix].completions,
			       steps[dim->profile_ix].usecs);
	dim->state = DIM_START_MEASURE;
}

/* A queue that gets no memory for this works as well, at a higher cost. */
struct dim *srpt_moderation_start(struct ib_cq *cq)
{
	struct dim *dim;

	if (!cq->device->use_cq_dim || !cq->device->ops.modify_cq)
		return NULL;
	dim = kzalloc(sizeof(*dim), GFP_KERNEL);
	if (!dim)
		return NULL;
	dim->priv = cq;
	dim->state = DIM_START_MEASURE;
	dim->tune_state = DIM_GOING_RIGHT;
	dim->profile_ix = RDMA_DIM_START_PROFILE;
	INIT_WORK(&dim->work, apply_step);
	return dim;
}

/* Nobody may poll the queue any more. */
void srpt_moderation_stop(struct dim *dim)
{
	if (!dim)
		return;
	cancel_work_sync(&dim->work);
	kfree(dim);
}
