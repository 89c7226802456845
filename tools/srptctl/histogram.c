// SPDX-License-Identifier: GPL-2.0
/* The module's histograms of latency. */
#include <stdlib.h>

#include "histogram.h"

/* @buckets has commas between its counts, and leaves out the zeros at its end. */
struct histogram histogram_parse(uint64_t sum_us, const char *buckets)
{
	struct histogram histogram = { .sum_us = sum_us };
	char *end;

	for (int i = 0; i < NR_BUCKETS; i++, buckets = end + 1) {
		histogram.buckets[i] = strtoull(buckets, &end, 10);
		if (*end != ',')
			break;
	}
	return histogram;
}

void histogram_add(struct histogram *sum, const struct histogram *more)
{
	sum->sum_us += more->sum_us;
	for (int i = 0; i < NR_BUCKETS; i++)
		sum->buckets[i] += more->buckets[i];
}

static uint64_t rise(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

void histogram_subtract(struct histogram *now, const struct histogram *before)
{
	now->sum_us = rise(now->sum_us, before->sum_us);
	for (int i = 0; i < NR_BUCKETS; i++)
		now->buckets[i] = rise(now->buckets[i], before->buckets[i]);
}

/* Adds up the buckets from @first to just before @end. */
uint64_t histogram_count(const struct histogram *histogram, int first, int end)
{
	uint64_t count = 0;

	for (int i = first; i < end && i < NR_BUCKETS; i++)
		count += histogram->buckets[i];
	return count;
}

double histogram_mean(const struct histogram *histogram)
{
	uint64_t count = histogram_count(histogram, 0, NR_BUCKETS);

	return count ? (double)histogram->sum_us / count : 0;
}

/* Like Prometheus, this takes the times in a bucket to be evenly spread. */
double histogram_quantile(const struct histogram *histogram, double part)
{
	double rank = part * histogram_count(histogram, 0, NR_BUCKETS);

	for (int i = 0; rank > 0 && i < NR_BUCKETS; i++) {
		double low = i ? bucket_limit_us(i - 1) : 0;
		uint64_t count = histogram->buckets[i];

		if (rank <= count)
			return low + (bucket_limit_us(i) - low) * rank / count;
		rank -= count;
	}
	return 0;
}
