/* SPDX-License-Identifier: GPL-2.0 */
/* The rows and columns of "srptctl top". */
#ifndef SRPTCTL_TOP_TABLE_H
#define SRPTCTL_TOP_TABLE_H

#include "hosts.h"

/* A row whose oldest command has this age is described by that command. */
#define STUCK_US 1000000

enum column {
	COLUMN_HOST,
	COLUMN_LUN,
	COLUMN_BACKSTORE,
	COLUMN_IOPS,
	COLUMN_MBPS,
	COLUMN_DEPTH,
	COLUMN_QUEUE,
	COLUMN_BACKEND,
	COLUMN_FABRIC,
	COLUMN_P99,
	COLUMN_ERRORS,
	NR_COLUMNS
};

/* What one host did on one LUN during an interval. */
struct row {
	const struct account *account;
	double values[NR_COLUMNS];
};

struct table {
	double seconds;
	size_t count;
	struct row *rows;
	int widths[NR_COLUMNS];
};

const char *row_name(const struct row *row);
enum stage row_slowest_stage(const struct row *row);
const char *row_waits(const struct row *row);
struct table table_make(const struct host_list *hosts, double seconds);
void table_sort(struct table *table, enum column column);
void table_fit(struct table *table, int width);
const char *table_cell(const struct table *table, const struct row *row,
		       enum column column);
void table_print(const struct table *table);
void table_print_json(const struct table *table);
const char *column_name(enum column column);

#endif
