/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_CHECKS_H
#define SRPTCTL_CHECKS_H

#include "report.h"
#include "system.h"

/* In the order in which doctor runs them: up the stack. */
void check_access(const struct system *sys);
void check_module(const struct system *sys);
void check_cards(const struct system *sys);
void check_links(const struct system *sys);
void check_counters(const struct system *sys);
void check_tools(const struct system *sys);
void check_exports(const struct system *sys);
void check_refusals(const struct system *sys);
void check_sessions(const struct system *sys);
void check_saved(const struct system *sys);
void check_reservations(const struct system *sys);

unsigned int pcie_ceiling(const char *device);
bool refusal_is_recent(const struct record *refusal);

#endif
