/* SPDX-License-Identifier: GPL-2.0 */
/* The reliable connected transport, as the send queue calls it. */
#ifndef SOFTIB_CONNECTED_H
#define SOFTIB_CONNECTED_H

#include "qp.h"
#include "wqe.h"

enum ib_wc_status softib_connected_execute(struct softib_qp *qp,
					   const struct softib_send *send);

#endif
