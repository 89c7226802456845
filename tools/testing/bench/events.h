/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_EVENTS_H
#define BENCH_EVENTS_H

#include <stdint.h>

struct sampler {
	int fd;
	struct perf_event_mmap_page *ring;
};

int tracepoint_open(const char *name, const char *filter);
uint64_t tracepoint_count(int fd);
struct sampler sampler_start(void);
void sampler_retune(struct sampler sampler, unsigned int step);
void sampler_save(struct sampler sampler, const char *path);
uint64_t read_number(const char *path);

#endif
