// SPDX-License-Identifier: GPL-2.0
/* Corrects what LIO says about a disk whose commands the module carries out. */

#include <linux/log2.h>
#include <linux/string.h>

#include "wire/reply.h"

#define BLOCK_LIMITS 0xb0
#define BLOCK_DEVICE_CHARACTERISTICS 0xb1
#define LOGICAL_BLOCK_PROVISIONING 0xb2
#define EVPD 0x01
#define CAPACITY_LBPRZ 0x40
#define PAGE_LBPRZ 0x04
#define THIN_PROVISIONED 2
#define NON_ROTATING 1

/* VMware documents no larger one, and a zvol's is its volblocksize. */
#define MAX_PHYSICAL_BLOCK 4096U

static void set_flag(u8 *byte, u8 flag, bool on)
{
	*byte = on ? *byte | flag : *byte & ~flag;
}

static void amend_capacity(u8 *reply, const struct srpt_traits *traits)
{
	u32 physical = traits->physical_block ?: traits->block << reply[13];
	u32 blocks = min(physical, MAX_PHYSICAL_BLOCK) / traits->block ?: 1;

	reply[13] = ilog2(blocks);
	/* The lowest aligned block must be within the first physical one. */
	reply[14] &= 0xc0;
	reply[15] &= blocks - 1;
	set_flag(&reply[14], CAPACITY_LBPRZ,
		 traits->thin && traits->unmapped_is_zero);
}

static bool amend_page(u8 page, u8 *reply, const struct srpt_traits *traits)
{
	const u8 maximum = 8, optimal = 12;

	switch (page) {
	case BLOCK_LIMITS:
		if (memcmp(reply + optimal, reply + maximum, 4) > 0)
			memcpy(reply + optimal, reply + maximum, 4);
		return true;
	case BLOCK_DEVICE_CHARACTERISTICS:
		reply[5] |= traits->solid_state ? NON_ROTATING : 0;
		return true;
	case LOGICAL_BLOCK_PROVISIONING:
		set_flag(&reply[5], PAGE_LBPRZ,
			 traits->thin && traits->unmapped_is_zero);
		reply[6] = traits->thin ? THIN_PROVISIONED : 0;
		return true;
	default:
		return false;
	}
}

/**
 * srpt_amend_reply() - Correct the start of a reply
 * @cdb: the command, which has succeeded
 * @reply: its first SRPT_AMENDED_LEN bytes, with zeros for any that were cut off
 * @traits: the disk
 *
 * Context: Any.
 * Return: false if the reply is of another kind, and so is unchanged.
 */
bool srpt_amend_reply(const u8 *cdb, u8 *reply,
		      const struct srpt_traits *traits)
{
	if (cdb[0] == INQUIRY && cdb[1] & EVPD)
		return amend_page(cdb[2], reply, traits);
	if (cdb[0] == SERVICE_ACTION_IN_16 && srpt_cdb_reads_capacity(cdb))
		amend_capacity(reply, traits);
	else if (cdb[0] == RECEIVE_COPY_RESULTS) /* LIO has only one action. */
		reply[11] = SRPT_MAX_SEGMENTS;
	else
		return false;
	return true;
}
