/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_OFFLOAD_H
#define BENCH_OFFLOAD_H

void send_offloads(const char *name, const char *disk, unsigned int depth);

#endif
