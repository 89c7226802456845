/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Commands that LIO has, though their connection is closed. Only workers call
 * these functions.
 */
#ifndef SRPT_ORPHAN_H
#define SRPT_ORPHAN_H

#include "task/types.h"

void srpt_orphan_add(struct srpt_cmd *cmd);
void srpt_orphan_remove(struct srpt_cmd *cmd);
bool srpt_orphans_matter_to(const struct srpt_disk *disk);
bool srpt_orphans_hold(struct srpt_cmd *cmd);
void srpt_orphans_unwatch(struct srpt_lunq *lunq);

#endif
