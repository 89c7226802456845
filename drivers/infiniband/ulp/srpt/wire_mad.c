// SPDX-License-Identifier: GPL-2.0
/*
 * Device-management datagrams, by which initiators discover a target. The
 * layouts are those of the InfiniBand specification, section 16.3.
 */

#include <linux/kernel.h>
#include <linux/string.h>

#include "wire_mad.h"

enum {
	METHOD_GET = 0x01,
	METHOD_SET = 0x02,
	METHOD_SEND = 0x03,
	METHOD_TRAP = 0x05,
	METHOD_TRAP_REPRESS = 0x07,
	METHOD_RESPONSE = 0x80,

	ATTR_CLASS_PORT_INFO = 0x0001,
	ATTR_UNIT_INFO = 0x0010,
	ATTR_PROFILE = 0x0011,
	ATTR_SERVICE_ENTRIES = 0x0012,

	STATUS_BAD_VERSION = 0x0004,
	STATUS_BAD_METHOD = 0x0008,
	STATUS_BAD_ATTRIBUTE = 0x000c,
	STATUS_BAD_VALUE = 0x001c,
	STATUS_NO_CONTROLLER = 0x0100,

	BASE_VERSION = 1,
	CLASS_DEVICE_MANAGEMENT = 0x06,
	RESPONSE_TIME = 20, /* 4.096 us * 2^20, about four seconds */
	SLOT = 1,
	SLOT_PRESENT = 1,
};

struct class_port_info {
	u8 base_version;
	u8 class_version;
	__be16 capabilities;
	__be32 response_time;
};

struct unit_info {
	__be16 change_id;
	u8 slot_count;
	u8 options;
	u8 slots[128]; /* a nibble each, the high one first */
};

struct profile {
	__be64 guid;
	__be32 vendor_id; /* in the high 24 bits */
	__be32 device_id;
	__be16 device_version;
	__be16 reserved1;
	__be32 subsystem_vendor_id;
	__be32 subsystem_id;
	__be16 io_class;
	__be16 io_subclass;
	__be16 protocol;
	__be16 protocol_version;
	__be32 reserved2;
	__be16 queue_depth;
	u8 reserved3;
	u8 read_depth;
	__be32 send_size;
	__be32 rdma_size;
	u8 operations;
	u8 reserved4;
	u8 service_count;
	u8 reserved5[9];
	char id_string[64];
};

struct service_entry {
	char name[40];
	__be64 id;
};

struct dm_header {
	u8 base_version;
	u8 mgmt_class;
	u8 class_version;
	u8 method;
	__be16 status;
	__be16 class_specific;
	__be64 transaction;
	__be16 attribute;
	__be16 reserved;
	__be32 modifier;
};

struct dm_mad {
	struct dm_header header;
	u8 reserved[40];
	union {
		struct class_port_info class_port_info;
		struct unit_info unit_info;
		struct profile profile;
		struct service_entry service;
	};
};

static u16 get_class_port_info(struct class_port_info *info)
{
	info->base_version = BASE_VERSION;
	info->class_version = SRPT_DM_CLASS_VERSION;
	info->response_time = cpu_to_be32(RESPONSE_TIME);
	return 0;
}

static u16 get_unit_info(const struct srpt_controller *ioc,
			 struct unit_info *info)
{
	/* Any value will do, so long as it changes with the list. */
	info->change_id = cpu_to_be16(ioc->present);
	info->slot_count = SLOT;
	memset(info->slots, 0xff, sizeof(info->slots));
	info->slots[0] = (ioc->present ? SLOT_PRESENT << 4 : 0) | 0x0f;
	return 0;
}

static u16 check_slot(const struct srpt_controller *ioc, u32 slot)
{
	if (slot != SLOT)
		return STATUS_BAD_VALUE;
	return ioc->present ? 0 : STATUS_NO_CONTROLLER;
}

static u16 get_profile(const struct srpt_controller *ioc, u32 slot,
		       struct profile *profile)
{
	u16 status = check_slot(ioc, slot);

	if (status)
		return status;
	*profile = (struct profile){
		.guid = cpu_to_be64(ioc->guid),
		.vendor_id = cpu_to_be32(ioc->vendor_id << 8),
		.device_id = cpu_to_be32(ioc->device_id),
		.device_version = cpu_to_be16(ioc->device_version),
		.subsystem_vendor_id = cpu_to_be32(ioc->vendor_id << 8),
		.io_class = cpu_to_be16(0x0100),
		.io_subclass = cpu_to_be16(0x609e),
		.protocol = cpu_to_be16(0x0108),
		.protocol_version = cpu_to_be16(1),
		.queue_depth = cpu_to_be16(ioc->queue_depth),
		.read_depth = 4,
		.send_size = cpu_to_be32(ioc->send_size),
		.rdma_size = cpu_to_be32(ioc->rdma_size),
		/* Sends both ways; RDMA reads and writes by the controller */
		.operations = 0x2b,
		.service_count = 1,
		.id_string = "Linux SRP target (srpt-ng)",
	};
	return 0;
}

static u16 get_service(const struct srpt_controller *ioc, u32 modifier,
		       struct service_entry *entry)
{
	u8 first = modifier & 0xff, last = modifier >> 8 & 0xff;
	u16 status = check_slot(ioc, modifier >> 16);

	if (status)
		return status;
	/* Some initiators always ask for a full datagram of four. */
	if (first || last > 3)
		return STATUS_BAD_VALUE;
	snprintf(entry->name, sizeof(entry->name), "SRP.T10:%016llx",
		 (unsigned long long)ioc->guid);
	entry->id = cpu_to_be64(ioc->service_id);
	return 0;
}

static u16 answer(const struct dm_header *request,
		  const struct srpt_controller *ioc, struct dm_mad *reply)
{
	u32 modifier = be32_to_cpu(request->modifier);

	if (request->base_version != BASE_VERSION ||
	    request->class_version != SRPT_DM_CLASS_VERSION)
		return STATUS_BAD_VERSION;
	if (request->method == METHOD_SET)
		return STATUS_BAD_ATTRIBUTE;
	if (request->method != METHOD_GET)
		return STATUS_BAD_METHOD;

	switch (be16_to_cpu(request->attribute)) {
	case ATTR_CLASS_PORT_INFO:
		return get_class_port_info(&reply->class_port_info);
	case ATTR_UNIT_INFO:
		return get_unit_info(ioc, &reply->unit_info);
	case ATTR_PROFILE:
		return get_profile(ioc, modifier, &reply->profile);
	case ATTR_SERVICE_ENTRIES:
		return get_service(ioc, modifier, &reply->service);
	default:
		return STATUS_BAD_ATTRIBUTE;
	}
}

static bool expects_reply(u8 method)
{
	return !(method & METHOD_RESPONSE) && method != METHOD_SEND &&
	       method != METHOD_TRAP && method != METHOD_TRAP_REPRESS;
}

/*
 * Fills all SRPT_MAD_LEN bytes of @reply, which is aligned to eight, or returns
 * false if the request is to be dropped.
 */
bool srpt_build_dm_reply(const void *request, size_t len,
			 const struct srpt_controller *ioc, void *reply)
{
	struct dm_mad *mad = reply;
	struct dm_header header;

	if (len < SRPT_MAD_LEN)
		return false;
	memcpy(&header, request, sizeof(header));
	if (header.mgmt_class != CLASS_DEVICE_MANAGEMENT ||
	    !expects_reply(header.method))
		return false;

	memset(reply, 0, SRPT_MAD_LEN);
	mad->header = header;
	mad->header.method = header.method == METHOD_SET ? METHOD_GET :
							   header.method;
	mad->header.method |= METHOD_RESPONSE;
	mad->header.status = cpu_to_be16(answer(&header, ioc, mad));
	return true;
}
