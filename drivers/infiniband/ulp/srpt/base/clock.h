/* SPDX-License-Identifier: GPL-2.0 */
/* The clock by which commands are timed. */
#ifndef SRPT_CLOCK_H
#define SRPT_CLOCK_H

#include <linux/ktime.h>

/**
 * srpt_clock_us() - Read a clock that all CPUs agree on
 *
 * Some clock sources take a microsecond to read, so the data path calls this once
 * for each batch of commands.
 *
 * Context: Any.
 * Return: microseconds since the boot.
 */
static inline u64 srpt_clock_us(void)
{
	return div_u64(ktime_get_ns(), NSEC_PER_USEC);
}

#endif
