/* SPDX-License-Identifier: GPL-2.0 */
/* The debugfs files by which tests control the cards. */
#ifndef SOFTIB_KNOBS_H
#define SOFTIB_KNOBS_H

#include "card.h"

void softib_knobs_add(struct softib_card *cards, unsigned int count);
void softib_knobs_remove(void);

#endif
