/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a CDB will make LIO do on a device that it emulates, told without LIO.
 */
#ifndef SRPT_CDB_H
#define SRPT_CDB_H

#include <linux/types.h>
#include <scsi/scsi_proto.h>

/* The logical blocks that a command touches. */
struct srpt_blocks {
	u64 first;
	u64 count;
};

bool srpt_cdb_blocks(const u8 *cdb, struct srpt_blocks *blocks);
bool srpt_parameter_blocks(const u8 *cdb, const u8 *list, u32 len,
			   struct srpt_blocks *blocks);
bool srpt_cdb_may_write(const u8 *cdb);

/**
 * srpt_cdb_needs_no_backend() - Find out whether LIO answers a CDB by itself
 * @cdb: the CDB
 *
 * Context: Any.
 * Return: true for the commands by which an initiator probes a path, none of
 * which changes any data or sleeps in a backend.
 */
static inline bool srpt_cdb_needs_no_backend(const u8 *cdb)
{
	switch (cdb[0]) {
	case TEST_UNIT_READY:
	case REQUEST_SENSE:
	case INQUIRY:
	case MODE_SENSE:
	case MODE_SENSE_10:
	case READ_CAPACITY:
	case SERVICE_ACTION_IN_16:
	case REPORT_LUNS:
	case MAINTENANCE_IN:
		return true;
	default:
		return false;
	}
}

#endif
