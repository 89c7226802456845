/* SPDX-License-Identifier: GPL-2.0 */
/* Counters for the administrator, who reads them without a lock. */
#ifndef SRPT_COUNT_H
#define SRPT_COUNT_H

#include <linux/compiler.h>
#include <linux/types.h>

/**
 * srpt_count() - Add to a counter that others read with READ_ONCE()
 * @counter: the counter
 * @amount: what to add
 *
 * Context: Any, by the counter's only writer.
 */
static inline void srpt_count(u64 *counter, u64 amount)
{
	WRITE_ONCE(*counter, *counter + amount);
}

#endif
