// SPDX-License-Identifier: GPL-2.0
/*
 * Supported widths and speeds, which sysfs lacks. They come from the subnet
 * management agents at both ends of the cable, by directed route, which works
 * without a subnet manager. Only Get requests are sent.
 */
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdio.h>
#include <string.h>

#include "fs.h"
#include "portinfo.h"

#define SMP_TIMEOUT_MS 500
#define SMP_RETRIES 1
#define PERMISSIVE_LID 0xffff

/* Byte offsets; InfiniBand Architecture volume 1, 14.2.5.3 and 14.2.5.6. */
#define NODE_INFO_PORT_GUID 20
#define NODE_INFO_LOCAL_PORT 36
#define PORT_INFO_WIDTH_SUPPORTED 30
#define PORT_INFO_SPEED_SUPPORTED 32 /* high nibble */
#define PORT_INFO_SPEED_EXT_SUPPORTED 62 /* low nibble */

#define BASE_SPEEDS 3

/* LinkSpeedSupported's bits, LinkSpeedExtSupported's, then those in neither. */
static const struct link_speed link_speeds[] = {
	{ "SDR", 2000 },   { "DDR", 4000 },   { "QDR", 8000 },
	{ "FDR", 13636 },  { "EDR", 25000 },  { "HDR", 50000 },
	{ "NDR", 100000 }, { "XDR", 200000 }, { "FDR10", 10000 },
};

struct agent_reply {
	uint8_t node_info[UMAD_LEN_SMP_DATA];
	uint8_t port_info[UMAD_LEN_SMP_DATA];
};

struct route {
	int fd;
	int agent;
	unsigned int hops;
	unsigned int out_port;
};

static bool smp_get(const struct route *route, uint16_t attribute,
		    uint32_t modifier, uint8_t *data)
{
	void *umad = arena_alloc(1, umad_size() + sizeof(struct umad_smp));
	struct umad_smp *smp = umad_get_mad(umad);
	int len = sizeof(*smp);

	*smp = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.hop_cnt = route->hops,
		.tid = htobe64(attribute),
		.attr_id = htobe16(attribute),
		.attr_mod = htobe32(modifier),
		.dr_slid = htobe16(PERMISSIVE_LID),
		.dr_dlid = htobe16(PERMISSIVE_LID),
		.initial_path = { 0, route->out_port },
	};
	umad_set_addr(umad, PERMISSIVE_LID, 0, 0, 0);
	if (umad_send(route->fd, route->agent, umad, len, SMP_TIMEOUT_MS,
		      SMP_RETRIES) < 0 ||
	    umad_recv(route->fd, umad, &len,
		      SMP_TIMEOUT_MS * (SMP_RETRIES + 2)) < 0 ||
	    umad_status(umad) || (be16toh(smp->status) & ~UMAD_SMP_DIRECTION))
		return false;
	memcpy(data, smp->data, sizeof(smp->data));
	return true;
}

static bool ask_agent(const struct port *port, enum link_side side,
		      struct agent_reply *reply)
{
	struct route route = { .hops = side == FAR_END,
			       .out_port = port->number };
	bool answered;

	/* libibumad would complain on stderr. */
	if (!fs_exists(UMAD_VERSION_FILE))
		return false;
	route.fd = umad_open_port(port->device, port->number);
	if (route.fd < 0)
		return false;
	route.agent = umad_register(route.fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1,
				    0, NULL);
	/* A switch must be told which port: NodeInfo says where we came in. */
	answered =
		route.agent >= 0 &&
		smp_get(&route, UMAD_SM_ATTR_NODE_INFO, 0, reply->node_info) &&
		smp_get(&route, UMAD_SM_ATTR_PORT_INFO,
			reply->node_info[NODE_INFO_LOCAL_PORT],
			reply->port_info);
	umad_close_port(route.fd);
	return answered;
}

/* A tree given by --root can hold the two attributes as hex digits. */
static bool read_recording(const struct port *port, enum link_side side,
			   struct agent_reply *reply)
{
	const char *hex =
		fs_text(port->path, side == FAR_END ? "far_smp" : "local_smp");
	uint8_t *bytes = (uint8_t *)reply;

	if (strlen(hex) != 2 * sizeof(*reply))
		return false;
	for (size_t i = 0; i < sizeof(*reply); i++)
		if (sscanf(hex + 2 * i, "%2hhx", &bytes[i]) != 1)
			return false;
	return true;
}

struct link_end portinfo_query(const struct port *port, enum link_side side)
{
	static const unsigned int width_lanes[] = { 1, 4, 8, 12, 2 };
	struct link_end end = { .guid = "" };
	struct agent_reply reply;
	const uint8_t *info = reply.port_info;

	if (!(fs_is_live() ? ask_agent : read_recording)(port, side, &reply))
		return end;
	for (int i = 0; i < 8; i++)
		end.guid = format("%s%02x", end.guid,
				  reply.node_info[NODE_INFO_PORT_GUID + i]);
	for (size_t i = 0; i < ARRAY_SIZE(width_lanes); i++)
		if (info[PORT_INFO_WIDTH_SUPPORTED] & 1 << i)
			end.lanes |= 1 << width_lanes[i];
	end.speeds = (info[PORT_INFO_SPEED_SUPPORTED] >> 4 & 0x7) |
		     (info[PORT_INFO_SPEED_EXT_SUPPORTED] & 0xf) << BASE_SPEEDS;
	end.known = end.lanes && end.speeds;
	return end;
}

static unsigned int highest_bit(unsigned int mask)
{
	return 31 - __builtin_clz(mask | 1);
}

const struct link_speed *link_speed_best(unsigned int speeds)
{
	return &link_speeds[highest_bit(speeds)];
}

unsigned int link_lanes_best(unsigned int lanes)
{
	return highest_bit(lanes);
}

/* Older kernels give SDR no name, so that is the default. */
const struct link_speed *link_speed_by_name(const char *name)
{
	for_each(speed, link_speeds, ARRAY_SIZE(link_speeds))
		if (!strcmp(speed->name, name))
			return speed;
	return &link_speeds[0];
}
