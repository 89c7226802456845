// SPDX-License-Identifier: GPL-2.0
/* The character device of the test initiator, and the channels' lifetime. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rwsem.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "channel.h"

#define SRPI_MAX_DEPTH 1024
#define SRPI_MAX_RECV_SIZE SZ_64K
#define SRPI_MAX_MEMORY SZ_64M

struct srpi_device {
	struct list_head entry;
	struct ib_device *device;
};

/* Guards both lists. Holding it for reading keeps every listed device alive. */
static DECLARE_RWSEM(srpi_lists_sem);
static LIST_HEAD(srpi_devices);
static LIST_HEAD(srpi_channels);

static void srpi_lock(struct srpi_channel *ch)
{
	down_read(&srpi_lists_sem);
	mutex_lock(&ch->mutex);
}

static void srpi_unlock(struct srpi_channel *ch)
{
	mutex_unlock(&ch->mutex);
	up_read(&srpi_lists_sem);
}

static void srpi_teardown(struct srpi_channel *ch)
{
	srpi_cm_destroy(ch);
	if (test_and_clear_bit(SRPI_READY, &ch->flags))
		ib_drain_qp(ch->qp);
	srpi_memory_destroy(ch);
	srpi_queue_destroy(ch);
	ch->device = NULL;
	set_bit(SRPI_CLOSED, &ch->flags);
	wake_up_all(&ch->wait);
}

static int srpi_pick_device(struct srpi_channel *ch)
{
	const char *name = ch->request.device;
	struct srpi_device *dev;
	int ret;

	if (!name[0]) {
		ret = srpi_cm_resolve(ch);
		if (ret)
			return ret;
		name = dev_name(&ch->rdma_id->device->dev);
	}
	list_for_each_entry(dev, &srpi_devices, entry) {
		if (!strcmp(name, dev_name(&dev->device->dev))) {
			ch->device = dev->device;
			return 0;
		}
	}
	return -ENODEV;
}

static int srpi_bring_up(struct srpi_channel *ch)
{
	int ret;

	ret = srpi_pick_device(ch);
	if (ret)
		return ret;
	ret = srpi_queue_create(ch);
	if (ret)
		return ret;
	ret = srpi_cm_connect(ch);
	if (ret || ch->reply.cm_reject)
		return ret;
	ret = srpi_cm_ready_qp(ch);
	if (ret)
		return ret;
	set_bit(SRPI_READY, &ch->flags);
	return srpi_memory_register(ch);
}

static bool srpi_request_valid(const struct srpi_request *req)
{
	return memchr(req->device, 0, sizeof(req->device)) &&
	       req->data_len <= sizeof(req->data) && req->depth &&
	       req->depth <= SRPI_MAX_DEPTH && req->recv_size &&
	       req->recv_size <= SRPI_MAX_RECV_SIZE && req->memory_size &&
	       req->memory_size <= SRPI_MAX_MEMORY &&
	       PAGE_ALIGNED(req->memory_size);
}

static int srpi_connect(struct srpi_channel *ch, struct srpi_connect __user *u)
{
	int ret;

	if (test_and_set_bit(SRPI_USED, &ch->flags))
		return -EISCONN;
	if (copy_from_user(&ch->request, &u->request, sizeof(ch->request)))
		return -EFAULT;
	if (!srpi_request_valid(&ch->request))
		return -EINVAL;

	ret = srpi_bring_up(ch);
	if (ret || ch->reply.cm_reject)
		srpi_teardown(ch);
	if (!ret && copy_to_user(&u->reply, &ch->reply, sizeof(ch->reply)))
		return -EFAULT;
	return ret;
}

static bool srpi_can_transfer(struct srpi_channel *ch, unsigned int cmd)
{
	if (test_bit(SRPI_CLOSED, &ch->flags))
		return true;
	if (cmd == SRPI_SEND)
		return atomic_read(&ch->send_room) > 0;
	return srpi_queue_has_iu(ch);
}

static long srpi_transfer(struct srpi_channel *ch, unsigned int cmd,
			  const void __user *arg)
{
	struct srpi_iu iu;
	long ret;

	if (copy_from_user(&iu, arg, sizeof(iu)))
		return -EFAULT;
	ret = wait_event_interruptible_timeout(ch->wait,
					       srpi_can_transfer(ch, cmd),
					       msecs_to_jiffies(iu.timeout_ms));
	if (ret <= 0)
		return ret ?: -ETIMEDOUT;

	srpi_lock(ch);
	if (!test_bit(SRPI_READY, &ch->flags))
		ret = -ENOTCONN;
	else if (cmd == SRPI_SEND)
		ret = srpi_queue_send(ch, &iu);
	else
		ret = srpi_queue_recv(ch, &iu);
	srpi_unlock(ch);
	return ret;
}

static int srpi_control(struct srpi_channel *ch, unsigned int cmd,
			unsigned long arg)
{
	if (cmd == SRPI_CONNECT)
		return srpi_connect(ch, (void __user *)arg);
	if (!test_bit(SRPI_READY, &ch->flags))
		return -ENOTCONN;

	switch (cmd) {
	case SRPI_ESTABLISH:
		return srpi_cm_establish(ch);
	case SRPI_POST_RECV:
		return srpi_queue_post_recv(ch, arg);
	case SRPI_VANISH:
		set_bit(SRPI_VANISHED, &ch->flags);
		return srpi_queue_fail(ch);
	default:
		return -ENOTTY;
	}
}

static long srpi_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct srpi_channel *ch = file->private_data;
	int ret;

	if (cmd == SRPI_SEND || cmd == SRPI_RECV)
		return srpi_transfer(ch, cmd, (void __user *)arg);

	srpi_lock(ch);
	ret = srpi_control(ch, cmd, arg);
	srpi_unlock(ch);
	return ret;
}

static ssize_t srpi_rw_iter(struct kiocb *iocb, struct iov_iter *iter)
{
	struct srpi_channel *ch = iocb->ki_filp->private_data;
	ssize_t ret = -ENOTCONN;

	srpi_lock(ch);
	if (test_bit(SRPI_READY, &ch->flags))
		ret = srpi_memory_copy(ch, iocb->ki_pos, iter);
	srpi_unlock(ch);
	if (ret > 0)
		iocb->ki_pos += ret;
	return ret;
}

static int srpi_open(struct inode *inode, struct file *file)
{
	struct srpi_channel *ch = kzalloc(sizeof(*ch), GFP_KERNEL);

	if (!ch)
		return -ENOMEM;
	mutex_init(&ch->mutex);
	init_waitqueue_head(&ch->wait);
	file->private_data = ch;

	down_write(&srpi_lists_sem);
	list_add(&ch->entry, &srpi_channels);
	up_write(&srpi_lists_sem);
	return 0;
}

static int srpi_release(struct inode *inode, struct file *file)
{
	struct srpi_channel *ch = file->private_data;

	down_write(&srpi_lists_sem);
	list_del(&ch->entry);
	downgrade_write(&srpi_lists_sem);
	srpi_teardown(ch);
	up_read(&srpi_lists_sem);
	kfree(ch);
	return 0;
}

static const struct file_operations srpi_fops = {
	.owner = THIS_MODULE,
	.open = srpi_open,
	.release = srpi_release,
	.read_iter = srpi_rw_iter,
	.write_iter = srpi_rw_iter,
	.unlocked_ioctl = srpi_ioctl,
};

static struct miscdevice srpi_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &srpi_fops,
	.mode = 0600,
};

static struct ib_client srpi_client;

static int srpi_add_device(struct ib_device *device)
{
	struct srpi_device *dev = kzalloc(sizeof(*dev), GFP_KERNEL);

	if (!dev)
		return -ENOMEM;
	dev->device = device;
	ib_set_client_data(device, &srpi_client, dev);

	down_write(&srpi_lists_sem);
	list_add(&dev->entry, &srpi_devices);
	up_write(&srpi_lists_sem);
	return 0;
}

static void srpi_remove_device(struct ib_device *device, void *client_data)
{
	struct srpi_device *dev = client_data;
	struct srpi_channel *ch;

	down_write(&srpi_lists_sem);
	list_del(&dev->entry);
	list_for_each_entry(ch, &srpi_channels, entry) {
		if (ch->device == device)
			srpi_teardown(ch);
	}
	up_write(&srpi_lists_sem);
	kfree(dev);
}

static struct ib_client srpi_client = {
	.name = KBUILD_MODNAME,
	.add = srpi_add_device,
	.remove = srpi_remove_device,
};

static int __init srpi_init(void)
{
	int ret;

	ret = ib_register_client(&srpi_client);
	if (ret)
		return ret;
	ret = misc_register(&srpi_misc);
	if (ret)
		ib_unregister_client(&srpi_client);
	return ret;
}
module_init(srpi_init);

static void __exit srpi_exit(void)
{
	misc_deregister(&srpi_misc);
	ib_unregister_client(&srpi_client);
}
module_exit(srpi_exit);

MODULE_DESCRIPTION("Scriptable SRP initiator for testing targets");
MODULE_LICENSE("GPL");
