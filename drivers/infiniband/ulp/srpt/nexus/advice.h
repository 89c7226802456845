/* SPDX-License-Identifier: GPL-2.0 */
/* The report of a login that the configuration refuses. */
#ifndef SRPT_ADVICE_H
#define SRPT_ADVICE_H

#include "nexus/target.h"

void srpt_advised_acl(const struct srpt_peer *peer, u8 id[SRPT_ID_LEN]);
void srpt_advise(const struct srpt_peer *peer, enum srpt_reason reason,
		 const struct srpt_admission *admission);

#endif
