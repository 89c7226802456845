/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_STATUS_H
#define SRPTCTL_STATUS_H

#include <json.h>

#include "system.h"

void status_print(const struct system *sys);
struct json_object *status_to_json(const struct system *sys);
void status_add_initiator(struct json_object *object,
			  const struct host_list *hosts,
			  const struct record *session);
void status_add_account(struct json_object *object,
			const struct account *account);
uint64_t session_failures(const struct record *session);

#endif
