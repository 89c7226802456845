/* SPDX-License-Identifier: GPL-2.0 */
/* The lines in the log for a session's login and its logout. */
#ifndef SRPT_LOG_H
#define SRPT_LOG_H

#include "nexus/nexus.h"

void srpt_log_init(struct srpt_nexus *nexus);
void srpt_log_accepted(struct srpt_nexus *nexus);
void srpt_log_lost(struct srpt_nexus *nexus, enum srpt_reason reason);
void srpt_log_close(struct srpt_nexus *nexus);

#endif
