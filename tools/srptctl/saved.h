/* SPDX-License-Identifier: GPL-2.0 */
/* What rtslib would make of its saved configuration at the next boot. */
#ifndef SRPTCTL_SAVED_H
#define SRPTCTL_SAVED_H

#include "exports.h"

struct saved {
	const char *file; /* NULL if there is none */
	bool unreadable;
	/* The first reason for which rtslib would stop or skip something. */
	const char *fault;
	const char *repair; /* a command that mends the fault, or NULL */
	bool is_json;
	/* These hold all that can be made out, even from a faulty file. */
	struct backstore_list backstores;
	struct export_list exports;
	size_t nr_other_targets;
	const char **other_targets; /* other fabrics', as "iscsi/iqn..." */
};

struct saved saved_load(void);

#endif
