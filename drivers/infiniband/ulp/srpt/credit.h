/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_CREDIT_H
#define SRPT_CREDIT_H

#include "channel.h"

bool srpt_credit_spend(struct srpt_channel *ch);
void srpt_credit_request(struct srpt_channel *ch);
void srpt_credit_answered(struct srpt_channel *ch);

#endif
