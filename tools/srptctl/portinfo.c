// SPDX-License-Identifier: GPL-2.0
/*
 * The widths and speeds that each end of a cable supports. sysfs lacks them, so
 * they are decoded from what that end's subnet management agent says.
 */
#include <inttypes.h>
#include <string.h>

#include "arena.h"
#include "portinfo.h"

#define CAPABILITY_IS_SM 0x2

#define BASE_SPEEDS 3

/* LinkSpeedSupported's bits, LinkSpeedExtSupported's, then those in neither. */
static const struct link_speed link_speeds[] = {
	{ "SDR", 2000 },   { "DDR", 4000 },   { "QDR", 8000 },
	{ "FDR", 13636 },  { "EDR", 25000 },  { "HDR", 50000 },
	{ "NDR", 100000 }, { "XDR", 200000 }, { "FDR10", 10000 },
};

static unsigned int supported_lanes(uint8_t *info)
{
	static const unsigned int width_lanes[] = { 1, 4, 8, 12, 2 };
	uint32_t mask = mad_get_field(info, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F);
	unsigned int lanes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(width_lanes); i++)
		if (mask & 1 << i)
			lanes |= 1 << width_lanes[i];
	return lanes;
}

static unsigned int supported_speeds(uint8_t *info)
{
	uint32_t base, extended;

	base = mad_get_field(info, 0, IB_PORT_LINK_SPEED_SUPPORTED_F);
	extended = mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F);
	return (base & ((1 << BASE_SPEEDS) - 1)) | extended << BASE_SPEEDS;
}

struct link_end portinfo_query(const struct port *port, enum link_side side)
{
	struct link_end end = { .guid = "" };
	struct smp_reply reply = {};

	if (!smp_ask_agent(port, side, &reply))
		return end;
	end.guid = format("%016" PRIx64, mad_get_field64(reply.node_info, 0,
							 IB_NODE_PORT_GUID_F));
	end.has_manager = mad_get_field(reply.port_info, 0, IB_PORT_CAPMASK_F) &
			  CAPABILITY_IS_SM;
	end.lanes = supported_lanes(reply.port_info);
	end.speeds = supported_speeds(reply.port_info);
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
