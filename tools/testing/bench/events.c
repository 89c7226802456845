// SPDX-License-Identifier: GPL-2.0
/* The kernel's perf events: counts of tracepoints, and samples of call stacks. */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events.h"

#define SAMPLE_PERIOD_NS 80021
#define PERIOD_STEP_NS 887
#define RING_BYTES (16 << 20)

uint64_t read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	uint64_t number;

	if (!file || fscanf(file, "%" SCNu64, &number) != 1)
		err(1, "%s", path);
	fclose(file);
	return number;
}

/* For every task on the only CPU. */
static int event_open(struct perf_event_attr attr)
{
	int fd;

	attr.size = sizeof(attr);
	fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

/* Returns -1 if this kernel has no such tracepoint. */
int tracepoint_open(const char *name, const char *filter)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	if (access(path, R_OK))
		return -1;
	fd = event_open((struct perf_event_attr){
		.type = PERF_TYPE_TRACEPOINT,
		.config = read_number(path),
	});
	if (ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		err(1, "filter for %s", name);
	return fd;
}

uint64_t tracepoint_count(int fd)
{
	uint64_t count;

	if (read(fd, &count, sizeof(count)) != sizeof(count))
		err(1, "reading a tracepoint's count");
	return count;
}

struct sampler sampler_start(void)
{
	struct sampler sampler;

	sampler.fd = event_open((struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_PERIOD_NS,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN,
		.exclude_callchain_user = 1,
	});
	sampler.ring = mmap(NULL, getpagesize() + RING_BYTES,
			    PROT_READ | PROT_WRITE, MAP_SHARED, sampler.fd, 0);
	if (sampler.ring == MAP_FAILED)
		err(1, "mapping the samples");
	return sampler;
}

/* Any one period can fall into step with a load that repeats itself exactly. */
void sampler_retune(struct sampler sampler, unsigned int step)
{
	uint64_t period = SAMPLE_PERIOD_NS + step * PERIOD_STEP_NS;

	if (ioctl(sampler.fd, PERF_EVENT_IOC_PERIOD, &period))
		err(1, "changing the sampling period");
}

/* Writes perf's records as they are. Nothing is consumed, so they never wrap. */
void sampler_save(struct sampler sampler, const char *path)
{
	char *data = (char *)sampler.ring + sampler.ring->data_offset;
	FILE *file;

	if (ioctl(sampler.fd, PERF_EVENT_IOC_DISABLE, 0))
		err(1, "stopping the samples");
	file = fopen(path, "w");
	if (!file || fwrite(data, sampler.ring->data_head, 1, file) != 1 ||
	    fclose(file))
		err(1, "%s", path);
}
