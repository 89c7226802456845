/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_STAT_H
#define BENCH_STAT_H

#include <stdint.h>

struct progress {
	uint64_t ios;
	uint64_t bytes;
	uint64_t in_flight;
};

uint64_t now(void);
uint64_t idle_ns(void);
uint64_t iowait_ns(void);
struct progress progress(const char *disks);
struct progress command_progress(const char *disk);
struct progress dataset_progress(const char *kstat);

#endif
