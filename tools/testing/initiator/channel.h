/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPI_CHANNEL_H
#define SRPI_CHANNEL_H

#include <linux/mutex.h>
#include <linux/scatterlist.h>
#include <linux/wait.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "uapi.h"

/* Bits of srpi_channel.flags. Changes are announced on srpi_channel.wait. */
enum {
	SRPI_USED,
	SRPI_STEP_DONE,
	SRPI_READY,
	SRPI_CLOSED,
	SRPI_VANISHED,
};

struct srpi_channel {
	struct list_head entry;
	/* Serialises the file's operations; not held while waiting for IUs. */
	struct mutex mutex;
	wait_queue_head_t wait;
	unsigned long flags;
	struct srpi_request request;
	struct srpi_reply reply;

	struct ib_device *device;
	struct ib_cm_id *ib_id;
	struct rdma_cm_id *rdma_id;
	int step_status;

	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	atomic_t send_room;
	/* A ring of receives, with consumed <= received <= posted. */
	struct srpi_buffer **ring;
	unsigned int posted;
	unsigned int consumed;
	atomic_t received;

	struct sg_table pages;
	int mapped;
	struct ib_mr *mr;
	struct ib_cqe reg_cqe;
};

/* cm.c */
int srpi_cm_resolve(struct srpi_channel *ch);
int srpi_cm_connect(struct srpi_channel *ch);
int srpi_cm_ready_qp(struct srpi_channel *ch);
int srpi_cm_establish(struct srpi_channel *ch);
void srpi_cm_destroy(struct srpi_channel *ch);

/* queue.c */
int srpi_queue_create(struct srpi_channel *ch);
int srpi_queue_fail(struct srpi_channel *ch);
void srpi_queue_destroy(struct srpi_channel *ch);
int srpi_queue_post_recv(struct srpi_channel *ch, unsigned long count);
int srpi_queue_send(struct srpi_channel *ch, const struct srpi_iu *iu);
bool srpi_queue_has_iu(struct srpi_channel *ch);
int srpi_queue_recv(struct srpi_channel *ch, const struct srpi_iu *iu);

/* memory.c */
int srpi_memory_register(struct srpi_channel *ch);
void srpi_memory_destroy(struct srpi_channel *ch);
ssize_t srpi_memory_copy(struct srpi_channel *ch, loff_t pos,
			 struct iov_iter *iter);

#endif
