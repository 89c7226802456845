/* SPDX-License-Identifier: GPL-2.0 */
/* Interrupt lines, and the objects whose events they deliver. */
#ifndef SOFTIB_EVENT_H
#define SOFTIB_EVENT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/smp.h>
#include <linux/spinlock.h>

/* An event is an enum ib_event_type, or this. */
#define SOFTIB_EVENT_COMPLETION 31

struct softib_card;

/* One interrupt line. */
struct softib_vector {
	struct softib_card *card;
	unsigned int cpu;
	struct list_head sources;
	bool raised;
	/* Held while consumers' handlers run; taken before softib_lock. */
	spinlock_t running;
	struct irq_work now;
	struct hrtimer later;
	call_single_data_t remote;
};

/* An object that has events: a QP or a CQ. */
struct softib_source {
	struct softib_vector *vector;
	void (*deliver)(struct softib_source *source, unsigned int event);
	struct list_head node;
	unsigned long pending;
};

void softib_vector_init(struct softib_vector *vector, struct softib_card *card,
			unsigned int index);
void softib_vectors_stop(struct softib_vector *vectors, unsigned int count);
void softib_source_raise(struct softib_source *source, unsigned int event);
void softib_source_cancel(struct softib_source *source);

#endif
