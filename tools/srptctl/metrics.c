// SPDX-License-Identifier: GPL-2.0
/* "srptctl metrics", in Prometheus's text format. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fs.h"
#include "metrics.h"
#include "output.h"
#include "report.h"

/* The buckets from 16 microseconds to 34 seconds are published. */
#define FIRST_BUCKET 4
#define LAST_BUCKET 25
/* InfiniBand counts data in words. */
#define WORD_BYTES 4

/* Several items make one metric if @label tells them apart. */
static const struct counter {
	const char *name;
	const char *help;
	enum item first, last;
	const char *label;
} counters[] = {
	{ "commands", "Commands answered.", COMMANDS, COMMANDS, NULL },
	{ "read_bytes", "Data sent to the host.", READ_BYTES, READ_BYTES,
	  NULL },
	{ "write_bytes", "Data received for commands that succeeded.",
	  WRITE_BYTES, WRITE_BYTES, NULL },
	{ "errors", "Commands that failed.", FAILED_READ, FAILED_OTHER,
	  "class" },
	{ "declined", "Commands turned down in ways that healthy hosts meet.",
	  DECLINED_PROBE, DECLINED_BUSY, "class" },
	{ "aborted", "Commands ended by an abort, a reset or a disconnect.",
	  ABORTED, ABORTED, NULL },
	{ "abort_requests", "Requests to abort commands.", ABORT_REQUESTS,
	  ABORT_REQUESTS, NULL },
	{ "resets", "Requests to reset the LUN.", RESETS, RESETS, NULL },
};

/* The samples that follow are this metric's. */
static const char *metric;

static void begin(const char *name, const char *type, const char *help)
{
	metric = format("srpt_%s%s", name,
			strcmp(type, "counter") ? "" : "_total");
	printf("# HELP %s %s\n# TYPE %s %s\n", metric, help, metric, type);
}

/* A printable value has no newline, so only two characters need an escape. */
static const char *label(const char *name, const char *value)
{
	char *escaped, *end;

	value = printable(value);
	escaped = arena_alloc(strlen(value) + 1, 2);
	for (end = escaped; *value; value++) {
		if (*value == '"' || *value == '\\')
			*end++ = '\\';
		*end++ = *value;
	}
	return format("%s=\"%s\"", name, escaped);
}

static const char *with(const char *labels, const char *name, const char *value)
{
	return format("%s,%s", labels, label(name, value));
}

static void sample(const char *labels, uint64_t value)
{
	printf(*labels ? "%s{%s} %" PRIu64 "\n" : "%s%s %" PRIu64 "\n", metric,
	       labels, value);
}

static const char *lun_labels(const struct account *account)
{
	return format("%s,lun=\"%" PRIu64 "\",%s",
		      label("host", account->host->name), account->lun,
		      label("backstore", account->backstore));
}

static void print_items(const struct account *account,
			const struct counter *counter)
{
	struct arena_block *mark = arena_mark();
	const char *labels = lun_labels(account);

	for (enum item item = counter->first; item <= counter->last; item++)
		sample(counter->label ?
			       with(labels, counter->label,
				    strchr(item_names[item], '_') + 1) :
			       labels,
		       account->items[item]);
	arena_release_to(mark);
}

static void print_histogram(const struct account *account, enum stage stage)
{
	const struct histogram *histogram = &account->latency[stage];
	uint64_t all = histogram_count(histogram, 0, NR_BUCKETS);
	struct arena_block *mark = arena_mark();
	const char *labels = lun_labels(account);

	if (stage != TOTAL)
		labels = with(labels, "stage", stage_names[stage]);
	for (int i = FIRST_BUCKET; i <= LAST_BUCKET; i++)
		printf("%s_bucket{%s,le=\"%.9g\"} %" PRIu64 "\n", metric,
		       labels, bucket_limit_us(i) / 1e6,
		       histogram_count(histogram, 0, i + 1));
	printf("%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", metric, labels, all);
	printf("%s_sum{%s} %.6f\n", metric, labels, histogram->sum_us / 1e6);
	printf("%s_count{%s} %" PRIu64 "\n", metric, labels, all);
	arena_release_to(mark);
}

static void print_luns(const struct system *sys)
{
	for_each(counter, counters, ARRAY_SIZE(counters)) {
		begin(counter->name, "counter", counter->help);
		for_each(account, sys->hosts.luns, sys->hosts.nr_luns)
			print_items(account, counter);
	}
	begin("commands_in_flight", "gauge", "Commands not yet answered.");
	for_each(account, sys->hosts.luns, sys->hosts.nr_luns)
		sample(lun_labels(account), account->in_flight);
	begin("oldest_command_seconds", "gauge",
	      "The age of the oldest command in flight.");
	for_each(account, sys->hosts.luns, sys->hosts.nr_luns)
		printf("%s{%s} %.6f\n", metric, lun_labels(account),
		       account->oldest_us / 1e6);
	begin("disk_failure_age_seconds", "gauge",
	      "The time since the disk last failed a read or a write.");
	for_each(account, sys->hosts.luns, sys->hosts.nr_luns)
		if (account->failure_age != UINT64_MAX)
			sample(lun_labels(account), account->failure_age);
	begin("command_duration_seconds", "histogram",
	      "The time from a command's arrival to the delivery of its answer.");
	for_each(account, sys->hosts.luns, sys->hosts.nr_luns)
		print_histogram(account, TOTAL);
	begin("stage_duration_seconds", "histogram",
	      "The same time, split into queue, backend and fabric.");
	for_each(account, sys->hosts.luns, sys->hosts.nr_luns)
		for (enum stage stage = 0; stage < TOTAL; stage++)
			print_histogram(account, stage);
}

static void print_hosts(const struct host_list *list)
{
	begin("host_paths", "gauge", "The paths on which a host is logged in.");
	for_each(host, list->hosts, list->count)
		sample(label("host", host->name), host->nr_up);
	begin("host_paths_expected", "gauge",
	      "The paths that it has used, or has a tagged ACL for.");
	for_each(host, list->hosts, list->count)
		sample(label("host", host->name), host->nr_routes);
}

static const char *port_labels(const struct port *port)
{
	return format("%s,port=\"%u\"", label("device", port->device),
		      port->number);
}

/* A port that lacks the counter gets no sample. */
static void print_port_counter(const struct port *port, const char *labels,
			       const char *file, unsigned int unit)
{
	if (fs_exists("%s/%s", port->path, file))
		sample(labels, unit * fs_number(port->path, file));
}

static void print_ports(const struct system *sys)
{
	const struct port_list *list = &sys->ports;

	begin("port_up", "gauge", "Whether a port is active.");
	for_each(port, list->ports, list->count)
		sample(port_labels(port), port_is_active(port));
	begin("port_exported", "gauge", "Whether a port has a target.");
	for_each(port, list->ports, list->count)
		sample(port_labels(port), system_exports_port(sys, port));
	begin("port_transmit_bytes", "counter", "Data that a port has sent.");
	for_each(port, list->ports, list->count)
		print_port_counter(port, port_labels(port),
				   "counters/port_xmit_data", WORD_BYTES);
	begin("port_receive_bytes", "counter", "Data that it has received.");
	for_each(port, list->ports, list->count)
		print_port_counter(port, port_labels(port),
				   "counters/port_rcv_data", WORD_BYTES);
	begin("port_errors", "counter", "A port's error counters.");
	for_each(port, list->ports, list->count)
		for_each(file, port_error_files, NR_PORT_ERROR_FILES)
			print_port_counter(port,
					   with(port_labels(port), "counter",
						base_name(*file)),
					   *file, 1);
}

static void print_finding(const char *level, const char *check,
			  unsigned int count)
{
	sample(with(label("level", level), "check", check), count);
}

static void print_findings(void)
{
	begin("doctor_errors", "gauge",
	      "The errors that srptctl doctor finds.");
	sample("", report_count_of(LEVEL_ERROR));
	begin("doctor_warnings", "gauge", "Its warnings.");
	sample("", report_count_of(LEVEL_WARNING));
	begin("doctor_findings", "gauge", "Its findings, by level and check.");
	report_counts(print_finding);
}

void metrics_print(const struct system *sys)
{
	begin("info", "gauge", "The loaded driver.");
	sample(with(label("driver", system_driver_name(sys)), "version",
		    sys->version ?: ""),
	       1);
	begin("up", "gauge", "Whether the driver's counters could be read.");
	sample("", sys->hosts.readable);
	print_luns(sys);
	print_hosts(&sys->hosts);
	print_ports(sys);
	print_findings();
}
