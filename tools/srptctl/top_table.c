// SPDX-License-Identifier: GPL-2.0
/* Turns what was counted in an interval into a table, as text or JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fs.h"
#include "output.h"
#include "status.h"
#include "top_table.h"
#include "waits.h"

#define MIN_NAME_WIDTH 9

/* A name is what --sort takes, and a width is the least that a column has. */
static const struct {
	const char *name;
	const char *heading;
	int width;
} columns[NR_COLUMNS] = {
	[COLUMN_HOST] = { "host", "HOST", 4 },
	[COLUMN_LUN] = { "lun", "LUN", 3 },
	[COLUMN_BACKSTORE] = { "backstore", "BACKSTORE", 9 },
	[COLUMN_IOPS] = { "iops", "IOPS", 6 },
	[COLUMN_MBPS] = { "mbps", "MB/s", 6 },
	[COLUMN_DEPTH] = { "depth", "DEPTH", 5 },
	[COLUMN_QUEUE] = { "queue", "QUEUE", 6 },
	[COLUMN_BACKEND] = { "backend", "BACKEND", 7 },
	[COLUMN_FABRIC] = { "fabric", "FABRIC", 6 },
	[COLUMN_P99] = { "p99", "P99", 6 },
	[COLUMN_ERRORS] = { "errors", "ERRORS", 6 },
};

const char *column_name(enum column column)
{
	return columns[column].name;
}

/*
 * A command is timed when it ends, so a disk that hangs would look idle. One that
 * has waited for the whole interval is therefore shown too, under its stage.
 */
static void show_stall(struct row *row, double seconds)
{
	const struct account *account = row->account;
	double age = account->oldest_us;

	if (age < seconds * 1e6)
		return;
	if (!account->items[COMMANDS])
		row->values[COLUMN_QUEUE + account->oldest_in] = age;
	if (age > row->values[COLUMN_P99])
		row->values[COLUMN_P99] = age;
}

static struct row make_row(const struct account *account, double seconds)
{
	const uint64_t *items = account->items;
	struct row row = { .account = account };

	row.values[COLUMN_LUN] = account->lun;
	row.values[COLUMN_IOPS] = items[COMMANDS] / seconds;
	row.values[COLUMN_MBPS] =
		(items[READ_BYTES] + items[WRITE_BYTES]) / seconds / 1e6;
	row.values[COLUMN_DEPTH] = account->in_flight;
	for (enum stage stage = 0; stage < TOTAL; stage++)
		row.values[COLUMN_QUEUE + stage] =
			histogram_mean(&account->latency[stage]);
	row.values[COLUMN_P99] =
		histogram_quantile(&account->latency[TOTAL], 0.99);
	row.values[COLUMN_ERRORS] = account_failures(account);
	show_stall(&row, seconds);
	return row;
}

const char *row_name(const struct row *row)
{
	const struct account *account = row->account;

	return format("%s, LUN %" PRIu64 " (%s)", account->host->name,
		      account->lun, printable(base_name(account->backstore)));
}

enum stage row_slowest_stage(const struct row *row)
{
	const double *means = &row->values[COLUMN_QUEUE];
	enum stage slowest = QUEUE;

	for (enum stage stage = 0; stage < TOTAL; stage++)
		if (means[stage] > means[slowest])
			slowest = stage;
	return slowest;
}

/*
 * Under load some command always waits for a moment. So this says why only if the
 * queue is the row's slowest stage, or the row is stuck. Otherwise it returns NULL.
 */
const char *row_waits(const struct row *row)
{
	const char *waits = waits_text(row->account);
	bool slowest = row_slowest_stage(row) == QUEUE &&
		       row->values[COLUMN_QUEUE];

	if (!waits || (!slowest && row->account->oldest_us < STUCK_US))
		return NULL;
	return format("%s: %s", row_name(row), waits);
}

static const char *cell_text(const struct row *row, enum column column)
{
	double value = row->values[column];

	switch (column) {
	case COLUMN_HOST:
		return row->account->host->name;
	case COLUMN_BACKSTORE:
		return printable(base_name(row->account->backstore));
	case COLUMN_MBPS:
		return format("%.1f", value);
	case COLUMN_QUEUE ... COLUMN_P99:
		return value || row->account->items[COMMANDS] ?
			       duration(value) :
			       "-";
	default:
		return format("%.0f", value);
	}
}

static void measure(struct table *table)
{
	struct arena_block *mark = arena_mark();

	for (enum column column = 0; column < NR_COLUMNS; column++) {
		int *width = &table->widths[column];

		*width = columns[column].width;
		for_each(row, table->rows, table->count)
			if ((int)strlen(cell_text(row, column)) > *width)
				*width = strlen(cell_text(row, column));
		arena_release_to(mark);
	}
}

/* A host that has gone has rows only while it has something to show. */
struct table table_make(const struct host_list *hosts, double seconds)
{
	struct table table = {
		.seconds = seconds,
		.rows = arena_alloc(hosts->accounts.count, sizeof(*table.rows)),
	};

	for_each(host, hosts->hosts, hosts->count)
		for_each(account, host->luns, host->nr_luns)
			if (host->nr_up || account->in_flight ||
			    account->items[COMMANDS])
				table.rows[table.count++] =
					make_row(account, seconds);
	measure(&table);
	return table;
}

/* Names and LUNs go up, and figures down. The accounts are in order of host. */
static int compare_rows(const void *a, const void *b, void *key)
{
	const struct row *first = a, *second = b;
	enum column column = *(enum column *)key;
	double x = first->values[column], y = second->values[column];
	int order = (x < y) - (x > y);

	if (column == COLUMN_LUN)
		order = -order;
	else if (column == COLUMN_BACKSTORE)
		order = strverscmp(base_name(first->account->backstore),
				   base_name(second->account->backstore));
	return order ?:
		       (first->account > second->account) -
			       (first->account < second->account);
}

void table_sort(struct table *table, enum column column)
{
	qsort_r(table->rows, table->count, sizeof(*table->rows), compare_rows,
		&column);
}

/* Narrows the two columns of names until a row fits in @width, if it can. */
void table_fit(struct table *table, int width)
{
	int *host = &table->widths[COLUMN_HOST];
	int *backstore = &table->widths[COLUMN_BACKSTORE];
	int excess = -1 - width;

	measure(table);
	for_each(used, &table->widths[0], NR_COLUMNS)
		excess += *used + 1;
	for (; excess > 0; excess--) {
		int *wider = *host > *backstore ? host : backstore;

		if (*wider > MIN_NAME_WIDTH)
			--*wider;
	}
}

/* A name that is too long loses its middle, since addresses differ at the end. */
static const char *shortened(const char *text, int width)
{
	int len = strlen(text), head = (width - 1) / 2;

	if (len <= width)
		return text;
	return format("%.*s~%s", head, text, text + len - (width - 1 - head));
}

/* Returns a cell of its column's width, or with no @row the heading. */
const char *table_cell(const struct table *table, const struct row *row,
		       enum column column)
{
	const char *text = row ? cell_text(row, column) :
				 columns[column].heading;
	int width = table->widths[column];

	if (column == COLUMN_HOST || column == COLUMN_BACKSTORE)
		return format("%-*s", width, shortened(text, width));
	return format("%*s", width, text);
}

static void print_row(const struct table *table, const struct row *row)
{
	for (enum column column = 0; column < NR_COLUMNS; column++)
		printf("%s%c", table_cell(table, row, column),
		       column == NR_COLUMNS - 1 ? '\n' : ' ');
}

void table_print(const struct table *table)
{
	print_row(table, NULL);
	for_each(row, table->rows, table->count)
		print_row(table, row);
	for_each(row, table->rows, table->count)
		if (row_waits(row))
			puts(row_waits(row));
	if (!table->count)
		puts("none logged in");
}

static void add_row(struct json_object *object, const struct row *row,
		    double seconds)
{
	const struct account *account = row->account;

	status_add_account(object, account);
	json_add_real(object, "iops", row->values[COLUMN_IOPS]);
	json_add_real(object, "read_bytes_per_second",
		      account->items[READ_BYTES] / seconds);
	json_add_real(object, "write_bytes_per_second",
		      account->items[WRITE_BYTES] / seconds);
	for (enum stage stage = 0; stage < TOTAL; stage++)
		json_add_real(object, format("%s_us", stage_names[stage]),
			      row->values[COLUMN_QUEUE + stage]);
	json_add_real(object, "p99_us", row->values[COLUMN_P99]);
}

void table_print_json(const struct table *table)
{
	struct json_object *document = json_new_document();
	struct json_object *luns;

	json_add_real(document, "seconds", table->seconds);
	luns = json_add_array(document, "luns");
	for_each(row, table->rows, table->count)
		add_row(json_append_object(luns), row, table->seconds);
	json_print(document, true);
}
