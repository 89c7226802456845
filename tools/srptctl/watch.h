/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_WATCH_H
#define SRPTCTL_WATCH_H

#include <stdbool.h>

/* Prints @count reports, or goes on for ever if it is 0. */
int watch(double interval, unsigned long count, bool json);

#endif
