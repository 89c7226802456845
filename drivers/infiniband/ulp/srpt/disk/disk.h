/* SPDX-License-Identifier: GPL-2.0 */
/* A disk is what the commands of all hosts share on one backstore. */
#ifndef SRPT_DISK_H
#define SRPT_DISK_H

#include <linux/kref.h>

#include "disk/claim.h"
#include "disk/reservations.h"
#include "store/store.h"
#include "verbs/conn.h"

/* This is the index of the one disk that stands for all unmapped LUNs. */
#define SRPT_NO_DISK INT_MAX

/**
 * struct srpt_backing - What is fixed about a backstore
 * @index: LIO's number for it, which a later one doesn't get
 * @emulated: LIO interprets its CDBs, instead of passing them on
 * @opaque: it is a block or fileio backstore, but what it has open could not be found
 * @direct: it asks for direct I/O
 * @bdev: what a block backstore has open, for as long as it exists
 * @file: what a fileio backstore has open
 * @backstore: its directory under LIO's core/, such as "iblock_0/disk"
 * @device: its udev_path, which is empty unless rtslib or a person has set it
 */
struct srpt_backing {
	u32 index;
	bool emulated;
	bool opaque;
	bool direct;
	struct block_device *bdev;
	struct file *file;
	char backstore[NAME_MAX + 32];
	char device[512];
};

/**
 * struct srpt_roster - The commands of all hosts that may yet reach one backend
 * @entries: all of them that are not in the next two lists
 * @orphans: those that a backend had when their connection closed
 * @held: those that wait for an orphan
 * @line: the entries that are not enabled yet, in order of arrival
 * @barrier: the enabled entry that is ORDERED or HEAD OF QUEUE, or NULL
 * @nr_enabled: how many entries are enabled
 * @nr_victims: how many are awaited by a reset or a fence
 * @fencing: a PREEMPT AND ABORT, or a victim of one, is among those
 * @claims: the blocks that the entries write
 */
struct srpt_roster {
	struct hlist_head entries;
	struct hlist_head orphans;
	struct hlist_head held;
	struct list_head line;
	struct srpt_entry *barrier;
	unsigned int nr_enabled;
	unsigned int nr_victims;
	bool fencing;
	struct srpt_claims claims;
};

/**
 * struct srpt_disk - A backstore, from this fabric's first LUN of it to its last
 * @ref: one reference for each LUN, and for each of @stats, which the LUN queues
 *	keep. So the disk outlasts its commands, and may outlast LIO's device.
 * @nr_luns: how many LUNs it has
 * @lanes: its lane on each CPU, once it has had a command
 * @wq: where its runners run from then on, at normal and at high priority
 * @spares: how many runners it has borrowed; task/dispatch.c has the lock
 * @bytes: the buffers that its commands hold until LIO releases them
 * @reserve_taken: a command has the disk's one buffer beyond max_buffer_mb
 * @lock: guards the fields from here to @nr_resets. Interrupts take it.
 * @roster: its commands
 * @share_line: LUN queues that wait for its share of the buffers, in order
 * @waits: requests that wait for the turn, for copies or for victims, in order
 * @turn: the request that has the turn, or NULL
 * @nr_copies: how many copies read or write it
 * @nr_resets: how many requests keep new copies out
 * @store: its data, which only a holder of a LUN's reference may use
 * @compares_mutex: guards the next
 * @nr_compares: how many COMPARE AND WRITEs share LIO's semaphore; see lio/compare.c
 * @stats: the statistics of each path to it, under srpt_stats_lock()
 * @pr: what its persistent reservations need
 * @release: frees it
 * @backing: its backstore
 */
struct srpt_disk {
	struct kref ref;
	atomic_t nr_luns;
	struct srpt_lane __percpu *lanes;
	struct workqueue_struct *wq[2];
	unsigned int spares;
	atomic_long_t bytes;
	atomic_t reserve_taken;

	spinlock_t lock;
	struct srpt_roster roster;
	struct list_head share_line;
	struct list_head waits;
	struct srpt_wait *turn;
	unsigned int nr_copies;
	unsigned int nr_resets;

	struct srpt_store store;
	struct mutex compares_mutex;
	unsigned int nr_compares;
	struct list_head stats;
	struct srpt_reservations pr;
	struct work_struct release;
	struct srpt_backing backing;
};

/**
 * struct srpt_client - A LUN queue, as its disk sees it
 * @conn: the connection, whose worker owns the queue
 * @woken: a parked command may be able to start. Anyone may set this.
 * @share_link: its place in the disk's share_line; a change needs the disk's lock
 */
struct srpt_client {
	struct srpt_conn *conn;
	bool woken;
	struct list_head share_link;
};

void srpt_disk_link(const struct srpt_backing *backing);
void srpt_disk_unlink(u32 index);
struct srpt_disk *srpt_disk_get(u32 index);
void srpt_disk_put(struct srpt_disk *disk);
unsigned int srpt_nr_disks(void);

/**
 * srpt_client_wake() - Have a LUN queue's parked commands looked at again
 * @client: the queue
 *
 * Context: Under the lock of a list that has the queue or one of its commands.
 */
static inline void srpt_client_wake(struct srpt_client *client)
{
	/* The worker that sees this must see the reason too; see task/lunq.c. */
	smp_store_release(&client->woken, true);
	srpt_conn_kick(client->conn);
}

#endif
