// SPDX-License-Identifier: GPL-2.0
/*
 * Measures a guest whose nanosecond is one instruction. It looks at windows in
 * the middle of a load, so that the load's start and end are in no figure.
 *
 *   bench-meter check                     fail unless the clock is such
 *   bench-meter busy                      print the instructions since boot
 *   bench-meter run MS FILE COMMAND...    print a JSON object; unless MS is 0,
 *                                         also sample that long into FILE
 *   bench-meter latency DISK NEIGHBOUR    time reads of DISK, one at a time
 *   bench-meter offload KIND DISK DEPTH   be a load of copy, zero or compare
 *
 * The options of "run" come before MS. Disks are named as in /sys/block.
 *
 *   -d DISK    the load is on this disk alone, which need not be on softib
 *   -c DISK    the same, for a load of SCSI commands that bypass the block layer
 *   -z FILE    the load is on the files of the ZFS dataset that has this kstat
 *   -b DISK    also count the traffic of this disk, which is behind the target
 *   -n IOS     lengthen the window until it has this many requests
 *   -w         let the load drain at both ends of the window
 */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "events.h"
#include "latency.h"
#include "offload.h"
#include "stat.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define COST_WINDOW_MS 250
#define TRACE_WINDOW_MS 100
#define SAMPLE_PERIODS 40
#define WARM_UP_MS 30
#define WARM_UP_IOS 32
#define DRAIN_POLL_MS 10
#define CHECK_LOOPS 10000000

#define COUNTERS "/sys/kernel/debug/softib/softib0/counters/"
/* Both targets do all their work in workqueues, and the initiator none. */
#define BY_TARGET "COMM ~ \"kworker*\""
#define FOR_TARGET "device == \"softib.0\""

static const char *const counters[] = {
	"send_wrs", "send_doorbells", "recv_doorbells", "completions", "events",
};

static const struct {
	const char *name;
	const char *filter;
} tracepoints[] = {
	{ "kmem/kmalloc", BY_TARGET },
	{ "kmem/kmem_cache_alloc", BY_TARGET },
	{ "kmem/mm_page_alloc", BY_TARGET },
	{ "dma/dma_map_page", FOR_TARGET },
	{ "dma/dma_map_phys", FOR_TARGET },
	{ "dma/dma_map_sg", FOR_TARGET },
};

#define EVERY_SCSI_DISK "sd*"

/* What the options of "run" ask for. */
static struct {
	struct progress (*count)(const char *disk);
	const char *disk;
	const char *backing;
	uint64_t min_ios;
	bool whole;
} options = { .count = progress };

static struct progress load_progress(void)
{
	return options.count(options.disk ?: EVERY_SCSI_DISK);
}

static struct progress backing_progress(void)
{
	return options.backing ? progress(options.backing) :
				 (struct progress){};
}

static uint64_t counter(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), COUNTERS "%s", name);
	return read_number(path);
}

static void let_run(pid_t load, unsigned int ms)
{
	usleep(ms * 1000);
	if (waitpid(load, NULL, WNOHANG))
		errx(1, "the load has ended");
}

static void warm_up(pid_t load)
{
	uint64_t start = counter("send_wrs");

	/* Opening a disk sends a few commands too. */
	while (counter("send_wrs") < start + 2000)
		let_run(load, WARM_UP_MS);
	let_run(load, WARM_UP_MS);
}

static void warm_up_disk(pid_t load)
{
	uint64_t start = load_progress().ios;

	while (load_progress().ios < start + WARM_UP_IOS)
		let_run(load, WARM_UP_MS);
	let_run(load, WARM_UP_MS);
}

/* Half-done requests would distort a window that holds only a few dozen. */
static void drain(pid_t load)
{
	kill(load, SIGSTOP);
	do {
		let_run(load, DRAIN_POLL_MS);
	} while (load_progress().in_flight);
}

static void run_window(pid_t load, uint64_t ios_before)
{
	if (options.whole)
		kill(load, SIGCONT);
	do {
		let_run(load, COST_WINDOW_MS);
	} while (options.min_ios &&
		 load_progress().ios < ios_before + options.min_ios);
	if (options.whole)
		drain(load);
}

static void measure_cost(pid_t load)
{
	uint64_t before[ARRAY_SIZE(counters)], idled, elapsed;
	struct progress start, end, behind_start, behind_end;

	if (options.whole)
		drain(load);
	behind_start = backing_progress();
	start = load_progress();
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		before[i] = counter(counters[i]);
	idled = idle_ns() + iowait_ns();
	elapsed = now();
	run_window(load, start.ios);
	elapsed = now() - elapsed;
	idled = idle_ns() + iowait_ns() - idled;
	end = load_progress();
	behind_end = backing_progress();
	if (options.whole)
		kill(load, SIGCONT);

	printf("\"cost\": {\"ios\": %" PRIu64, end.ios - start.ios);
	printf(", \"bytes\": %" PRIu64, end.bytes - start.bytes);
	printf(", \"instructions\": %" PRIu64, elapsed - idled);
	printf(", \"elapsed\": %" PRIu64, elapsed);
	printf(", \"backing_ios\": %" PRIu64,
	       behind_end.ios - behind_start.ios);
	printf(", \"backing_bytes\": %" PRIu64,
	       behind_end.bytes - behind_start.bytes);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		printf(", \"%s\": %" PRIu64, counters[i],
		       counter(counters[i]) - before[i]);
	printf("}");
}

static void count_tracepoints(pid_t load)
{
	uint64_t before[ARRAY_SIZE(tracepoints)], ios;
	int fds[ARRAY_SIZE(tracepoints)];

	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		fds[i] = tracepoint_open(tracepoints[i].name,
					 tracepoints[i].filter);
	ios = load_progress().ios;
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		before[i] = fds[i] < 0 ? 0 : tracepoint_count(fds[i]);
	let_run(load, TRACE_WINDOW_MS);

	printf(", \"trace\": {\"ios\": %" PRIu64, load_progress().ios - ios);
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		if (fds[i] >= 0)
			printf(", \"%s\": %" PRIu64, tracepoints[i].name,
			       tracepoint_count(fds[i]) - before[i]);
	printf("}");
}

static pid_t start_load(char **command)
{
	const struct sched_param urgent = { .sched_priority = 1 };
	pid_t load;

	/* So that the load stands still while the counts are read. */
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &urgent))
		err(1, "sched_setscheduler");
	load = fork();
	if (load < 0)
		err(1, "fork");
	if (load)
		return load;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(command[0], command);
	err(1, "%s", command[0]);
}

/* Sampling and tracing cost instructions, so each has a window of its own. */
static void run(unsigned int sample_ms, const char *samples, char **command)
{
	pid_t load = start_load(command);

	if (options.disk)
		warm_up_disk(load);
	else
		warm_up(load);
	printf("{");
	measure_cost(load);
	if (sample_ms) {
		struct sampler sampler = sampler_start();

		for (unsigned int step = 0; step < SAMPLE_PERIODS; step++) {
			sampler_retune(sampler, step);
			let_run(load, sample_ms / SAMPLE_PERIODS);
		}
		sampler_save(sampler, samples);
		if (!options.disk)
			count_tracepoints(load);
	}
	printf("}\n");
	kill(load, SIGKILL);
	waitpid(load, NULL, 0);
}

static void check_clock(void)
{
	uint64_t loops = CHECK_LOOPS, start = now();
	double ratio;

	asm volatile("1: dec %0; jnz 1b" : "+r"(loops));
	ratio = (now() - start) / (2.0 * CHECK_LOOPS);
	if (ratio < 0.99 || ratio > 1.01)
		errx(1, "an instruction takes %.3f ns, not 1", ratio);
}

static void explain(void)
{
	errx(2, "usage: check | busy | latency DISK NEIGHBOUR | %s | run %s %s",
	     "offload KIND DISK DEPTH", "[-d DISK | -c DISK | -z FILE]",
	     "[-b DISK] [-n IOS] [-w] MS FILE COMMAND...");
}

static void parse_and_run(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "+d:c:z:b:n:w")) != -1) {
		if (option == 'c')
			options.count = command_progress;
		else if (option == 'z')
			options.count = dataset_progress;

		if (strchr("dcz", option))
			options.disk = optarg;
		else if (option == 'b')
			options.backing = optarg;
		else if (option == 'n')
			options.min_ios = atoi(optarg);
		else if (option == 'w')
			options.whole = true;
		else
			explain();
	}
	if (argc - optind < 3)
		explain();
	run(atoi(argv[optind]), argv[optind + 1], argv + optind + 2);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "check"))
		check_clock();
	else if (argc == 2 && !strcmp(argv[1], "busy"))
		printf("%" PRIu64 "\n", now() - idle_ns());
	else if (argc == 4 && !strcmp(argv[1], "latency"))
		measure_latency(argv[2], argv[3]);
	else if (argc == 5 && !strcmp(argv[1], "offload"))
		send_offloads(argv[2], argv[3], atoi(argv[4]));
	else if (argc > 1 && !strcmp(argv[1], "run"))
		parse_and_run(argc - 1, argv + 1);
	else
		explain();
	return 0;
}
