/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_WATCHDOG_H
#define SRPTCTL_WATCHDOG_H

#include <stdbool.h>

void watchdog_start(void);
bool watchdog_enter(const char *path);
void watchdog_leave(void);
const char *watchdog_stalled(const char *dir);

#endif
