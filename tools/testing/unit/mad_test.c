// SPDX-License-Identifier: GPL-2.0
/* The discovery replies, byte for byte. */

#include "layout.h"
#include "unit.h"
#include "wire/wire_mad.h"

#define DATA_LEN (SRPT_MAD_LEN - MAD_DATA)

static struct srpt_controller ioc = {
	.present = true,
	.guid = 0x0002c90300a1b2c0,
	.service_id = 0x1002c90300a1b2c0,
	.vendor_id = 0x0002c9,
	.device_id = 4099,
	.device_version = 1,
	.queue_depth = 128,
	.send_size = 8276,
	.rdma_size = 65536,
};

static u8 reply[SRPT_MAD_LEN] __aligned(8);

/* @head is the versions, the class and the method. Returns the status. */
static u16 ask(u32 head, u16 attribute, u32 modifier)
{
	u8 request[SRPT_MAD_LEN] = {};

	put_be(request, 4, head);
	put_be(request + MAD_ATTRIBUTE, 2, attribute);
	put_be(request + MAD_MODIFIER, 4, modifier);
	memset(reply, 0xa5, sizeof(reply));
	CHECK(srpt_build_dm_reply(request, sizeof(request), &ioc, reply));
	return get_be(reply + MAD_STATUS, 2);
}

static u16 get(u16 attribute, u32 modifier)
{
	return ask(0x01060101, attribute, modifier);
}

static bool gets(u16 attribute, u32 modifier, const u8 want[DATA_LEN])
{
	return !get(attribute, modifier) &&
	       !memcmp(reply + MAD_DATA, want, DATA_LEN);
}

TEST(class_port_info)
{
	u8 expected[DATA_LEN] = { 1, 1, [7] = 20 };

	CHECK(gets(0x01, 0, expected));
}

TEST(unit_info_follows_the_controller)
{
	u8 want[DATA_LEN] = { 0, 1, 1, 0, 0x1f };

	memset(want + 5, 0xff, 127);
	CHECK(gets(0x10, 0, want));
	ioc.present = false;
	want[1] = 0;
	want[4] = 0x0f;
	CHECK(gets(0x10, 0, want));
}

TEST(controller_profile)
{
	static const char id[] = "Linux SRP target (srpt-ng)";
	u8 want[DATA_LEN] = { [17] = 1, [43] = 4, [52] = 0x2b, [54] = 1 };

	put_be(want, 8, ioc.guid);
	put_be(want + 8, 3, ioc.vendor_id);
	put_be(want + 12, 4, ioc.device_id);
	put_be(want + 20, 3, ioc.vendor_id);
	put_be(want + 28, 8, 0x0100609e01080001);
	put_be(want + 40, 2, ioc.queue_depth);
	put_be(want + 44, 4, ioc.send_size);
	put_be(want + 48, 4, ioc.rdma_size);
	memcpy(want + 64, id, sizeof(id));
	CHECK(gets(0x11, 1, want));
}

TEST(service_entry)
{
	u8 want[DATA_LEN] = "SRP.T10:0002c90300a1b2c0";

	put_be(want + 40, 8, ioc.service_id);
	CHECK(gets(0x12, 0x10000, want));
	CHECK(gets(0x12, 0x10300, want));
}

TEST(each_refusal_has_its_status)
{
	CHECK(ask(0x02060101, 0x10, 0) == 0x0004);
	CHECK(ask(0x01060201, 0x10, 0) == 0x0004);
	CHECK(ask(0x01060106, 0x10, 0) == 0x0008);
	CHECK(ask(0x01060102, 0x10, 0) == 0x000c);
	CHECK(get(0x20, 0) == 0x000c);
	CHECK(get(0x11, 0) == 0x001c && get(0x11, 2) == 0x001c);
	CHECK(get(0x12, 0x10101) == 0x001c && get(0x12, 0x10400) == 0x001c);
	ioc.present = false;
	CHECK(get(0x11, 1) == 0x0100 && get(0x12, 0x10000) == 0x0100);
}
