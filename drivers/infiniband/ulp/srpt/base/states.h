/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The states that the tracepoints publish. Tracing scripts rely on their names
 * and numbers, so new ones go at the end.
 */
#ifndef SRPT_STATES_H
#define SRPT_STATES_H

/*
 * A connection's life as the administrator sees it. verbs/conn.h has the finer
 * steps.
 */
enum srpt_traced_state {
	SRPT_TRACED_CONNECTING,
	SRPT_TRACED_LIVE,
	SRPT_TRACED_CLOSING,
	SRPT_TRACED_DEAD,
};

/*
 * The state of a command slot says who moves the command on.
 *
 * State        Owner       Next
 * FREE         worker      PARKED
 * PARKED       worker      QUEUED; IN_LIO if it needs no backend; FETCH_TABLE;
 *                          RESPONDING if it is refused; FREE if it is aborted
 *                          or the connection is closing
 * FETCH_TABLE  send queue  PARKED, keeping its place in the list
 * QUEUED       its lane    IN_LIO; FREE if the worker withdraws it
 * IN_LIO       LIO         RESPONDING; DATA_OUT for a write; FREE, through the
 *                          worker, if it is aborted without a status
 * DATA_OUT     send queue  QUEUED, to be executed; IN_LIO, to be failed
 * RESPONDING   send queue  FREE, once it is sent or the connection is dead
 *
 * FETCH_TABLE also fetches the start of a parameter list that names blocks. A
 * request stays IN_LIO while it waits for a sweep, and a task-management function
 * until its last hold is dropped.
 * Entering QUEUED is not traced, which keeps the sequence that scripts know.
 */
enum srpt_cmd_state {
	SRPT_CMD_FREE,
	SRPT_CMD_PARKED,
	SRPT_CMD_FETCH_TABLE,
	SRPT_CMD_IN_LIO,
	SRPT_CMD_DATA_OUT,
	SRPT_CMD_RESPONDING,
	SRPT_CMD_QUEUED,
};

#endif
