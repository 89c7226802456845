/* SPDX-License-Identifier: GPL-2.0 */
/* The time between two samples. */
#ifndef SRPTCTL_INTERVAL_H
#define SRPTCTL_INTERVAL_H

#include <time.h>

static inline double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static inline void pause_for(double seconds)
{
	struct timespec pause = { .tv_sec = seconds };

	pause.tv_nsec = (seconds - pause.tv_sec) * 1e9;
	nanosleep(&pause, NULL);
}

#endif
