// SPDX-License-Identifier: GPL-2.0
/*
 * Measures a guest whose nanosecond is one instruction. It looks at windows in
 * the middle of a load, so that the load's start and end are in no figure.
 *
 *   bench-meter check                     fail unless the clock is such
 *   bench-meter busy                      print the instructions since boot
 *   bench-meter run MS FILE COMMAND...    print a JSON object; unless MS is 0,
 *                                         also sample that long into FILE
 */
#include <err.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "events.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define COST_WINDOW_MS 250
#define TRACE_WINDOW_MS 100
#define SAMPLE_PERIODS 40
#define WARM_UP_MS 30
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

struct progress {
	uint64_t ios;
	uint64_t bytes;
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* /proc/stat has this too, but in units of ten million instructions. */
static uint64_t idle_ns(void)
{
	FILE *file = fopen("/proc/timer_list", "r");
	char line[256];
	uint64_t ns;

	while (file && fgets(line, sizeof(line), file)) {
		if (sscanf(line, " .idle_sleeptime : %" SCNu64, &ns) == 1) {
			fclose(file);
			return ns;
		}
	}
	errx(1, "no idle time in /proc/timer_list");
}

/* Requests completed by every SCSI disk. */
static struct progress progress(void)
{
	struct progress sum = {};
	glob_t found;

	if (glob("/sys/block/sd*/stat", 0, NULL, &found))
		errx(1, "no SCSI disk");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");
		unsigned long ios[2], sectors[2];

		if (!file || fscanf(file, "%lu %*u %lu %*u %lu %*u %lu", ios,
				    sectors, ios + 1, sectors + 1) != 4)
			err(1, "%s", found.gl_pathv[i]);
		fclose(file);
		sum.ios += ios[0] + ios[1];
		sum.bytes += (sectors[0] + sectors[1]) * 512;
	}
	globfree(&found);
	return sum;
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

static void measure_cost(pid_t load)
{
	uint64_t before[ARRAY_SIZE(counters)], idled, elapsed;
	struct progress start = progress(), end;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		before[i] = counter(counters[i]);
	idled = idle_ns();
	elapsed = now();
	let_run(load, COST_WINDOW_MS);
	elapsed = now() - elapsed;
	idled = idle_ns() - idled;
	end = progress();

	printf("\"cost\": {\"ios\": %" PRIu64, end.ios - start.ios);
	printf(", \"bytes\": %" PRIu64, end.bytes - start.bytes);
	printf(", \"instructions\": %" PRIu64, elapsed - idled);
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
	ios = progress().ios;
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		before[i] = fds[i] < 0 ? 0 : tracepoint_count(fds[i]);
	let_run(load, TRACE_WINDOW_MS);

	printf(", \"trace\": {\"ios\": %" PRIu64, progress().ios - ios);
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

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "check"))
		check_clock();
	else if (argc == 2 && !strcmp(argv[1], "busy"))
		printf("%" PRIu64 "\n", now() - idle_ns());
	else if (argc > 4 && !strcmp(argv[1], "run"))
		run(atoi(argv[2]), argv[3], argv + 4);
	else
		errx(2, "usage: check | busy | run MS FILE COMMAND...");
	return 0;
}
