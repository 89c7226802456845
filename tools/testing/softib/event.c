// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupts. As on a card, a consumer's handlers run in hard interrupt
 * context on the vector's CPU, and never inside the verb that caused them.
 */
#include "card.h"
#include "compat.h"

static struct softib_source *softib_vector_next(struct softib_vector *vector,
						unsigned long *events)
{
	struct softib_source *source;

	spin_lock(&softib_lock);
	source = list_first_entry_or_null(&vector->sources,
					  struct softib_source, node);
	if (source) {
		list_del(&source->node);
		*events = source->pending;
		source->pending = 0;
	} else {
		vector->raised = false;
	}
	spin_unlock(&softib_lock);
	return source;
}

static void softib_vector_run(void *data)
{
	struct softib_vector *vector = data;
	struct softib_source *source;
	unsigned long events;

	spin_lock(&vector->running);
	while ((source = softib_vector_next(vector, &events)))
		for (; events; events &= events - 1)
			source->deliver(source, __ffs(events));
	spin_unlock(&vector->running);
}

static void softib_vector_interrupt(struct softib_vector *vector)
{
	/* Failure means that the CPU has gone offline. */
	if (smp_call_function_single_async(vector->cpu, &vector->remote))
		softib_vector_run(vector);
}

static void softib_vector_now(struct irq_work *work)
{
	softib_vector_interrupt(container_of(work, struct softib_vector, now));
}

static enum hrtimer_restart softib_vector_later(struct hrtimer *timer)
{
	softib_vector_interrupt(
		container_of(timer, struct softib_vector, later));
	return HRTIMER_NORESTART;
}

void softib_vector_init(struct softib_vector *vector, struct softib_card *card,
			unsigned int index)
{
	vector->card = card;
	vector->cpu = cpumask_local_spread(index, NUMA_NO_NODE);
	INIT_LIST_HEAD(&vector->sources);
	spin_lock_init(&vector->running);
	vector->now = IRQ_WORK_INIT_HARD(softib_vector_now);
	hrtimer_setup(&vector->later, softib_vector_later, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_HARD);
	INIT_CSD(&vector->remote, softib_vector_run, vector);
}

/* Wait for the last interrupts, once no source is left to raise one. */
void softib_vectors_stop(struct softib_vector *vectors, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		irq_work_sync(&vectors[i].now);
		hrtimer_cancel(&vectors[i].later);
	}
	/* Every CPU enters its cross-call handler, and then leaves it. */
	kick_all_cpus_sync();
	synchronize_rcu();
}

/* Needs softib_lock. */
void softib_source_raise(struct softib_source *source, unsigned int event)
{
	struct softib_vector *vector = source->vector;
	u32 delay = READ_ONCE(vector->card->knobs.event_delay_us);

	if (!source->pending)
		list_add_tail(&source->node, &vector->sources);
	source->pending |= BIT(event);
	if (vector->raised)
		return;

	vector->raised = true;
	if (delay)
		hrtimer_start(&vector->later, (u64)delay * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_HARD);
	else
		irq_work_queue(&vector->now);
}

/* Drop undelivered events, and wait for a handler that is running. */
void softib_source_cancel(struct softib_source *source)
{
	spin_lock_irq(&source->vector->running);
	spin_lock(&softib_lock);
	if (source->pending)
		list_del(&source->node);
	source->pending = 0;
	spin_unlock(&softib_lock);
	spin_unlock_irq(&source->vector->running);
}
