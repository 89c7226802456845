/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lists of everything that the target serves with and for, and the mutex
 * that guards them.
 */
#ifndef SRPT_REGISTRY_H
#define SRPT_REGISTRY_H

#include <linux/list.h>
#include <linux/mutex.h>

#include "verbs/device.h"

/*
 * This guards who belongs where: the lists of HCAs, targets, TPGs, paths and
 * nexuses, and the channels of each nexus. Every login and teardown needs it, so it
 * is never held while calling firmware, waiting for I/O or destroying a CM ID.
 */
extern struct mutex srpt_mutex;

extern struct list_head srpt_hcas;
extern struct list_head srpt_targets;
extern struct list_head srpt_nexuses;
extern struct list_head srpt_paths;

#define srpt_for_each_hca(hca) list_for_each_entry(hca, &srpt_hcas, link)
#define srpt_for_each_target(target) \
	list_for_each_entry(target, &srpt_targets, link)
#define srpt_for_each_nexus(nexus) \
	list_for_each_entry(nexus, &srpt_nexuses, link)
#define srpt_for_each_path(path) list_for_each_entry(path, &srpt_paths, link)

void srpt_register_hca(struct srpt_hca *hca);
void srpt_unregister_hca(struct srpt_hca *hca);
struct srpt_port *srpt_find_port(struct ib_device *dev, u32 num);
bool srpt_has_port_named(const struct srpt_name *name);

#endif
