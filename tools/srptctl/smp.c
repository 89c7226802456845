// SPDX-License-Identifier: GPL-2.0
/*
 * The only packets that srptctl sends: Get requests to the subnet management
 * agents at both ends of a cable. They go by directed route, which works
 * without a subnet manager.
 */
#include <fcntl.h>
#include <unistd.h>

#include "fs.h"
#include "smp.h"

#define SMP_TIMEOUT_MS 500
#define SMP_ATTEMPTS 2

static bool query(const struct port *port, enum link_side side,
		  struct smp_reply *reply)
{
	ib_portid_t route = { .drpath = { .cnt = side == FAR_END,
					  .p = { 0, port->number } } };
	int class = IB_SMI_DIRECT_CLASS;
	struct ibmad_port *via;
	bool answered;

	via = mad_rpc_open_port((char *)port->device, port->number, &class, 1);
	if (!via)
		return false;
	mad_rpc_set_retries(via, SMP_ATTEMPTS);
	/* A switch must be told which port: NodeInfo says where we came in. */
	answered = smp_query_via(reply->node_info, &route, IB_ATTR_NODE_INFO, 0,
				 SMP_TIMEOUT_MS, via) &&
		   smp_query_via(reply->port_info, &route, IB_ATTR_PORT_INFO,
				 mad_get_field(reply->node_info, 0,
					       IB_NODE_LOCAL_PORT_F),
				 SMP_TIMEOUT_MS, via);
	mad_rpc_close_port(via);
	return answered;
}

/* Returns a descriptor for restore_stderr(). */
static int mute_stderr(void)
{
	int saved = dup(STDERR_FILENO);
	int null = open("/dev/null", O_WRONLY);

	dup2(null, STDERR_FILENO);
	close(null);
	return saved;
}

static void restore_stderr(int saved)
{
	dup2(saved, STDERR_FILENO);
	close(saved);
}

/* Returns whether the agent answered. With --root, no agent is asked. */
bool smp_ask_agent(const struct port *port, enum link_side side,
		   struct smp_reply *reply)
{
	bool answered;
	int saved;

	if (!fs_is_live())
		return false;
	/*
	 * libibmad prints a warning for every failure, and has no switch for
	 * that. The report itself explains why an agent could not be asked.
	 */
	saved = mute_stderr();
	answered = query(port, side, reply);
	restore_stderr(saved);
	return answered;
}
