// SPDX-License-Identifier: GPL-2.0
/*
 * "srptctl top": samples the module's accounts, and shows their differences. It
 * reads neither configfs nor a disk, so no stall can block it.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fs.h"
#include "interval.h"
#include "system.h"
#include "top.h"
#include "top_screen.h"

/* A sample outlives the arena, which is emptied for the next. */
struct sample {
	double time;
	char *luns;
};

/* Replaces @sample. If it held one, @table gets what has happened since. */
static bool take_sample(struct sample *sample, struct table *table)
{
	struct account_list now, before;
	struct host_list hosts = {};
	const char *luns;
	double time;

	arena_release();
	luns = fs_load(STATUS_DIR "/luns");
	time = seconds_now();
	if (!luns)
		return false;
	if (sample->luns) {
		now = accounts_parse(luns);
		before = accounts_parse(sample->luns);
		accounts_subtract(&now, &before);
		hosts = hosts_load_names();
		hosts_add_up(&hosts, now);
	}
	*table = table_make(&hosts, sample->luns ? time - sample->time : 0);
	free(sample->luns);
	*sample = (struct sample){ time, must(strdup(luns)) };
	return true;
}

static bool print_reports(struct sample *sample, double interval,
			  unsigned long count, bool json, enum column sort)
{
	struct table table;

	for (unsigned long done = 0; !count || done < count; done++) {
		pause_for(interval);
		if (!take_sample(sample, &table))
			return false;
		table_sort(&table, sort);
		if (done && !json)
			putchar('\n');
		(json ? table_print_json : table_print)(&table);
		if (fflush(stdout))
			break;
	}
	return true;
}

/* The screen is wiped at the end, so the last of @count reports is printed. */
static bool show_reports(struct sample *sample, struct table *table,
			 double interval, unsigned long count, enum column sort)
{
	unsigned long done = 0;
	bool readable = true;

	while (readable && (!count || done < count) &&
	       screen_show(table, &sort, interval)) {
		readable = take_sample(sample, table);
		done++;
	}
	screen_close();
	if (readable && count && done == count) {
		table_sort(table, sort);
		table_print(table);
	}
	return readable;
}

int top(double interval, unsigned long count, bool json, enum column sort)
{
	struct sample sample = {};
	struct table table;
	bool readable = take_sample(&sample, &table);

	if (readable && !json && screen_open())
		readable = show_reports(&sample, &table, interval, count, sort);
	else if (readable)
		readable = print_reports(&sample, interval, count, json, sort);
	free(sample.luns);
	if (readable)
		return EXIT_SUCCESS;
	warnx("can't show the LUNs: %s", system_why_no_status());
	return EXIT_TROUBLE;
}
