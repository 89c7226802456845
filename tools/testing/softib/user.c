// SPDX-License-Identifier: GPL-2.0
/*
 * The rings that the card shares with user space, whose datagram QPs srp_daemon
 * and ibsrpdm need. The rings follow Soft-RoCE's ABI, so that rdma-core's rxe
 * provider drives the device.
 */
#include <linux/vmalloc.h>
#include <rdma/rdma_user_rxe.h>
#include <rdma/uverbs_ioctl.h>

#include "card.h"
#include "user.h"

#define SOFTIB_RXE_ABI 2

struct softib_context {
	struct ib_ucontext ibcontext;
};

/* The card keeps its own geometry and index, as users can write to @shared. */
struct softib_ring {
	struct rxe_queue_buf *shared;
	struct ib_ucontext *owner;
	u32 id;
	u32 shift;
	u32 mask;
	u32 index;
};

/* Rings by the page offset at which they are mapped. */
static DEFINE_XARRAY_ALLOC(softib_rings);
/* Keeps a ring from being freed while it is being mapped. */
static DEFINE_MUTEX(softib_rings_mutex);

static struct softib_ring *softib_ring_create(struct ib_udata *udata,
					      u32 entries, size_t entry_size,
					      struct mminfo *info)
{
	struct softib_context *context = rdma_udata_to_drv_context(
		udata, struct softib_context, ibcontext);
	struct softib_ring *ring = kzalloc(sizeof(*ring), GFP_KERNEL);

	if (!ring)
		return NULL;
	ring->owner = &context->ibcontext;
	ring->shift = order_base_2(entry_size);
	ring->mask = roundup_pow_of_two(entries + 1) - 1;
	info->size = PAGE_ALIGN(sizeof(*ring->shared) +
				((ring->mask + 1) << ring->shift));
	ring->shared = vmalloc_user(info->size);
	if (!ring->shared || xa_alloc(&softib_rings, &ring->id, ring,
				      xa_limit_31b, GFP_KERNEL)) {
		vfree(ring->shared);
		kfree(ring);
		return NULL;
	}
	ring->shared->log2_elem_size = ring->shift;
	ring->shared->index_mask = ring->mask;
	info->offset = (u64)ring->id << PAGE_SHIFT;
	return ring;
}

void softib_ring_destroy(struct softib_ring *ring)
{
	if (!ring)
		return;
	mutex_lock(&softib_rings_mutex);
	xa_erase(&softib_rings, ring->id);
	mutex_unlock(&softib_rings_mutex);
	vfree(ring->shared);
	kfree(ring);
}

u32 softib_ring_capacity(const struct softib_ring *ring)
{
	return ring->mask;
}

static void *softib_ring_entry(const struct softib_ring *ring)
{
	return ring->shared->data + ((size_t)ring->index << ring->shift);
}

/* Return: the oldest entry that the user has produced, or NULL. */
static void *softib_ring_peek(const struct softib_ring *ring)
{
	/* Pairs with the provider's release of the entry. */
	u32 producer = smp_load_acquire(&ring->shared->producer_index);

	return (producer & ring->mask) == ring->index ? NULL :
							softib_ring_entry(ring);
}

static void softib_ring_advance(struct softib_ring *ring, u32 *shared_index)
{
	ring->index = (ring->index + 1) & ring->mask;
	/* Pairs with the provider's acquire: the entry is its own again. */
	smp_store_release(shared_index, ring->index);
}

static int softib_respond(struct ib_udata *udata, void *response, size_t size)
{
	if (udata->outlen < size)
		return -EINVAL;
	return copy_to_user(udata->outbuf, response, size) ? -EFAULT : 0;
}

struct softib_ring *softib_user_create_cq(struct ib_udata *udata, u32 entries)
{
	struct rxe_create_cq_resp response = {};
	struct softib_ring *ring;
	int ret;

	ring = softib_ring_create(udata, entries, sizeof(struct ib_uverbs_wc),
				  &response.mi);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	ret = softib_respond(udata, &response, sizeof(response));
	if (ret) {
		softib_ring_destroy(ring);
		return ERR_PTR(ret);
	}
	return ring;
}

/* Make a user QP's two rings. The caller destroys them, even on failure. */
int softib_user_create_qp(struct softib_qp *qp, struct ib_udata *udata)
{
	size_t list = SOFTIB_MAX_SGE * sizeof(struct rxe_sge);
	struct rxe_create_qp_resp response = {};

	qp->user_sq = softib_ring_create(udata, qp->sq.max_wr,
					 sizeof(struct rxe_send_wqe) + list,
					 &response.sq_mi);
	qp->user_rq = softib_ring_create(udata, qp->rq.max_wr,
					 sizeof(struct rxe_recv_wqe) + list,
					 &response.rq_mi);
	if (!qp->user_sq || !qp->user_rq)
		return -ENOMEM;
	return softib_respond(udata, &response, sizeof(response));
}

int softib_user_create_ah(struct ib_udata *udata, u32 number)
{
	struct rxe_create_ah_resp response = { .ah_num = number };

	return softib_respond(udata, &response, sizeof(response));
}

/* Return: false if the ring is full. */
bool softib_user_complete(struct softib_ring *ring, const struct ib_wc *wc)
{
	/* Pairs with the provider's release of the entry. */
	u32 consumer = smp_load_acquire(&ring->shared->consumer_index);

	if (!((ring->index + 1 - consumer) & ring->mask))
		return false;
	*(struct ib_uverbs_wc *)softib_ring_entry(ring) = (struct ib_uverbs_wc){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.byte_len = wc->byte_len,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = wc->wc_flags & IB_WC_GRH,
		.pkey_index = wc->pkey_index,
		.slid = wc->slid,
		.sl = wc->sl,
		.dlid_path_bits = wc->dlid_path_bits,
		.port_num = wc->port_num,
	};
	softib_ring_advance(ring, &ring->shared->producer_index);
	return true;
}

static int softib_user_copy_list(struct ib_sge *list,
				 const struct rxe_dma_info *dma)
{
	u32 count = min_t(u32, READ_ONCE(dma->num_sge), SOFTIB_MAX_SGE);

	static_assert(sizeof(*list) == sizeof(dma->sge[0]));
	memcpy(list, dma->sge, count * sizeof(*list));
	return count;
}

/*
 * Move the user's oldest receive into @wr, whose sg_list has space for
 * SOFTIB_MAX_SGE entries. Return: false if the user has posted none.
 */
bool softib_user_take_recv(struct softib_qp *qp, struct ib_recv_wr *wr)
{
	struct softib_ring *ring = qp->user_rq;
	struct rxe_recv_wqe *wqe = softib_ring_peek(ring);

	if (!wqe)
		return false;
	wr->wr_id = wqe->wr_id;
	wr->num_sge = softib_user_copy_list(wr->sg_list, &wqe->dma);
	softib_ring_advance(ring, &ring->shared->consumer_index);
	return true;
}

/*
 * Move the user's oldest send into @wr, whose sg_list has space for
 * SOFTIB_MAX_SGE entries. An unknown address handle becomes NULL.
 * Return: false if the user has posted none.
 */
bool softib_user_take_send(struct softib_qp *qp, struct ib_ud_wr *wr)
{
	struct softib_ring *ring = qp->user_sq;
	struct rxe_send_wqe *wqe = softib_ring_peek(ring);

	if (!wqe)
		return false;
	wr->wr.wr_id = wqe->wr.wr_id;
	wr->wr.opcode = wqe->wr.opcode;
	wr->wr.send_flags = wqe->wr.send_flags;
	wr->wr.num_sge = softib_user_copy_list(wr->wr.sg_list, &wqe->dma);
	wr->ah = xa_load(&qp->card->user_ahs, wqe->wr.wr.ud.ah_num);
	wr->remote_qpn = wqe->wr.wr.ud.remote_qpn;
	wr->remote_qkey = wqe->wr.wr.ud.remote_qkey;
	softib_ring_advance(ring, &ring->shared->consumer_index);
	return true;
}

static int softib_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct softib_ring *ring;
	int ret = -EINVAL;

	mutex_lock(&softib_rings_mutex);
	ring = xa_load(&softib_rings, vma->vm_pgoff);
	if (ring && ring->owner == context)
		ret = remap_vmalloc_range(vma, ring->shared, 0);
	mutex_unlock(&softib_rings_mutex);
	return ret;
}

static int softib_alloc_ucontext(struct ib_ucontext *context,
				 struct ib_udata *udata)
{
	return 0;
}

/*
 * A context owns nothing, and a mapping keeps its own pages. Having the
 * disassociate verb lets the device be unplugged while it is open.
 */
static void softib_release_ucontext(struct ib_ucontext *context)
{
}

const struct ib_device_ops softib_user_ops = {
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = SOFTIB_RXE_ABI,
	.alloc_ucontext = softib_alloc_ucontext,
	.dealloc_ucontext = softib_release_ucontext,
	.disassociate_ucontext = softib_release_ucontext,
	.mmap = softib_mmap,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, softib_context, ibcontext),
};
