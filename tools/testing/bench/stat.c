// SPDX-License-Identifier: GPL-2.0
/* The kernel's own accounts: the time, the idle time, and each disk's requests. */
#include <err.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "stat.h"

uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* /proc/stat has this too, but in units of ten million instructions. */
static uint64_t sleep_ns(const char *field)
{
	FILE *file = fopen("/proc/timer_list", "r");
	char line[256], name[32];
	uint64_t ns;

	while (file && fgets(line, sizeof(line), file)) {
		if (sscanf(line, " .%31[a-z_] : %" SCNu64, name, &ns) == 2 &&
		    !strcmp(name, field)) {
			fclose(file);
			return ns;
		}
	}
	errx(1, "no %s in /proc/timer_list", field);
}

uint64_t idle_ns(void)
{
	return sleep_ns("idle_sleeptime");
}

/* Idle time is booked here instead while any task waits for a disk. */
uint64_t iowait_ns(void)
{
	return sleep_ns("iowait_sleeptime");
}

/* Adds up the requests of the disks whose names match a pattern, such as "sd*". */
struct progress progress(const char *disks)
{
	struct progress sum = {};
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/sys/block/%s/stat", disks);
	if (glob(pattern, 0, NULL, &found))
		errx(1, "no disk %s", disks);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");
		unsigned long ios[2], sectors[2], in_flight;

		if (!file ||
		    fscanf(file, "%lu %*u %lu %*u %lu %*u %lu %*u %lu", ios,
			   sectors, ios + 1, sectors + 1, &in_flight) != 5)
			err(1, "%s", found.gl_pathv[i]);
		fclose(file);
		sum.ios += ios[0] + ios[1];
		sum.bytes += (sectors[0] + sectors[1]) * 512;
		sum.in_flight += in_flight;
	}
	globfree(&found);
	return sum;
}

/* A disk's own statistics leave out the commands of SG_IO. This counts no bytes. */
struct progress command_progress(const char *disk)
{
	struct progress sum = {};
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/block/%s/device/iodone_cnt", disk);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%" SCNx64, &sum.ios) != 1)
		err(1, "%s", path);
	fclose(file);
	return sum;
}

/* Adds up the reads and writes of a ZFS dataset's files. */
struct progress dataset_progress(const char *kstat)
{
	FILE *file = fopen(kstat, "r");
	struct progress sum = {};
	char line[256], name[32];
	uint64_t count;

	if (!file)
		err(1, "%s", kstat);
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%31s %*u %" SCNu64, name, &count) != 2)
			continue;
		if (!strcmp(name, "reads") || !strcmp(name, "writes"))
			sum.ios += count;
		else if (!strcmp(name, "nread") || !strcmp(name, "nwritten"))
			sum.bytes += count;
	}
	fclose(file);
	return sum;
}
