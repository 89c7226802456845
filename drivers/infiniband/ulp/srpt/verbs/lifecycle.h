/* SPDX-License-Identifier: GPL-2.0 */
/* The steps that build a connection and take it apart, in their order. */
#ifndef SRPT_LIFECYCLE_H
#define SRPT_LIFECYCLE_H

#include "verbs/conn.h"

void srpt_conn_init(struct srpt_conn *conn, work_func_t worker,
		    work_func_t urgent_worker, work_func_t teardown);
int srpt_conn_alloc_queues(struct srpt_conn *conn, enum srpt_receives receives);
int srpt_conn_connect(struct srpt_conn *conn, u32 sq_size, u8 read_depth);
void srpt_conn_check_health(struct srpt_conn *conn, bool progress);
void srpt_conn_top_up(struct srpt_conn *conn);
void srpt_conn_disconnect(struct srpt_conn *conn);
void srpt_conn_drain(struct srpt_conn *conn);
void srpt_conn_destroy_qp(struct srpt_conn *conn);
void srpt_conn_destroy(struct srpt_conn *conn);

#endif
