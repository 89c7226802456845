/* SPDX-License-Identifier: GPL-2.0 */
/* What pr/ keeps for each disk. The registrations themselves stay with LIO. */
#ifndef SRPT_RESERVATIONS_H
#define SRPT_RESERVATIONS_H

#include <linux/mutex.h>

struct srpt_reservations {
	/* This guards the rest and the saved files, from a plan to its commit. */
	struct mutex mutex;
	struct list_head stand_ins;
	unsigned int nr_luns; /* of two that go at once, one finds it at 0 */
};

#endif
