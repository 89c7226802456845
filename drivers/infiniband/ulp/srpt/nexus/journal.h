/* SPDX-License-Identifier: GPL-2.0 */
/* The lines in the log for a session's login and its logout. */
#ifndef SRPT_JOURNAL_H
#define SRPT_JOURNAL_H

#include "nexus/nexus.h"

void srpt_journal_init(struct srpt_nexus *nexus);
void srpt_journal_accepted(struct srpt_nexus *nexus);
void srpt_journal_lost(struct srpt_nexus *nexus, enum srpt_reason reason);
void srpt_journal_close(struct srpt_nexus *nexus);

#endif
