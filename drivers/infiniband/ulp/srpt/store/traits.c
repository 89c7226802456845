// SPDX-License-Identifier: GPL-2.0
/*
 * Says what kind of disk a store is, and why it has failed.
 *
 * Defect: LIO's backends call every failure a failure to communicate. A host blames
 * its path for that, so under multipath a full pool hangs the whole disk.
 * Listed as backend-errors.
 * Test: scsi/backends.sh, "whose read fails".
 */

#include <linux/blkdev.h>
#include <scsi/scsi_proto.h>

#include "base/compat.h"
#include "store/traits.h"

#define SENSE(...) \
	((struct srpt_failure){ SAM_STAT_CHECK_CONDITION, __VA_ARGS__ })
#define COMMUNICATION_FAILURE SENSE(NOT_READY, 0x08, 0x00)
#define UNRECOVERED_READ_ERROR SENSE(MEDIUM_ERROR, 0x11, 0x00)
#define WRITE_ERROR SENSE(MEDIUM_ERROR, 0x0c, 0x00)
#define INTERNAL_TARGET_FAILURE SENSE(HARDWARE_ERROR, 0x44, 0x00)
#define INVALID_OPERATION_CODE SENSE(ILLEGAL_REQUEST, 0x20, 0x00)
#define HARDWARE_WRITE_PROTECTED SENSE(DATA_PROTECT, 0x27, 0x01)
#define SPACE_ALLOCATION_FAILED SENSE(DATA_PROTECT, 0x27, 0x07)

/* Returns NULL for a file system that has no single device, such as ZFS. */
static struct block_device *device_under(const struct srpt_store *store)
{
	struct inode *inode;

	if (store->bdev)
		return store->bdev;
	inode = store->file->f_mapping->host;
	return S_ISBLK(inode->i_mode) ? I_BDEV(inode) : inode->i_sb->s_bdev;
}

/**
 * srpt_store_is_gone() - Find out whether a store's device has been removed
 * @store: the store
 *
 * Context: Any.
 * Return: true if it is known to have been.
 */
bool srpt_store_is_gone(const struct srpt_store *store)
{
	struct block_device *bdev = device_under(store);

	return bdev && (test_bit(GD_DEAD, &bdev->bd_disk->state) ||
			!disk_live(bdev->bd_disk) || !bdev_nr_sectors(bdev));
}

/**
 * srpt_store_describe() - Find what LIO doesn't know about a store
 * @store: the store
 * @traits: gets the fields that depend on it
 *
 * An image whose device is unknown counts as flash, as every zvol does.
 *
 * Context: Any.
 */
void srpt_store_describe(const struct srpt_store *store,
			 struct srpt_traits *traits)
{
	struct block_device *bdev = device_under(store);

	if (store->file && srpt_is_image(store->file)) {
		traits->unmapped_is_zero = true;
		traits->solid_state = !bdev || !srpt_bdev_rotates(bdev);
		traits->physical_block =
			file_inode(store->file)->i_sb->s_blocksize;
	}
}

/**
 * srpt_store_explain() - Choose the answer to a command that a store has failed
 * @store: the store
 * @error: its error
 * @reading: the step that failed was a read
 *
 * The page cache and ZFS turn a bad sector into a plain EIO. An error that isn't known
 * may pass, so the host is left to wait or to try another path.
 *
 * Context: Any.
 * Return: the status and the sense.
 */
struct srpt_failure srpt_store_explain(const struct srpt_store *store,
				       int error, bool reading)
{
	if (srpt_store_is_gone(store))
		return COMMUNICATION_FAILURE;
	if (error == -EBADE && store->bdev)
		return (struct srpt_failure){ SAM_STAT_RESERVATION_CONFLICT };
	switch (error) {
	case -ENOSPC:
	case -EDQUOT:
	case -EFBIG:
		return SPACE_ALLOCATION_FAILED;
	case -EIO:
	case -ENODATA:
	case -EILSEQ:
	case -EBADMSG:
	case -EUCLEAN:
		return reading ? UNRECOVERED_READ_ERROR : WRITE_ERROR;
	case -EROFS:
	case -EPERM:
		return reading ? INTERNAL_TARGET_FAILURE :
				 HARDWARE_WRITE_PROTECTED;
	case -EREMOTEIO:
	case -EINVAL:
		return INTERNAL_TARGET_FAILURE;
	case -EOPNOTSUPP:
		return INVALID_OPERATION_CODE;
	case -ENOMEM:
		return (struct srpt_failure){ SAM_STAT_BUSY };
	default:
		return COMMUNICATION_FAILURE;
	}
}
