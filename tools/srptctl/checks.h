/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_CHECKS_H
#define SRPTCTL_CHECKS_H

#include <sys/stat.h>

#include "report.h"
#include "system.h"

/* In the order in which doctor runs them: up the stack. */
void check_access(const struct system *sys);
void check_module(const struct system *sys);
void check_cards(const struct system *sys);
void check_links(const struct system *sys);
void check_counters(const struct system *sys);
void check_tools(const struct system *sys);
bool check_stalls(void);
bool check_restore(const struct system *sys);
void check_disks(const struct system *sys);
void check_exports(const struct system *sys);
void check_paths(const struct system *sys);
void check_refusals(const struct system *sys);
void check_sessions(const struct system *sys);
void check_hosts(const struct system *sys);
void check_saved(const struct system *sys, bool all_running);
void check_cluster(const struct system *sys);
void check_reservations(const struct system *sys);
void check_commands(const struct system *sys);

void check_twins(const struct system *sys);
void check_zfs_sync(const struct system *sys);
void check_write_back(const struct system *sys, const struct backstore *store);
void check_owners(const struct system *sys);
void check_image_space(struct backstore *store, const struct stat *st);
void check_thin_pool(struct backstore *store);
void check_zfs_pool(struct backstore *store);

void report_unsaved(void);
bool explain_writer(const char *image);
unsigned int pcie_ceiling(const char *device);
const char *peer_name(const char *host, const struct record *record);
bool refusal_is_recent(const struct record *refusal);

#endif
