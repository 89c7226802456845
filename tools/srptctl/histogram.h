/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_HISTOGRAM_H
#define SRPTCTL_HISTOGRAM_H

#include <stdint.h>

/* Bucket n is for times below 2^n microseconds, and the last one for the rest. */
#define NR_BUCKETS 28

struct histogram {
	uint64_t sum_us;
	uint64_t buckets[NR_BUCKETS];
};

struct histogram histogram_parse(uint64_t sum_us, const char *buckets);
void histogram_add(struct histogram *sum, const struct histogram *more);
void histogram_subtract(struct histogram *now, const struct histogram *before);
uint64_t histogram_count(const struct histogram *histogram, int first, int end);
double histogram_mean(const struct histogram *histogram);
double histogram_quantile(const struct histogram *histogram, double part);

static inline double bucket_limit_us(int bucket)
{
	return 1 << bucket;
}

#endif
