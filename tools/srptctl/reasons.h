/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_REASONS_H
#define SRPTCTL_REASONS_H

#include "system.h"

void explain_reason(const struct system *sys, const struct record *refusal);

#endif
