/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_TOP_H
#define SRPTCTL_TOP_H

#include "top_table.h"

/* Makes @count reports, or goes on for ever if it is 0. */
int top(double interval, unsigned long count, bool json, enum column sort);

#endif
