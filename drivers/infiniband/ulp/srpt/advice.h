/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_ADVICE_H
#define SRPT_ADVICE_H

#include "target.h"

void srpt_advise(const struct srpt_peer *peer, enum srpt_reason reason,
		 const struct srpt_admission *admission);

#endif
