/* SPDX-License-Identifier: GPL-2.0 */
/* A datagram, and how the send queue and the agents send one. */
#ifndef SOFTIB_DATAGRAM_H
#define SOFTIB_DATAGRAM_H

#include "qp.h"
#include "wqe.h"

/* An address vector: the headers that an address handle stands for. */
struct softib_av {
	struct softib_port *port;
	u16 dlid;
	u8 path_bits;
	u8 sl;
	bool global;
	struct ib_grh grh;
};

struct softib_datagram {
	const struct softib_av *av;
	u32 src_qpn;
	u32 dest_qpn;
	u32 qkey;
	u16 pkey;
	bool solicited;
	struct softib_buffer data;
};

/* These need softib_lock. */
void softib_datagram_send(const struct softib_datagram *datagram);
enum ib_wc_status softib_datagram_execute(struct softib_qp *qp,
					  const struct softib_send *send);

extern const struct ib_device_ops softib_datagram_ops;

#endif
