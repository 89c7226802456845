// SPDX-License-Identifier: GPL-2.0
/*
 * Every touch of the private state of LIO, the kernel's SCSI target core.
 *
 * LIO's headers show all of its structures, but a stable update may change what
 * a member means, and still compile. scripts/check-layers lists the few members
 * that a driver can rely on, and proves that only this file names any other. So
 * this is the file to read against a new kernel.
 */

#include <linux/blkdev.h>
#include <linux/configfs.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_fabric.h>

#include "base/params.h"
#include "lio/private.h"
#include "lio/quirks_session.h"
#include "probes.h"

/* Commands */

/* Replaces the operation that LIO has chosen for a CDB, and returns that one. */
srpt_execute_fn *srpt_lio_swap_execute(struct se_cmd *se_cmd,
				       srpt_execute_fn *execute)
{
	swap(se_cmd->execute_cmd, execute);
	return execute;
}

srpt_complete_fn *srpt_lio_swap_complete(struct se_cmd *se_cmd,
					 srpt_complete_fn *complete)
{
	swap(se_cmd->transport_complete_callback, complete);
	return complete;
}

/* LIO's own COMPARE AND WRITE holds this from its read to the end of its write. */
struct semaphore *srpt_lio_compare_lock(struct se_device *dev)
{
	return &dev->caw_sem;
}

/* Makes LIO's aborts pass a command by. Returns false if one has come already. */
bool srpt_lio_exempt_from_aborts(struct se_cmd *se_cmd)
{
	bool in_time;

	spin_lock_irq(&se_cmd->t_state_lock);
	in_time = !(se_cmd->transport_state & CMD_T_ABORTED);
	if (in_time)
		se_cmd->transport_state |= CMD_T_FABRIC_STOP;
	spin_unlock_irq(&se_cmd->t_state_lock);
	return in_time;
}

bool srpt_lio_is_aborted(const struct se_cmd *se_cmd)
{
	/* The answer is only a hint, so this takes no lock. */
	return data_race(se_cmd->transport_state) & CMD_T_ABORTED;
}

/* Keeps a command that LIO completes from its release, until target_put_sess_cmd(). */
void srpt_lio_hold(struct se_cmd *se_cmd)
{
	kref_get(&se_cmd->cmd_kref);
}

void srpt_lio_attach_data(struct se_cmd *se_cmd, struct scatterlist *sg,
			  unsigned int entries)
{
	se_cmd->t_data_sg = sg;
	se_cmd->t_data_nents = entries;
	se_cmd->se_cmd_flags |= SCF_PASSTHROUGH_SG_TO_MEM_NOALLOC;
}

struct scatterlist *srpt_lio_data(const struct se_cmd *se_cmd,
				  unsigned int *entries)
{
	*entries = se_cmd->t_data_nents;
	return se_cmd->t_data_sg;
}

/* LIO has made it for a write, and checks it after a read. */
struct scatterlist *srpt_lio_protection(const struct se_cmd *se_cmd)
{
	return se_cmd->t_prot_sg;
}

/* Returns how many bytes were copied, which end with the command's data length. */
u32 srpt_lio_copy_data(const struct se_cmd *se_cmd, u32 offset, void *bytes,
		       u32 len, bool from_command)
{
	if (offset >= se_cmd->data_length)
		return 0;
	return sg_copy_buffer(se_cmd->t_data_sg, se_cmd->t_data_nents, bytes,
			      min(len, se_cmd->data_length - offset), offset,
			      from_command);
}

/* Backstores. The caller has a reference to one's LUN, which keeps it open. */

#define FILEIO_NAME_LEN 256
#define FILEIO_ASYNC 0x08

/*
 * Defect: only the backends' private headers say which block device or file a
 * backstore has open, and its path may have come to mean another. So the first
 * members of struct iblock_dev and struct fd_dev are repeated here. That would
 * still compile if they moved, so what is found there is checked.
 * Listed as backend-private.
 * Test: power/flushes.sh, every case.
 */
struct block_backstore {
	struct se_device dev;
	unsigned char path[SE_UDEV_PATH_LEN];
	u32 flags;
	struct bio_set bios;
	struct block_device *bdev;
};

struct file_backstore {
	struct se_device dev;
	u32 flags;
	unsigned char path[FILEIO_NAME_LEN];
	u32 numbers[4];
	unsigned long long size;
	struct file *file;
	struct file *protection_file;
	void *host;
};

/* Unlike strcmp(), this compiles to a comparison of words. */
#define backend_is(dev, literal) \
	(!memcmp((dev)->transport->name, literal, sizeof(literal)))

bool srpt_is_block(const struct se_device *dev)
{
	return backend_is(dev, "iblock");
}

bool srpt_is_file(const struct se_device *dev)
{
	return backend_is(dev, "fileio");
}

/* Only a block device has the queue that its own disk has. */
static bool is_bdev(struct block_device *bdev)
{
	struct request_queue *own, *disks;
	struct gendisk *disk;

	return !get_kernel_nofault(own, &bdev->bd_queue) &&
	       !get_kernel_nofault(disk, &bdev->bd_disk) &&
	       !get_kernel_nofault(disks, &disk->queue) && own && own == disks;
}

/* Sets the fields of @backing that say what a block or fileio backstore has open. */
void srpt_lio_find_storage(struct se_device *dev, struct srpt_backing *backing)
{
	struct block_backstore *block = container_of(dev, typeof(*block), dev);
	struct file_backstore *image = container_of(dev, typeof(*image), dev);

	if (srpt_is_block(dev) && is_bdev(block->bdev)) {
		backing->bdev = block->bdev;
	} else if (srpt_is_file(dev) && image->host == dev->se_hba->hba_ptr &&
		   image->file->f_op->write_iter) {
		backing->file = image->file;
		backing->direct = image->flags & FILEIO_ASYNC;
	} else if (srpt_is_block(dev) || srpt_is_file(dev)) {
		backing->opaque = true;
		pr_err("can't find the storage of backstore %s in this kernel, and so refuses to write to it; upgrade srpt-ng\n",
		       config_item_name(&dev->dev_group.cg_item));
	}
}

/* Takes a backstore that has a store. Returns the file of its T10 protection, or NULL. */
struct file *srpt_protection_file_of(struct se_device *dev)
{
	if (!srpt_is_file(dev))
		return NULL;
	return container_of(dev, struct file_backstore, dev)->protection_file;
}

u64 srpt_lio_blocks(struct se_device *dev)
{
	return (u64)dev->transport->get_blocks(dev) + 1;
}

const char *srpt_lio_hba_name(const struct se_device *dev)
{
	return config_item_name(&dev->se_hba->hba_group.cg_item);
}

static struct configfs_attribute *
find_attribute(struct configfs_attribute *const *each, const char *name)
{
	while (*each && strcmp((*each)->ca_name, name))
		each++;
	return *each;
}

/* Only configfs reveals LIO's directory. Returns the length of its line, or an error. */
int srpt_lio_read_dbroot(struct se_device *dev, char *page)
{
	struct config_item *root = &dev->dev_group.cg_subsys->su_group.cg_item;
	struct configfs_attribute *attr =
		find_attribute(root->ci_type->ct_attrs, "dbroot");

	return attr ? attr->show(root, page) : -ENOENT;
}

/**
 * srpt_quirk_stop_timeouts() - Set cmd_time_out to 0, if a new LUN is tcmu's
 * @lun: the LUN
 *
 * Defect: after cmd_time_out, tcmu fails a command that its daemon still has, and
 * tells nobody when that is done. It could then land after its retry, a reset or a
 * fence. A time of 0 makes a slow daemon the same as a slow disk.
 * Listed as tcmu-timeout.
 * Test: scsi/backends.sh, "tcmu".
 *
 * tcmu refuses the change for an exported device, and LIO tells us of a LUN only
 * when it counts as an export. So the count is hidden, under its lock. The change
 * itself is only a store, and commands that have a deadline lose it.
 *
 * Context: The fabric_post_link operation.
 */
void srpt_quirk_stop_timeouts(struct se_lun *lun)
{
	struct se_device *dev = srpt_device_at(lun);
	struct config_item *item = &dev->dev_attrib.da_group.cg_item;
	struct configfs_attribute *timeout;
	u32 exports = 0;
	ssize_t ret;

	if (!backend_is(dev, "user"))
		return;
	timeout = find_attribute(dev->transport->tb_dev_attrib_attrs,
				 "cmd_time_out");
	spin_lock(&dev->se_port_lock);
	swap(exports, dev->export_count);
	ret = timeout ? timeout->store(item, "0", 1) : -ENOENT;
	swap(exports, dev->export_count);
	spin_unlock(&dev->se_port_lock);
	if (ret < 0)
		pr_err("can't set cmd_time_out of backstore %s to 0, so a write that times out there may land late\n",
		       config_item_name(&dev->dev_group.cg_item));
}

/* LUNs */

/**
 * srpt_device_at() - Find a LUN's device
 * @lun: the LUN
 *
 * Context: Any. The caller keeps the LUN linked, or has found it under RCU.
 * Return: the device.
 */
struct se_device *srpt_device_at(const struct se_lun *lun)
{
	return rcu_dereference_raw(lun->lun_se_dev);
}

/* Returns whether @lun is the ramdisk that LIO puts where LUN 0 is not mapped. */
bool srpt_lio_lun_is_absent(const struct se_lun *lun)
{
	return lun == lun->lun_tpg->tpg_virt_lun0;
}

/* Returns whether the LUN's deletion has begun. */
bool srpt_lio_lun_is_going(const struct se_lun *lun)
{
	return READ_ONCE(lun->lun_shutdown);
}

/* LIO does the same just after the fabric_pre_unlink operation. */
void srpt_lio_shut_lun(struct se_lun *lun)
{
	WRITE_ONCE(lun->lun_shutdown, true);
}

/* A reference holds up a LUN's deletion. @lun may have lost its device already. */
bool srpt_lio_try_get_lun(struct se_lun *lun)
{
	return rcu_access_pointer(lun->lun_se_dev) &&
	       percpu_ref_tryget_live(&lun->lun_ref);
}

/* The caller has a reference already. */
void srpt_lio_get_lun(struct se_lun *lun)
{
	percpu_ref_get(&lun->lun_ref);
}

/**
 * srpt_lio_put_lun() - Give up a reference to a LUN
 * @lun: the LUN, or NULL
 *
 * Context: Any.
 */
void srpt_lio_put_lun(struct se_lun *lun)
{
	if (lun)
		percpu_ref_put(&lun->lun_ref);
}

/**
 * srpt_lio_next_lun() - Step through a TPG's LUNs
 * @se_tpg: the TPG
 * @previous: the last result, whose reference this gives up, or NULL to begin
 *
 * Context: Process context. It takes the TPG's tpg_lun_mutex.
 * Return: the next LUN, with a reference that keeps it listed, or NULL.
 */
struct se_lun *srpt_lio_next_lun(struct se_portal_group *se_tpg,
				 struct se_lun *previous)
{
	struct se_lun *lun;

	mutex_lock(&se_tpg->tpg_lun_mutex);
	lun = hlist_entry_safe(previous ? previous->link.next :
					  se_tpg->tpg_lun_hlist.first,
			       struct se_lun, link);
	hlist_for_each_entry_from(lun, link)
		if (srpt_lio_try_get_lun(lun))
			break;
	mutex_unlock(&se_tpg->tpg_lun_mutex);
	srpt_lio_put_lun(previous);
	return lun;
}

static bool is_ours(const struct se_portal_group *se_tpg)
{
	return se_tpg->se_tpg_tfo->module == THIS_MODULE;
}

/* Steps likewise through this fabric's LUNs of one device, but for those that are going. */
struct se_lun *srpt_lio_next_port(struct se_device *dev,
				  struct se_lun *previous)
{
	struct se_lun *lun, *found = NULL;

	spin_lock(&dev->se_port_lock);
	lun = list_prepare_entry(previous, &dev->dev_sep_list, lun_dev_link);
	list_for_each_entry_continue(lun, &dev->dev_sep_list, lun_dev_link) {
		if (is_ours(lun->lun_tpg) && !srpt_lio_lun_is_going(lun) &&
		    srpt_lio_try_get_lun(lun)) {
			found = lun;
			break;
		}
	}
	spin_unlock(&dev->se_port_lock);
	srpt_lio_put_lun(previous);
	return found;
}

/* Returns whether another fabric exports @dev. LIO counts our LUNs for longer than we do. */
bool srpt_lio_is_shared(struct se_device *dev, const struct srpt_disk *disk)
{
	bool shared = false;
	struct se_lun *lun;

	if (likely(READ_ONCE(dev->export_count) == atomic_read(&disk->nr_luns)))
		return false;
	spin_lock(&dev->se_port_lock);
	list_for_each_entry(lun, &dev->dev_sep_list, lun_dev_link)
		shared |= !is_ours(lun->lun_tpg);
	spin_unlock(&dev->se_port_lock);
	return shared;
}

static u16 relative_port(const struct se_lun *lun)
{
#ifdef HAVE_TPG_RTPI
	return lun->lun_tpg->tpg_rtpi;
#else
	return lun->lun_rtpi;
#endif
}

/* Returns -1 in a disabled TPG, whose number another may have taken. */
int srpt_lio_relative_port(const struct se_lun *lun)
{
	return lun->lun_tpg->enabled ? relative_port(lun) : -1;
}

/* ACLs and sessions */

#define PARAMETERS_CHANGED 0x2a

#define srpt_for_each_entry(entry, acl) \
	hlist_for_each_entry_rcu(entry, &(acl)->lun_entry_hlist, link)

/**
 * srpt_lio_acls_mutex() - Find the lock of a TPG's list of ACLs
 * @se_tpg: the TPG
 *
 * Context: Any.
 * Return: its acl_node_mutex.
 */
struct mutex *srpt_lio_acls_mutex(struct se_portal_group *se_tpg)
{
	return &se_tpg->acl_node_mutex;
}

/* Steps through all of a TPG's ACLs, from and to NULL. */
struct se_node_acl *srpt_lio_next_acl(struct se_portal_group *se_tpg,
				      struct se_node_acl *acl)
{
	struct list_head *acls = &se_tpg->acl_node_list;
	struct list_head *next = acl ? acl->acl_list.next : acls->next;

	lockdep_assert_held(&se_tpg->acl_node_mutex);
	return next == acls ? NULL : list_entry(next, typeof(*acl), acl_list);
}

/* The caller holds the TPG's acl_node_mutex, and later calls target_put_nacl(). */
void srpt_lio_get_acl(struct se_node_acl *acl)
{
	kref_get(&acl->acl_kref);
}

bool srpt_lio_acl_is_listed(struct se_node_acl *acl)
{
	bool listed;

	mutex_lock(&acl->se_tpg->acl_node_mutex);
	listed = !list_empty(&acl->acl_list);
	mutex_unlock(&acl->se_tpg->acl_node_mutex);
	return listed;
}

/* A session lasts until its last write has left the backend. */
bool srpt_lio_acl_has_session(struct se_node_acl *acl)
{
	bool found;

	spin_lock_irq(&acl->nacl_sess_lock);
	found = !list_empty(&acl->acl_sess_list);
	spin_unlock_irq(&acl->nacl_sess_lock);
	return found;
}

bool srpt_lio_session_is_listed(const struct se_session *session)
{
	return !list_empty(&session->sess_acl_list);
}

/* The entry's LUN keeps its device until an RCU grace period after the entry. */
static struct se_device *device_of(const struct se_dev_entry *entry)
{
	return rcu_dereference(entry->se_lun->lun_se_dev);
}

/* Steps through an ACL's mapped LUNs under RCU, from a @mapping of zeros. */
bool srpt_lio_next_mapping(const struct se_node_acl *acl,
			   struct srpt_mapping *mapping)
{
	struct se_dev_entry *entry = mapping->position;

	entry = hlist_entry_safe(
		entry ? rcu_dereference(hlist_next_rcu(&entry->link)) :
			rcu_dereference(hlist_first_rcu(&acl->lun_entry_hlist)),
		struct se_dev_entry, link);
	if (entry)
		*mapping = (struct srpt_mapping){
			.number = entry->mapped_lun,
			.lun = entry->se_lun,
			.dev = device_of(entry),
			.read_only = READ_ONCE(entry->lun_access_ro),
			.position = entry,
		};
	return entry;
}

static struct se_dev_entry *find_entry(const struct se_node_acl *acl, u64 lun)
{
	struct se_dev_entry *entry;

	srpt_for_each_entry(entry, acl)
		if (entry->mapped_lun == lun)
			return entry;
	return NULL;
}

/**
 * srpt_mapped_device() - Look up what a LUN is now mapped to
 * @session: the session
 * @lun: the LUN
 *
 * Context: Under RCU.
 * Return: the device, or NULL.
 */
struct se_device *srpt_mapped_device(struct se_session *session, u64 lun)
{
	struct se_dev_entry *entry = find_entry(session->se_node_acl, lun);

	return entry ? device_of(entry) : NULL;
}

/* Sets the write protection of a dynamic ACL, as LIO does when it makes one. */
void srpt_lio_protect_disks(struct se_node_acl *acl, bool protect)
{
	struct se_dev_entry *entry;
	struct se_device *dev;

	rcu_read_lock();
	srpt_for_each_entry(entry, acl) {
		dev = device_of(entry);
		entry->lun_access_ro = protect &&
				       dev->transport->get_device_type(dev) ==
					       TYPE_DISK;
	}
	rcu_read_unlock();
}

static bool is_nexus_loss(const struct se_ua *ua)
{
	return ua->ua_asc == 0x29 && ua->ua_ascq == 0x07;
}

/* LIO reports the first unit attention of a LUN, and drops all the others. */
static void put_nexus_loss_first(struct se_dev_entry *entry)
{
	struct se_ua *ua;

	spin_lock(&entry->ua_lock);
	list_for_each_entry(ua, &entry->ua_list, ua_nacl_list) {
		if (is_nexus_loss(ua)) {
			list_move(&ua->ua_nacl_list, &entry->ua_list);
			break;
		}
	}
	spin_unlock(&entry->ua_lock);
}

/**
 * srpt_quirk_lose_nexus() - End a session's RESERVE(6), and tell its host
 * @session: a session that starts no more commands
 *
 * Defect: LIO ends such a reservation only as it frees the session, which a
 * stalled command delays, and then with no unit attention.
 * Listed as reserve6-late.
 * Test: reservations/persistent.sh, "a lost RESERVE(6)".
 *
 * Context: Process context. It doesn't sleep.
 */
void srpt_quirk_lose_nexus(struct se_session *session)
{
	struct se_node_acl *acl = session->se_node_acl;
	struct se_dev_entry *entry;
	struct se_device *dev;

	rcu_read_lock();
	srpt_for_each_entry(entry, acl) {
		dev = device_of(entry);
		spin_lock(&dev->dev_reservation_lock);
		if (dev->reservation_holder == session) {
			core_allocate_nexus_loss_ua(acl);
			put_nexus_loss_first(entry);
			dev->reservation_holder = NULL;
			dev->dev_reservation_flags &= ~DRF_SPC2_RESERVATIONS;
		}
		spin_unlock(&dev->dev_reservation_lock);
	}
	rcu_read_unlock();
}

/* Returns whether the host is yet to hear that it has lost a reservation. */
static bool has_news(struct se_node_acl *acl)
{
	struct se_dev_entry *entry;
	bool found = false;
	struct se_ua *ua;

	rcu_read_lock();
	srpt_for_each_entry(entry, acl) {
		spin_lock(&entry->ua_lock);
		list_for_each_entry(ua, &entry->ua_list, ua_nacl_list)
			found |= is_nexus_loss(ua) ||
				 ua->ua_asc == PARAMETERS_CHANGED;
		spin_unlock(&entry->ua_lock);
	}
	rcu_read_unlock();
	return found;
}

static bool is_registered(struct se_node_acl *acl)
{
	struct se_dev_entry *entry;
	bool found = false;

	rcu_read_lock();
	srpt_for_each_entry(entry, acl)
		found = found ||
			srpt_pr_state_of(device_of(entry), acl).registered;
	rcu_read_unlock();
	return found;
}

/* Each session has a reference, and so has a login or a request that has found it. */
static bool is_idle(struct se_node_acl *acl)
{
	return acl->dynamic_node_acl && kref_read(&acl->acl_kref) == 1 &&
	       !is_registered(acl);
}

/* Each port ID that a peer makes up could leave an ACL, so they are limited. */
int srpt_dynamic_acls_left(struct se_portal_group *se_tpg)
{
	int left = 2 * READ_ONCE(srpt_params.max_channels);
	struct se_node_acl *acl = NULL;

	while ((acl = srpt_lio_next_acl(se_tpg, acl)))
		left -= acl->dynamic_node_acl;
	return left;
}

/*
 * The deletion of a LUN misses an ACL that is no longer listed, and would take
 * the device from under its entry. These references hold that deletion up.
 */
static bool hold_luns(struct se_portal_group *se_tpg, struct xarray *luns)
{
	struct se_lun *lun = NULL;
	unsigned long count = 0;

	while ((lun = srpt_lio_next_lun(se_tpg, lun))) {
		if (xa_insert(luns, count++, lun, GFP_KERNEL))
			break;
		srpt_lio_get_lun(lun);
	}
	srpt_lio_put_lun(lun);
	return !lun;
}

/**
 * srpt_quirk_prune_acls() - Free the dynamic ACLs that nobody needs
 * @se_tpg: a TPG that isn't meant to cache them
 *
 * Defect: LIO frees a dynamic ACL with its last session, and with it the host's
 * registrations, its reservation and its unit attentions. So LIO is told to
 * cache them all, and those that hold nothing are freed here.
 * Listed as dynamic-acl-keys.
 * Test: reservations/persistent.sh, "in demo mode".
 *
 * At the limit on dynamic ACLs, unit attentions go too, the oldest ACL's first.
 *
 * Context: Process context. It may sleep.
 */
void srpt_quirk_prune_acls(struct se_portal_group *se_tpg)
{
	struct se_node_acl *acl, *next;
	LIST_HEAD(unneeded);
	unsigned long index;
	struct xarray luns;
	struct se_lun *lun;
	int left;

	xa_init(&luns);
	mutex_lock(&se_tpg->acl_node_mutex);
	list_for_each_entry_safe(acl, next, &se_tpg->acl_node_list, acl_list)
		if (is_idle(acl) && !has_news(acl))
			list_move(&acl->acl_list, &unneeded);
	left = srpt_dynamic_acls_left(se_tpg);
	list_for_each_entry_safe(acl, next, &se_tpg->acl_node_list, acl_list)
		if (is_idle(acl) && left++ < 1)
			list_move(&acl->acl_list, &unneeded);
	if (!list_empty(&unneeded) && !hold_luns(se_tpg, &luns))
		list_splice_init(&unneeded, &se_tpg->acl_node_list);
	mutex_unlock(&se_tpg->acl_node_mutex);

	list_for_each_entry_safe(acl, next, &unneeded, acl_list) {
		acl->dynamic_stop = true;
		target_put_nacl(acl);
	}
	xa_for_each(&luns, index, lun)
		srpt_lio_put_lun(lun);
	xa_destroy(&luns);
}

static DEFINE_SPINLOCK(port_id_lock);

/* Returns the port ID for which an ACL of ours stands in reservations. */
struct srpt_port_id srpt_acl_port_id(struct se_node_acl *acl)
{
	struct srpt_port_id id;

	spin_lock(&port_id_lock);
	id = srpt_to_acl(acl)->port_id;
	spin_unlock(&port_id_lock);
	return id;
}

void srpt_acl_set_port_id(struct se_node_acl *acl, const u8 *port_id)
{
	struct srpt_port_id *id = &srpt_to_acl(acl)->port_id;

	spin_lock(&port_id_lock);
	memcpy(id->raw, port_id, SRPT_ID_LEN);
	id->known = true;
	spin_unlock(&port_id_lock);
}

/* An ACL that has a key goes on standing for the port that registered it. */
void srpt_acl_note_login(struct se_node_acl *acl, const u8 *port_id)
{
	if (!srpt_acl_port_id(acl).known || !is_registered(acl))
		srpt_acl_set_port_id(acl, port_id);
}

/*
 * Reservations. They stay on LIO's lists, so LIO enforces them, and other fabrics
 * share them. We copy them to a plan, and make them match a plan.
 */

#define srpt_for_each_registration(reg, dev) \
	list_for_each_entry(reg, &(dev)->t10_pr.registration_list, pr_reg_list)
#define srpt_for_each_saved(reg, dev)                           \
	list_for_each_entry(reg, &(dev)->t10_pr.aptpl_reg_list, \
			    pr_reg_aptpl_list)

static void lock_device(struct se_device *dev)
	__acquires(&dev->dev_reservation_lock)
		__acquires(&dev->t10_pr.registration_lock) __acquires(RCU)
{
	spin_lock(&dev->dev_reservation_lock);
	spin_lock(&dev->t10_pr.registration_lock);
	rcu_read_lock();
}

static void unlock_device(struct se_device *dev) __releases(RCU)
	__releases(&dev->t10_pr.registration_lock)
		__releases(&dev->dev_reservation_lock)
{
	rcu_read_unlock();
	spin_unlock(&dev->t10_pr.registration_lock);
	spin_unlock(&dev->dev_reservation_lock);
}

static enum srpt_pr_type type_of(const struct se_device *dev)
{
	return dev->dev_pr_res_holder ? dev->dev_pr_res_holder->pr_res_type :
					SRPT_UNRESERVED;
}

static void set_holder(struct se_device *dev, struct t10_pr_registration *reg,
		       enum srpt_pr_type type)
{
	struct t10_pr_registration *former = dev->dev_pr_res_holder;

	if (former) {
		former->pr_res_holder = 0;
		former->pr_res_type = SRPT_UNRESERVED;
	}
	if (reg) {
		reg->pr_res_holder = 1;
		reg->pr_res_type = type;
	}
	dev->dev_pr_res_holder = reg;
}

/* @acl is only compared. */
struct srpt_pr_state srpt_pr_state_of(struct se_device *dev,
				      const struct se_node_acl *acl)
{
	struct t10_pr_registration *reg;
	struct srpt_pr_state state = {};

	lock_device(dev);
	state.type = type_of(dev);
	srpt_for_each_registration(reg, dev) {
		if (reg->pr_reg_nacl != acl)
			continue;
		state.registered = true;
		state.holds |= reg == dev->dev_pr_res_holder;
	}
	unlock_device(dev);
	return state;
}

/* Returns whether a reservation of either kind keeps @acl from reading or writing. */
bool srpt_lio_excludes(struct se_device *dev, const struct se_node_acl *acl,
		       bool writes)
{
	struct srpt_pr_state own = srpt_pr_state_of(dev, acl);
	bool reserved_6;

	spin_lock(&dev->dev_reservation_lock);
	reserved_6 = dev->reservation_holder &&
		     dev->reservation_holder->se_node_acl != acl;
	spin_unlock(&dev->dev_reservation_lock);
	if (reserved_6)
		return true;
	if (!own.type || own.holds ||
	    (own.registered && own.type >= SRPT_WRITE_REGISTRANTS_ONLY))
		return false;
	return writes || own.type == SRPT_EXCLUSIVE_ACCESS ||
	       own.type == SRPT_ACCESS_REGISTRANTS_ONLY ||
	       own.type == SRPT_ACCESS_ALL_REGISTRANTS;
}

/* Returns whether another fabric has registered @key, or with 0 any key. */
bool srpt_lio_has_foreign_key(struct se_device *dev, u64 key)
{
	struct t10_pr_registration *reg;
	bool found = false;

	lock_device(dev);
	srpt_for_each_registration(reg, dev)
		found |= (!key || reg->pr_res_key == key) &&
			 !is_ours(reg->pr_reg_nacl->se_tpg);
	unlock_device(dev);
	return found;
}

static bool is_stand_in(const struct se_node_acl *acl)
{
	return is_ours(acl->se_tpg) && !acl->se_tpg->se_tpg_wwn;
}

/*
 * Makes a record @acl's, with its names, and with its port ID if it has one. With
 * no @lun, the record keeps its numbers for the target's port and LUN.
 */
void srpt_lio_assign(struct srpt_pr_record *record, struct se_node_acl *acl,
		     u64 mapped_lun, const struct se_lun *lun)
{
	struct se_portal_group *se_tpg = acl->se_tpg;
	const struct target_core_fabric_ops *ops = se_tpg->se_tpg_tfo;

	record->acl = acl;
	record->foreign = !is_ours(se_tpg);
	record->absent = is_stand_in(acl);
	record->protocol = se_tpg->proto_id;
	record->tpg_tag = ops->tpg_get_tag(se_tpg);
	record->mapped_lun = mapped_lun;
	strscpy(record->fabric, ops->fabric_name, sizeof(record->fabric));
	strscpy(record->initiator, acl->initiatorname, TRANSPORT_IQN_LEN);
	strscpy(record->target, ops->tpg_get_wwn(se_tpg),
		sizeof(record->target));
	if (!record->foreign && srpt_acl_port_id(acl).known)
		record->port_id = srpt_acl_port_id(acl);
	if (lun) {
		record->target_lun = lun->unpacked_lun;
		record->relative_port = relative_port(lun);
	}
}

/*
 * Defect: LIO finds a registrant's entry by the number of its LUN, which may have
 * been unmapped meanwhile, or have been mapped to another disk.
 * Listed as remapped-lun.
 * Test: reservations/persistent.sh, "whose LUN is remapped".
 */
static struct se_dev_entry *entry_for(const struct se_device *dev,
				      const struct se_node_acl *acl, u64 lun)
{
	struct se_dev_entry *entry = find_entry(acl, lun);

	return entry && device_of(entry) == dev ? entry : NULL;
}

static struct se_dev_entry *entry_of(const struct se_device *dev,
				     const struct t10_pr_registration *reg)
{
	return entry_for(dev, reg->pr_reg_nacl, reg->pr_res_mapped_lun);
}

static void copy_registration(struct se_device *dev,
			      struct t10_pr_registration *reg,
			      struct srpt_pr_record *record)
{
	struct se_dev_entry *entry = entry_of(dev, reg);

	/* A restored one has the number that its port had while it was disabled. */
	record->relative_port = reg->tg_pt_sep_rtpi;
	record->target_lun = reg->pr_aptpl_target_lun;
	srpt_lio_assign(record, reg->pr_reg_nacl, reg->pr_res_mapped_lun,
			entry ? entry->se_lun : NULL);
	record->key = reg->pr_res_key;
	record->all_ports = record->foreign && reg->pr_reg_all_tg_pt;
	if (reg->isid_present_at_reg)
		strscpy(record->session_id, reg->pr_reg_isid,
			sizeof(record->session_id));
	record->was.reg = reg;
	record->was.acl = record->acl;
	record->was.key = record->key;
}

/* Returns how many registrations there are, of which at most @limit are copied. */
static u32 fill_plan(struct se_device *dev, struct srpt_pr_plan *plan,
		     u32 limit)
{
	struct t10_pr_registration *reg;
	u32 count = 0;

	lock_device(dev);
	plan->end = plan->records;
	srpt_for_each_registration(reg, dev) {
		if (count++ >= limit)
			continue;
		if (reg == dev->dev_pr_res_holder)
			plan->holder = plan->end;
		copy_registration(dev, reg, plan->end++);
	}
	plan->generation = dev->t10_pr.pr_generation;
	plan->type = plan->holder ? type_of(dev) : SRPT_UNRESERVED;
	plan->aptpl = dev->t10_pr.pr_aptpl_active;
	plan->reserved_6 = dev->dev_reservation_flags & DRF_SPC2_RESERVATIONS;
	plan->was.holder = dev->dev_pr_res_holder;
	plan->was.generation = plan->generation;
	plan->was.type = type_of(dev);
	plan->was.aptpl = plan->aptpl;
	unlock_device(dev);
	return count;
}

/* The caller may add @spare records. The result is NULL, or for kvfree(). */
struct srpt_pr_plan *srpt_lio_take_plan(struct se_device *dev, u32 spare,
					gfp_t gfp)
{
	struct srpt_pr_plan *plan = NULL;
	u32 limit, count = 0;

	/* The first pass only counts, and another fabric may add one at any time. */
	do {
		kvfree(plan);
		limit = count;
		plan = kvzalloc(struct_size(plan, records, limit + spare), gfp);
		count = plan ? fill_plan(dev, plan, limit) : 0;
	} while (count > limit);
	return plan;
}

/*
 * Defect: only LIO can allocate a registration or a unit attention, and it takes
 * no saved registration once the device has a LUN. So it is asked to make each for
 * a blank device or ACL, from whose list we take it. The blanks are never freed.
 * Listed as aptpl-late-load.
 * Test: reservations/persistent.sh, "a power cut at any point".
 */
static DEFINE_MUTEX(blank_device_mutex);
static struct se_device blank_device = {
	.dev_attrib.emulate_pr = true,
	.t10_pr.aptpl_reg_list =
		LIST_HEAD_INIT(blank_device.t10_pr.aptpl_reg_list),
};

static DEFINE_SPINLOCK(blank_acl_lock);
static struct se_dev_entry blank_entry = {
	.ua_lock = __SPIN_LOCK_UNLOCKED(blank_entry.ua_lock),
	.ua_list = LIST_HEAD_INIT(blank_entry.ua_list),
};

static struct se_node_acl blank_acl = {
	.lun_entry_hlist.first = &blank_entry.link,
};

/* Returns the registration that a record of the file describes, or NULL. */
static struct t10_pr_registration *parse_record(struct se_device *dev,
						const char *record)
{
	struct configfs_attribute *attr =
		find_attribute(dev->dev_pr_group.cg_item.ci_type->ct_attrs,
			       "res_aptpl_metadata");
	struct t10_pr_registration *reg;

	mutex_lock(&blank_device_mutex);
	if (attr)
		attr->store(&blank_device.dev_pr_group.cg_item, record,
			    strlen(record));
	reg = list_first_entry_or_null(&blank_device.t10_pr.aptpl_reg_list,
				       typeof(*reg), pr_reg_aptpl_list);
	if (reg)
		list_del_init(&reg->pr_reg_aptpl_list);
	mutex_unlock(&blank_device_mutex);
	return reg;
}

/* The result is NULL, or for kfree(), which takes an object of any slab cache. */
static struct t10_pr_registration *new_registration(struct se_device *dev)
{
	BUILD_BUG_ON(IS_ENABLED(CONFIG_SLOB));
	return parse_record(dev, "initiator_node=-,target_node=-,sa_res_key=1");
}

/* As in LIO, a unit attention for which there is no memory is lost. */
static void raise_attention(struct se_dev_entry *entry, u8 qualifier)
{
	bool pending = false;
	struct se_ua *ua;

	spin_lock(&entry->ua_lock);
	spin_lock(&blank_acl_lock);
	list_for_each_entry(ua, &entry->ua_list, ua_nacl_list)
		pending |= ua->ua_asc == PARAMETERS_CHANGED &&
			   ua->ua_ascq == qualifier;
	if (!pending)
		core_allocate_nexus_loss_ua(&blank_acl);
	list_for_each_entry(ua, &blank_entry.ua_list, ua_nacl_list) {
		ua->ua_asc = PARAMETERS_CHANGED;
		ua->ua_ascq = qualifier;
	}
	list_splice_tail_init(&blank_entry.ua_list, &entry->ua_list);
	spin_unlock(&blank_acl_lock);
	spin_unlock(&entry->ua_lock);
}

/*
 * LIO holds no lock while it uses a registration, nor from deciding that one is
 * not the holder to freeing it, but for the mutex over its ACL's mappings. Such a
 * one must not end, or become the holder.
 */
static bool is_busy(const struct srpt_pr_plan *plan,
		    const struct srpt_pr_record *record)
{
	struct t10_pr_registration *reg = record->was.reg;

	if (record->foreign && record == plan->holder &&
	    reg != plan->was.holder)
		return atomic_read(&reg->pr_res_holders) ||
		       mutex_is_locked(&reg->pr_reg_nacl->lun_entry_mutex);
	return !record->key && atomic_read(&reg->pr_res_holders);
}

static bool plan_is_current(struct se_device *dev, struct srpt_pr_plan *plan)
{
	struct srpt_pr_record *record = plan->records;
	struct t10_pr_registration *reg;

	srpt_for_each_registration(reg, dev) {
		if (record == plan->end || record->was.reg != reg ||
		    record->was.acl != reg->pr_reg_nacl ||
		    record->was.key != reg->pr_res_key || is_busy(plan, record))
			return false;
		record++;
	}
	return (record == plan->end || !record->was.acl) &&
	       plan->was.holder == dev->dev_pr_res_holder &&
	       plan->was.type == type_of(dev) &&
	       plan->was.aptpl == !!dev->t10_pr.pr_aptpl_active &&
	       plan->reserved_6 ==
		       !!(dev->dev_reservation_flags & DRF_SPC2_RESERVATIONS);
}

/* Returns false if another fabric has made a change, or is in the way of this one. */
bool srpt_lio_plan_is_current(struct se_device *dev, struct srpt_pr_plan *plan)
{
	bool is_current;

	lock_device(dev);
	is_current = plan_is_current(dev, plan);
	unlock_device(dev);
	return is_current;
}

/* A registration that came after its mapping had gone would never be freed. */
static bool newcomers_are_mapped(struct se_device *dev,
				 struct srpt_pr_plan *plan)
{
	struct srpt_pr_record *record;
	struct se_dev_entry *entry;

	srpt_for_each_record(record, plan) {
		if (!record->key || record->absent ||
		    record->acl == record->was.acl)
			continue;
		entry = entry_for(dev, record->acl, record->mapped_lun);
		if (!entry || srpt_lio_lun_is_going(entry->se_lun))
			return false;
	}
	return true;
}

/* LIO lets a registrant's commands pass by a flag in its entry. */
static void take_out_of_force(struct se_device *dev,
			      const struct srpt_pr_record *record)
{
	struct se_dev_entry *entry = entry_of(dev, record->was.reg);

	list_del_init(&record->was.reg->pr_reg_list);
	if (!entry)
		return;
	clear_bit(DEF_PR_REG_ACTIVE, &entry->deve_flags);
	if (record->attention)
		raise_attention(entry, record->attention);
}

static void put_in_force(struct se_device *dev,
			 const struct srpt_pr_record *record)
{
	struct t10_pr_registration *reg = record->was.reg;
	struct se_dev_entry *entry;

	if (record->key != record->was.key)
		reg->pr_res_generation = dev->t10_pr.pr_generation;
	reg->pr_reg_nacl = record->acl;
	reg->pr_res_key = record->key;
	reg->pr_reg_all_tg_pt = record->all_ports;
	reg->pr_res_mapped_lun = record->mapped_lun;
	reg->pr_aptpl_target_lun = record->target_lun;
	reg->tg_pt_sep_rtpi = record->relative_port;
	list_add_tail(&reg->pr_reg_list, &dev->t10_pr.registration_list);
	if (record->port_id.known)
		srpt_acl_set_port_id(record->acl, record->port_id.raw);
	entry = entry_of(dev, reg);
	if (entry)
		set_bit(DEF_PR_REG_ACTIVE, &entry->deve_flags);
}

/* LIO checks each command under the same lock, so none sees a part of this. */
static int apply_plan(struct se_device *dev, struct srpt_pr_plan *plan)
{
	struct srpt_pr_record *record;

	if (!plan_is_current(dev, plan))
		return -EAGAIN;
	if (!newcomers_are_mapped(dev, plan))
		return -ENXIO;
	srpt_for_each_record(record, plan)
		if (record->was.acl)
			take_out_of_force(dev, record);
	srpt_for_each_record(record, plan)
		if (record->key)
			put_in_force(dev, record);
	set_holder(dev, plan->holder ? plan->holder->was.reg : NULL,
		   plan->type);
	dev->t10_pr.pr_generation += plan->generation - plan->was.generation;
	dev->t10_pr.pr_aptpl_active = plan->aptpl;
	return 0;
}

/*
 * Puts a plan in force, whole or not at all. The caller keeps each ACL that it has
 * given a record. Returns 0, -EAGAIN if the plan must be made anew, -ENXIO if a new
 * registrant has lost its mapping, or -ENOBUFS.
 */
int srpt_lio_commit(struct se_device *dev, struct srpt_pr_plan *plan)
{
	struct srpt_pr_record *record;
	int ret = 0;

	srpt_for_each_record(record, plan) {
		if (record->key && !record->was.reg)
			record->was.reg = new_registration(dev);
		if (record->key && !record->was.reg)
			ret = -ENOBUFS;
	}
	lock_device(dev);
	ret = ret ?: apply_plan(dev, plan);
	unlock_device(dev);
	srpt_for_each_record(record, plan)
		if (ret ? !record->was.acl : !record->key)
			kfree(record->was.reg);
	return ret;
}

/* LIO has restored it already if another fabric's mapping has come first. */
static bool is_in_force(struct se_device *dev,
			const struct t10_pr_registration *saved)
{
	struct t10_pr_registration *reg;
	struct se_portal_group *se_tpg;
	bool found = false;

	lock_device(dev);
	srpt_for_each_registration(reg, dev) {
		se_tpg = reg->pr_reg_nacl->se_tpg;
		found |= reg->pr_reg_bin_isid == saved->pr_reg_bin_isid &&
			 !strcmp(reg->pr_reg_nacl->initiatorname,
				 saved->pr_iport) &&
			 !strcmp(se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg),
				 saved->pr_tport) &&
			 se_tpg->se_tpg_tfo->tpg_get_tag(se_tpg) ==
				 saved->pr_reg_tpgt;
	}
	unlock_device(dev);
	return found;
}

static void add_saved(struct se_device *dev, struct t10_pr_registration *reg)
{
	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	list_add_tail(&reg->pr_reg_aptpl_list, &dev->t10_pr.aptpl_reg_list);
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
}

/* Adds a record of the file to those that wait for their ACLs, if LIO can parse it. */
bool srpt_lio_load_saved(struct se_device *dev, const char *record)
{
	struct t10_pr_registration *reg = parse_record(dev, record);

	if (!reg)
		return false;
	if (is_in_force(dev, reg))
		kfree(reg);
	else
		add_saved(dev, reg);
	return true;
}

/* LIO walks its list without the lock, so an entry is only made to match nothing. */
static void forget_saved(struct t10_pr_registration *reg)
{
	reg->pr_tport[0] = '\0';
	reg->pr_res_holder = 0;
}

/*
 * Puts in force under @stand_in a saved registration that waits for its ACL, and
 * whose target is @wanted. The stand-in gets its two names. Returns false if there
 * is none, or no memory, in which case a waiting holder keeps logins out.
 */
bool srpt_lio_take_saved(struct se_device *dev,
			 bool (*wanted)(const char *target),
			 struct se_node_acl *stand_in)
{
	struct t10_pr_registration *saved, *reg = new_registration(dev);
	struct se_portal_group *se_tpg = stand_in->se_tpg;
	enum srpt_pr_type type = SRPT_UNRESERVED;

	if (!reg)
		return false;
	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	srpt_for_each_saved(saved, dev) {
		if (!wanted(saved->pr_tport))
			continue;
		strscpy(stand_in->initiatorname, saved->pr_iport,
			TRANSPORT_IQN_LEN);
		strscpy(se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg),
			saved->pr_tport, SRPT_NAME_TEXT_LEN);
		reg->pr_reg_nacl = stand_in;
		reg->pr_res_key = saved->pr_res_key;
		if (saved->pr_res_holder)
			type = saved->pr_res_type;
		reg->pr_res_mapped_lun = saved->pr_res_mapped_lun;
		reg->pr_aptpl_target_lun = saved->pr_aptpl_target_lun;
		forget_saved(saved);
		break;
	}
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
	if (!reg->pr_reg_nacl) {
		kfree(reg);
		return false;
	}
	lock_device(dev);
	list_add_tail(&reg->pr_reg_list, &dev->t10_pr.registration_list);
	if (type && !dev->dev_pr_res_holder)
		set_holder(dev, reg, type);
	dev->t10_pr.pr_generation++;
	dev->t10_pr.pr_aptpl_active = true;
	unlock_device(dev);
	return true;
}

static struct t10_pr_registration *unlist_stood_in(struct se_device *dev)
{
	struct t10_pr_registration *reg, *found = NULL;

	lock_device(dev);
	srpt_for_each_registration(reg, dev) {
		if (is_stand_in(reg->pr_reg_nacl)) {
			list_del_init(&reg->pr_reg_list);
			if (dev->dev_pr_res_holder == reg)
				dev->dev_pr_res_holder = NULL;
			found = reg;
			break;
		}
	}
	unlock_device(dev);
	return found;
}

/* The device may outlast this module, so our last LUN gives LIO its list back. */
void srpt_lio_return_saved(struct se_device *dev)
{
	struct t10_pr_registration *reg;
	struct se_portal_group *se_tpg;

	while ((reg = unlist_stood_in(dev))) {
		/* Another fabric's READ FULL STATUS may be describing it. */
		while (atomic_read(&reg->pr_res_holders))
			cond_resched();
		se_tpg = reg->pr_reg_nacl->se_tpg;
		strscpy(reg->pr_iport, reg->pr_reg_nacl->initiatorname,
			sizeof(reg->pr_iport));
		strscpy(reg->pr_tport, se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg),
			sizeof(reg->pr_tport));
		reg->pr_reg_tpgt = se_tpg->se_tpg_tfo->tpg_get_tag(se_tpg);
		reg->pr_reg_nacl = NULL;
		add_saved(dev, reg);
	}
}

/*
 * Defect: another fabric's saved registration can't be seen or preempted while
 * its ACL is missing. If that ACL ever appears, LIO restores it, even in place of
 * the real holder. So each change makes such leftovers match no ACL.
 * Listed as leftover-holder.
 * Test: reservations/persistent.sh, "does not displace".
 */
void srpt_lio_forget_saved(struct se_device *dev)
{
	struct t10_pr_registration *reg;

	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	srpt_for_each_saved(reg, dev)
		forget_saved(reg);
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
}

/* Returns whether the holder of a saved reservation still waits for its ACL. */
bool srpt_lio_awaits_holder(struct se_device *dev)
{
	struct t10_pr_registration *reg;
	bool found = false;

	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	srpt_for_each_saved(reg, dev)
		found |= reg->pr_res_holder;
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
	return found;
}
