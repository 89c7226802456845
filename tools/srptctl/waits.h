/* SPDX-License-Identifier: GPL-2.0 */
/* Why the module keeps a command from its disk, in an administrator's words. */
#ifndef SRPTCTL_WAITS_H
#define SRPTCTL_WAITS_H

#include "accounts.h"

enum blame { BLAME_DISK, BLAME_LIMIT, BLAME_OTHER };

struct wait {
	const char *token; /* the module's name for it */
	enum blame blame;
	const char *object; /* completes "the command waits for ..." */
	const char *cause;
};

struct wait wait_of(const struct account *account);
const char *waits_text(const struct account *account);

#endif
