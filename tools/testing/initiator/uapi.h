/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Interface of /dev/srp_initiator; srpinit/device.py mirrors it.
 *
 * One open file is one RC connection. The module knows nothing of SRP: logins
 * and information units (IUs) pass through it as bytes. pread() and pwrite()
 * access the memory that the target may reach by RDMA.
 */
#ifndef SRPI_UAPI_H
#define SRPI_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * struct srpi_request - where and how to connect
 * @service_id: IB CM service ID, or the RDMA CM's port number
 * @device: local device for the IB CM; empty selects the RDMA CM
 * @src: source GID, or IP address (IPv4 is mapped, all zeroes is any)
 * @dst: destination GID or IP address
 * @timeout_ms: limit on each step of connecting
 * @memory_size: bytes to register, a multiple of the page size
 * @recv_size: size of a receive buffer
 * @depth: size of the send queue and of the receive queue
 * @slid: source LID, IB CM only
 * @dlid: destination LID, IB CM only
 * @pkey: partition, IB CM only
 * @read_depth: concurrent RDMA READs offered to the target
 * @rnr_retry: how often the target retries when no receive is posted
 * @data_len: bytes used in @data
 * @data: private data of the connection request
 */
struct srpi_request {
	__u64 service_id;
	char device[64];
	__u8 src[16];
	__u8 dst[16];
	__u32 timeout_ms;
	__u32 memory_size;
	__u32 recv_size;
	__u32 depth;
	__u16 slid;
	__u16 dlid;
	__u16 pkey;
	__u8 read_depth;
	__u8 rnr_retry;
	__u32 data_len;
	__u8 data[92];
};

/**
 * struct srpi_reply - the target's answer
 * @va: RDMA address of the registered memory
 * @rkey: its key
 * @cm_reject: the CM's reject reason, or 0 if the target accepted
 * @read_depth: concurrent RDMA READs that the target will issue
 * @data: private data of the reply or reject
 */
struct srpi_reply {
	__u64 va;
	__u32 rkey;
	__u32 cm_reject;
	__u32 read_depth;
	__u8 data[148];
};

struct srpi_connect {
	struct srpi_request request;
	struct srpi_reply reply;
};

struct srpi_iu {
	__u64 address;
	__u32 length;
	__u32 timeout_ms;
};

#define SRPI_IOC_MAGIC 0xb9

/* Leaves the queue pair ready to send, with no receive posted and no RTU. */
#define SRPI_CONNECT _IOWR(SRPI_IOC_MAGIC, 0, struct srpi_connect)
/* Sends the RTU. */
#define SRPI_ESTABLISH _IO(SRPI_IOC_MAGIC, 1)
/* The argument is the number of receive buffers to post. */
#define SRPI_POST_RECV _IO(SRPI_IOC_MAGIC, 2)
/* Waits only for space in the send queue. */
#define SRPI_SEND _IOW(SRPI_IOC_MAGIC, 3, struct srpi_iu)
/* Returns the next IU's length, or ECONNRESET after the peer's DREQ or REJ. */
#define SRPI_RECV _IOW(SRPI_IOC_MAGIC, 4, struct srpi_iu)
/* Plays dead: fails the queue pair, tells nobody and answers no DREQ. */
#define SRPI_VANISH _IO(SRPI_IOC_MAGIC, 5)

#endif
