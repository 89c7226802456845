// SPDX-License-Identifier: GPL-2.0
/*
 * RAM disks with a volatile write cache, whose power a test can cut.
 *
 * A write stays in the cache for ever, unless it has FUA or a flush follows.
 * Each disk /dev/volatileN has a directory in /sys/kernel/debug/volatile_disk:
 *
 *   medium   What a power cut would leave now.
 *   power    After 0 is written, nothing more reaches the medium. The disk
 *            still answers from its cache, so that what is built on it can be
 *            taken down. Writing 1 empties the cache. That fails while the disk
 *            is open, since whoever has it open has a cache too.
 *
 * These are blk-mq disks because the block layer emulates FUA for no others.
 */

#include <linux/blk-mq.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#define MAX_DISKS 16
#define MAX_SECTORS 2048

static bool fua[MAX_DISKS];
static unsigned int nr_disks;
module_param_array(fua, bool, &nr_disks, 0444);
MODULE_PARM_DESC(fua, "For each disk, whether it has FUA");

static ushort size_mb = 16;
module_param(size_mb, ushort, 0444);
MODULE_PARM_DESC(size_mb, "The size of each disk");

static ushort flush_ms;
module_param(flush_ms, ushort, 0644);
MODULE_PARM_DESC(flush_ms, "How long a flush or a write with FUA takes");

struct volatile_disk {
	struct gendisk *gendisk;
	struct debugfs_blob_wrapper medium;
	struct mutex lock; /* for the medium's contents, and what follows */
	void *cache; /* the whole disk, as a read sees it */
	unsigned long *dirty; /* the sectors that the medium has yet to get */
	bool off;
};

static struct volatile_disk disks[MAX_DISKS];
static struct blk_mq_tag_set tag_set;
static struct workqueue_struct *workqueue;
static struct dentry *root;

static unsigned long capacity(void)
{
	return (unsigned long)size_mb << (20 - SECTOR_SHIFT);
}

/* Make the cache and the medium agree on the sectors from @sector to @end. */
static void clean(struct volatile_disk *disk, void *to, const void *from,
		  unsigned long sector, unsigned long end)
{
	for_each_set_bit_from(sector, disk->dirty, end) {
		memcpy(to + sector * SECTOR_SIZE, from + sector * SECTOR_SIZE,
		       SECTOR_SIZE);
		__clear_bit(sector, disk->dirty);
	}
}

static void write_back(struct volatile_disk *disk, unsigned long sector,
		       unsigned long end)
{
	if (!disk->off)
		clean(disk, disk->medium.data, disk->cache, sector, end);
}

static void transfer(struct request *rq, void *cache)
{
	struct req_iterator iter;
	struct bio_vec bvec;

	rq_for_each_segment(bvec, rq, iter) {
		if (req_op(rq) == REQ_OP_READ)
			memcpy_to_bvec(&bvec, cache);
		else
			memcpy_from_bvec(cache, &bvec);
		cache += bvec.bv_len;
	}
}

static blk_status_t execute(struct volatile_disk *disk, struct request *rq)
{
	unsigned long sector = blk_rq_pos(rq), count = blk_rq_sectors(rq);

	switch (req_op(rq)) {
	case REQ_OP_FLUSH:
		write_back(disk, 0, capacity());
		return BLK_STS_OK;
	case REQ_OP_DISCARD:
		/* A discard is a hint, and many disks keep the old data. */
		return BLK_STS_OK;
	case REQ_OP_READ:
		transfer(rq, disk->cache + sector * SECTOR_SIZE);
		return BLK_STS_OK;
	case REQ_OP_WRITE:
		transfer(rq, disk->cache + sector * SECTOR_SIZE);
		break;
	case REQ_OP_WRITE_ZEROES:
		memset(disk->cache + sector * SECTOR_SIZE, 0, blk_rq_bytes(rq));
		break;
	default:
		return BLK_STS_NOTSUPP;
	}
	bitmap_set(disk->dirty, sector, count);
	if (rq->cmd_flags & REQ_FUA)
		write_back(disk, sector, sector + count);
	return BLK_STS_OK;
}

static void request_work(struct work_struct *work)
{
	struct request *rq = blk_mq_rq_from_pdu(to_delayed_work(work));
	struct volatile_disk *disk = rq->q->queuedata;
	blk_status_t status;

	mutex_lock(&disk->lock);
	status = execute(disk, rq);
	mutex_unlock(&disk->lock);
	blk_mq_end_request(rq, status);
}

static blk_status_t queue_rq(struct blk_mq_hw_ctx *hctx,
			     const struct blk_mq_queue_data *data)
{
	struct request *rq = data->rq;
	struct delayed_work *work = blk_mq_rq_to_pdu(rq);
	bool slow = req_op(rq) == REQ_OP_FLUSH || rq->cmd_flags & REQ_FUA;

	blk_mq_start_request(rq);
	INIT_DELAYED_WORK(work, request_work);
	queue_delayed_work(workqueue, work,
			   slow ? msecs_to_jiffies(READ_ONCE(flush_ms)) : 0);
	return BLK_STS_OK;
}

static int set_power(void *data, u64 on)
{
	struct volatile_disk *disk = data;

	if (on && disk_openers(disk->gendisk))
		return -EBUSY;
	mutex_lock(&disk->lock);
	if (on && disk->off)
		clean(disk, disk->cache, disk->medium.data, 0, capacity());
	disk->off = !on;
	mutex_unlock(&disk->lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(power_fops, NULL, set_power, "%llu\n");

static struct gendisk *alloc_gendisk(struct volatile_disk *disk, bool has_fua)
{
#ifdef BLK_FEAT_WRITE_CACHE
	struct queue_limits limits = {
		.features = BLK_FEAT_WRITE_CACHE | (has_fua ? BLK_FEAT_FUA : 0),
		.max_hw_sectors = MAX_SECTORS,
		.max_hw_discard_sectors = MAX_SECTORS,
		.max_write_zeroes_sectors = MAX_SECTORS,
	};

	return blk_mq_alloc_disk(&tag_set, &limits, disk);
#else
	struct gendisk *gendisk = blk_mq_alloc_disk(&tag_set, disk);

	if (IS_ERR(gendisk))
		return gendisk;
	blk_queue_write_cache(gendisk->queue, true, has_fua);
	blk_queue_max_hw_sectors(gendisk->queue, MAX_SECTORS);
	blk_queue_max_discard_sectors(gendisk->queue, MAX_SECTORS);
	blk_queue_max_write_zeroes_sectors(gendisk->queue, MAX_SECTORS);
	gendisk->queue->limits.discard_granularity = SECTOR_SIZE;
	return gendisk;
#endif
}

static int add_gendisk(struct volatile_disk *disk, unsigned int index)
{
	static const struct block_device_operations fops = {
		.owner = THIS_MODULE,
	};
	struct gendisk *gendisk = alloc_gendisk(disk, fua[index]);
	int ret;

	if (IS_ERR(gendisk))
		return PTR_ERR(gendisk);
	gendisk->fops = &fops;
	gendisk->flags |= GENHD_FL_NO_PART;
	snprintf(gendisk->disk_name, DISK_NAME_LEN, "volatile%u", index);
	set_capacity(gendisk, capacity());
	ret = add_disk(gendisk);
	if (ret)
		put_disk(gendisk);
	else
		disk->gendisk = gendisk;
	return ret;
}

/* After a failure, remove_disk() frees what there is. */
static int create_disk(struct volatile_disk *disk, unsigned int index)
{
	struct dentry *dir;
	int ret;

	mutex_init(&disk->lock);
	disk->medium.size = capacity() * SECTOR_SIZE;
	disk->medium.data = vzalloc(disk->medium.size);
	disk->cache = vzalloc(disk->medium.size);
	disk->dirty = bitmap_zalloc(capacity(), GFP_KERNEL);
	if (!disk->medium.data || !disk->cache || !disk->dirty)
		return -ENOMEM;
	ret = add_gendisk(disk, index);
	if (ret)
		return ret;
	dir = debugfs_create_dir(disk->gendisk->disk_name, root);
	debugfs_create_blob("medium", 0400, dir, &disk->medium);
	debugfs_create_file_unsafe("power", 0200, dir, disk, &power_fops);
	return 0;
}

static void remove_disk(struct volatile_disk *disk)
{
	if (disk->gendisk) {
		del_gendisk(disk->gendisk);
		put_disk(disk->gendisk);
	}
	bitmap_free(disk->dirty);
	vfree(disk->cache);
	vfree(disk->medium.data);
}

static void remove_all(void)
{
	unsigned int i;

	debugfs_remove(root);
	for (i = 0; i < nr_disks; i++)
		remove_disk(&disks[i]);
	destroy_workqueue(workqueue);
	blk_mq_free_tag_set(&tag_set);
}

static int __init volatile_init(void)
{
	static const struct blk_mq_ops ops = { .queue_rq = queue_rq };
	unsigned int i;
	int ret;

	if (!nr_disks || !size_mb)
		return -EINVAL;
	tag_set.ops = &ops;
	tag_set.nr_hw_queues = 1;
	tag_set.queue_depth = 128;
	tag_set.numa_node = NUMA_NO_NODE;
	tag_set.cmd_size = sizeof(struct delayed_work);
	tag_set.flags = BLK_MQ_F_NO_SCHED_BY_DEFAULT;
	ret = blk_mq_alloc_tag_set(&tag_set);
	if (ret)
		return ret;
	workqueue =
		alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!workqueue) {
		blk_mq_free_tag_set(&tag_set);
		return -ENOMEM;
	}
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (i = 0; i < nr_disks && !ret; i++)
		ret = create_disk(&disks[i], i);
	if (ret)
		remove_all();
	return ret;
}

static void __exit volatile_exit(void)
{
	remove_all();
}

module_init(volatile_init);
module_exit(volatile_exit);
MODULE_DESCRIPTION("RAM disks with a volatile write cache, for tests");
MODULE_LICENSE("GPL");
