/* SPDX-License-Identifier: GPL-2.0 */
/* How the running configuration differs from the saved one. */
#ifndef SRPTCTL_COMPARE_H
#define SRPTCTL_COMPARE_H

#include "system.h"

const char *first_not_running(const struct system *sys);
const char *first_not_saved(const struct system *sys);
bool saved_may_hold_more(const struct system *sys);

#endif
