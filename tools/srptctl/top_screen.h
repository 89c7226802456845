/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_TOP_SCREEN_H
#define SRPTCTL_TOP_SCREEN_H

#include "top_table.h"

bool screen_open(void);
void screen_close(void);
bool screen_show(struct table *table, enum column *sort, double seconds);

#endif
