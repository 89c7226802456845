/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_LATENCY_H
#define BENCH_LATENCY_H

void measure_latency(const char *disk, const char *neighbour);

#endif
