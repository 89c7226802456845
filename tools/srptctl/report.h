/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_REPORT_H
#define SRPTCTL_REPORT_H

#include <json.h>
#include <stdbool.h>

#include "arena.h"

enum level {
	LEVEL_OK,
	LEVEL_ADVICE,
	LEVEL_WARNING,
	LEVEL_ERROR, /* stops a configured export from working */
};

enum machine { ON_TARGET, ON_INITIATOR };

__printf(3, 4) void finding(enum level level, const char *check,
			    const char *fmt, ...);

/* These add to the latest finding. */
__printf(1, 2) void because(const char *fmt, ...);
__printf(1, 2) void cure(const char *fmt, ...);
__printf(3, 4) void cure_on(enum machine host, const char *caveat,
			    const char *fmt, ...);

unsigned int report_count(void);
unsigned int report_count_of(enum level level);
void report_counts(void (*tell)(const char *level, const char *check,
				unsigned int count));
int report_print(struct json_object *document, bool quiet);

#endif
