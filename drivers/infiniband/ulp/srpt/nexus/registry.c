// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the lists of HCAs, targets, paths and nexuses, and finds ports in the
 * first. Only this folder changes the lists.
 */

#include "nexus/registry.h"

DEFINE_MUTEX(srpt_mutex);
LIST_HEAD(srpt_hcas);
LIST_HEAD(srpt_targets);
LIST_HEAD(srpt_nexuses);
LIST_HEAD(srpt_paths);

/**
 * srpt_register_hca() - Let logins find the ports of an HCA
 * @hca: the HCA
 *
 * Context: Under srpt_mutex.
 */
void srpt_register_hca(struct srpt_hca *hca)
{
	lockdep_assert_held(&srpt_mutex);
	list_add_tail(&hca->link, &srpt_hcas);
}

/**
 * srpt_unregister_hca() - Refuse further logins through an HCA
 * @hca: the HCA, whose nexuses the caller goes on to close and wait for
 *
 * Context: Under srpt_mutex.
 */
void srpt_unregister_hca(struct srpt_hca *hca)
{
	lockdep_assert_held(&srpt_mutex);
	list_del(&hca->link);
}

/* Returns NULL if the device is not in service. */
struct srpt_port *srpt_find_port(struct ib_device *dev, u32 num)
{
	struct srpt_hca *hca;

	lockdep_assert_held(&srpt_mutex);
	srpt_for_each_hca(hca)
		if (hca->dev == dev)
			return &hca->ports[num - rdma_start_port(dev)];
	return NULL;
}

bool srpt_has_port_named(const struct srpt_name *name)
{
	struct srpt_port *port;
	struct srpt_hca *hca;
	u8 gid[SRPT_ID_LEN];

	lockdep_assert_held(&srpt_mutex);
	srpt_for_each_hca(hca) {
		srpt_for_each_port(port, hca) {
			srpt_query_gid(hca->dev, port->num, gid);
			if (srpt_target_names_port(name, gid,
						   srpt_is_infiniband(port)))
				return true;
		}
	}
	return false;
}
