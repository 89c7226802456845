// SPDX-License-Identifier: GPL-2.0
/* "srptctl status --watch": rates, from the differences between samples. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arena.h"
#include "interval.h"
#include "output.h"
#include "status.h"
#include "watch.h"

#define CLEAR_SCREEN "\033[H\033[J"

struct counters {
	uint64_t id;
	uint64_t commands;
	uint64_t read_bytes;
	uint64_t write_bytes;
};

/* Outlives the arena, which is emptied after each report. */
struct sample {
	double time;
	size_t count;
	struct counters *sessions;
};

struct rates {
	double iops;
	double read;
	double write;
};

static struct counters read_counters(const struct record *session)
{
	return (struct counters){
		.id = record_number(session, "id"),
		.commands = record_number(session, "commands"),
		.read_bytes = record_number(session, "read_bytes"),
		.write_bytes = record_number(session, "write_bytes"),
	};
}

static void remember(struct sample *sample, const struct record_list *list,
		     double time)
{
	free(sample->sessions);
	sample->sessions =
		must(calloc(list->count + 1, sizeof(struct counters)));
	sample->count = list->count;
	sample->time = time;
	for (size_t i = 0; i < list->count; i++)
		sample->sessions[i] = read_counters(&list->records[i]);
}

/* A reloaded module starts its IDs and counters again. */
static double rate(uint64_t now, uint64_t before, double seconds)
{
	return (now >= before ? now - before : now) / seconds;
}

static struct rates rates_of(const struct record *session,
			     const struct sample *previous, double seconds)
{
	struct counters now = read_counters(session);
	struct counters before = {};

	for_each(old, previous->sessions, previous->count)
		if (old->id == now.id)
			before = *old;
	return (struct rates){
		.iops = rate(now.commands, before.commands, seconds),
		.read = rate(now.read_bytes, before.read_bytes, seconds),
		.write = rate(now.write_bytes, before.write_bytes, seconds),
	};
}

static void print_text(const struct record_list *list,
		       const struct host_list *hosts,
		       const struct sample *previous, double seconds)
{
	if (output_is_terminal())
		fputs(CLEAR_SCREEN, stdout);
	puts(paint(BOLD, format("%-16s %-12s %8s %10s %10s %7s %7s  %s",
				"INITIATOR", "PORT", "IOPS", "READ MB/s",
				"WRITE MB/s", "ERRORS", "ABORTS", "HOST")));
	for_each(session, list->records, list->count) {
		struct rates rates = rates_of(session, previous, seconds);
		const char *port = format("%s/%s",
					  record_text(session, "device"),
					  record_text(session, "port"));

		printf("%-16s %-12s %8.0f %10.1f %10.1f %7" PRIu64 " %7" PRIu64
		       "  %s\n",
		       printable(record_text(session, "initiator_guid")),
		       printable(port), rates.iops, rates.read / 1e6,
		       rates.write / 1e6, session_failures(session),
		       record_number(session, "aborts"),
		       session_host_name(hosts, session) ?: "");
	}
	if (!list->count)
		puts("none logged in");
}

static void print_json(const struct record_list *list,
		       const struct host_list *hosts,
		       const struct sample *previous, double seconds)
{
	struct json_object *document = json_new_document();
	struct json_object *array;

	json_add_real(document, "seconds", seconds);
	array = json_add_array(document, "initiators");
	for_each(session, list->records, list->count) {
		struct rates rates = rates_of(session, previous, seconds);
		struct json_object *object = json_append_object(array);

		status_add_initiator(object, hosts, session);
		json_add_real(object, "iops", rates.iops);
		json_add_real(object, "read_bytes_per_second", rates.read);
		json_add_real(object, "write_bytes_per_second", rates.write);
	}
	json_print(document, true);
}

/* Takes a sample, and reports on the time since @previous if there was one. */
static bool step(struct sample *previous, bool json)
{
	struct record_list list = records_load("sessions");
	double time = seconds_now();
	struct host_list hosts = hosts_load_names();

	if (!list.readable) {
		warnx("can't watch: %s", system_why_no_status());
		return false;
	}
	if (previous->sessions)
		(json ? print_json : print_text)(&list, &hosts, previous,
						 time - previous->time);
	remember(previous, &list, time);
	arena_release();
	return !fflush(stdout);
}

int watch(double interval, unsigned long count, bool json)
{
	struct sample previous = {};
	bool ok = step(&previous, json);

	for (unsigned long done = 0; ok && (!count || done < count); done++) {
		pause_for(interval);
		ok = step(&previous, json);
	}
	free(previous.sessions);
	return ok ? EXIT_SUCCESS : EXIT_TROUBLE;
}
