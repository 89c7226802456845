/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_METRICS_H
#define SRPTCTL_METRICS_H

#include "system.h"

/* The caller has run doctor's checks, whose findings are among the metrics. */
void metrics_print(const struct system *sys);

#endif
