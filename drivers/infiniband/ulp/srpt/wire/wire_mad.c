// SPDX-License-Identifier: GPL-2.0
/*
 * Answers the device-management datagrams (MADs) by which initiators discover a
 * target. A port appears as an I/O unit with one slot, which holds an SRP
 * controller while the port is advertised. Nothing here has any state.
 *
 * The kernel's headers define only what all management classes share. The
 * attributes of this class are from the InfiniBand specification, section 16.3.
 */

#include <linux/kernel.h>
#include <linux/string.h>
#include <rdma/ib_mad.h>

#include "wire/wire_mad.h"

enum {
	ATTR_UNIT_INFO = 0x0010,
	ATTR_PROFILE = 0x0011,
	ATTR_SERVICE_ENTRIES = 0x0012,

	STATUS_NO_CONTROLLER = 0x0100,

	RESPONSE_TIME = 20, /* 4.096 us * 2^20, about four seconds */
	SLOT = 1,
	SLOT_PRESENT = 1,
};

struct unit_info {
	__be16 change_id;
	u8 slot_count;
	u8 options;
	u8 slots[128]; /* a nibble for each slot, the high one first */
};

struct profile {
	__be64 guid;
	__be32 vendor_id; /* the ID is in the high 24 bits */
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

struct dm_mad {
	struct ib_mad_hdr header;
	u8 reserved[IB_MGMT_DEVICE_HDR - IB_MGMT_MAD_HDR];
	union {
		struct ib_class_port_info class_port_info;
		struct unit_info unit_info;
		struct profile profile;
		struct service_entry service;
	};
};

static u16 get_class_port_info(struct ib_class_port_info *info)
{
	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = SRPT_DM_CLASS_VERSION;
	ib_set_cpi_resp_time(info, RESPONSE_TIME);
	return 0;
}

static u16 get_unit_info(const struct srpt_controller *ioc,
			 struct unit_info *info)
{
	/* The change ID only has to change when the controller comes or goes. */
	info->change_id = cpu_to_be16(ioc->present);
	info->slot_count = SLOT;
	memset(info->slots, 0xff, sizeof(info->slots));
	info->slots[0] = (ioc->present ? SLOT_PRESENT << 4 : 0) | 0x0f;
	return 0;
}

static u16 check_slot(const struct srpt_controller *ioc, u32 slot)
{
	if (slot != SLOT)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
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
		/* The controller sends, receives, reads and writes. */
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
	/* Some initiators ask for four entries, however many there are. */
	if (first || last > 3)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	snprintf(entry->name, sizeof(entry->name), "SRP.T10:%016llx",
		 (unsigned long long)ioc->guid);
	entry->id = cpu_to_be64(ioc->service_id);
	return 0;
}

/* Fills in the attribute that @request asks for, and returns the MAD status. */
static u16 answer(const struct ib_mad_hdr *request,
		  const struct srpt_controller *ioc, struct dm_mad *reply)
{
	u32 modifier = be32_to_cpu(request->attr_mod);

	if (request->base_version != IB_MGMT_BASE_VERSION ||
	    request->class_version != SRPT_DM_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (request->method == IB_MGMT_METHOD_SET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	if (request->method != IB_MGMT_METHOD_GET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;

	if (request->attr_id == IB_MGMT_CLASSPORTINFO_ATTR_ID)
		return get_class_port_info(&reply->class_port_info);
	switch (be16_to_cpu(request->attr_id)) {
	case ATTR_UNIT_INFO:
		return get_unit_info(ioc, &reply->unit_info);
	case ATTR_PROFILE:
		return get_profile(ioc, modifier, &reply->profile);
	case ATTR_SERVICE_ENTRIES:
		return get_service(ioc, modifier, &reply->service);
	default:
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
}

static bool expects_reply(u8 method)
{
	return !(method & IB_MGMT_METHOD_RESP) &&
	       method != IB_MGMT_METHOD_SEND && method != IB_MGMT_METHOD_TRAP &&
	       method != IB_MGMT_METHOD_TRAP_REPRESS;
}

/**
 * srpt_build_dm_reply() - Answer a device-management datagram
 * @request: the datagram that was received, at any alignment
 * @len: the number of bytes in @request
 * @ioc: the controller of the port that received it
 * @reply: a buffer of SRPT_MAD_LEN bytes, aligned to eight
 *
 * A request that is not supported gets a reply with an error status.
 *
 * Context: Any context.
 * Return: true if all of @reply was filled in and is to be sent. false if the
 * datagram is too short, is of another class, or expects no reply.
 */
bool srpt_build_dm_reply(const void *request, size_t len,
			 const struct srpt_controller *ioc, void *reply)
{
	struct dm_mad *mad = reply;
	struct ib_mad_hdr header;

	if (len < SRPT_MAD_LEN)
		return false;
	memcpy(&header, request, sizeof(header));
	if (header.mgmt_class != IB_MGMT_CLASS_DEVICE_MGMT ||
	    !expects_reply(header.method))
		return false;

	memset(reply, 0, SRPT_MAD_LEN);
	mad->header = header;
	if (header.method == IB_MGMT_METHOD_SET)
		mad->header.method = IB_MGMT_METHOD_GET_RESP;
	else
		mad->header.method |= IB_MGMT_METHOD_RESP;
	mad->header.status = cpu_to_be16(answer(&header, ioc, mad));
	return true;
}
