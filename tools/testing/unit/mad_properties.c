// SPDX-License-Identifier: GPL-2.0
/* Discovery replies: what is answered, and that nothing else is told. */

#include "layout.h"
#include "properties.h"
#include "wire/wire_mad.h"

enum { DROPPED, REFUSED, ANSWERED };

static bool wants_reply(struct input in)
{
	u8 method;

	if (in.len < SRPT_MAD_LEN || in.at[1] != 0x06)
		return false;
	method = in.at[MAD_METHOD];
	return method < 0x80 && method != 3 && method != 5 && method != 7;
}

static bool is_valid_get(const u8 *mad, bool present)
{
	u32 modifier = get_be(mad + MAD_MODIFIER, 4);

	if (get_be(mad, 4) != 0x01060101)
		return false;
	switch (get_be(mad + MAD_ATTRIBUTE, 2)) {
	case 0x01:
	case 0x10:
		return true;
	case 0x11:
		return present && modifier == 1;
	case 0x12:
		return present && (modifier & ~0x300) == 0x10000;
	default:
		return false;
	}
}

static void check_reply(const u8 *request, const u8 *reply, bool valid)
{
	u8 method = request[MAD_METHOD];
	size_t empty_to = valid ? MAD_DATA : SRPT_MAD_LEN;

	CHECK(!memcmp(reply, request, MAD_METHOD));
	CHECK(reply[MAD_METHOD] == (0x80 | (method == 2 ? 1 : method)));
	CHECK(!get_be(reply + MAD_STATUS, 2) == valid);
	CHECK(!memcmp(reply + 8, request + 8, MAD_HEADER - 8));
	CHECK(all_bytes(reply + MAD_HEADER, empty_to - MAD_HEADER, 0));
}

static void draw_controller(struct input *in, struct srpt_controller *ioc)
{
	ioc->present = draw(in, 1) & 1;
	ioc->guid = draw(in, 8);
	ioc->service_id = ~ioc->guid;
	ioc->vendor_id = ioc->guid >> 32;
	ioc->device_id = ioc->guid;
	ioc->device_version = 1;
	ioc->queue_depth = 128;
	ioc->send_size = 8276;
	ioc->rdma_size = 65536;
}

int property_mad(struct input in)
{
	u8 *reply = filled(SRPT_MAD_LEN, 0), *again = filled(SRPT_MAD_LEN, ~0);
	/* Not zeroed, so that MemorySanitizer sees its padding if it is sent. */
	struct srpt_controller ioc;
	int outcome = DROPPED;
	u8 *request;

	draw_controller(&in, &ioc);
	request = duplicate(in.at, in.len);
	CHECK(srpt_build_dm_reply(request, in.len, &ioc, reply) ==
	      wants_reply(in));
	if (wants_reply(in)) {
		bool valid = is_valid_get(request, ioc.present);

		check_reply(request, reply, valid);
		/* Neither old contents nor the request's body may show. */
		memset(request + MAD_HEADER, 0x5a, in.len - MAD_HEADER);
		CHECK(srpt_build_dm_reply(request, in.len, &ioc, again));
		CHECK(!memcmp(reply, again, SRPT_MAD_LEN));
		outcome = valid ? ANSWERED : REFUSED;
	}
	free(request);
	free(again);
	free(reply);
	return outcome;
}
