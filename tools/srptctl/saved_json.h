/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_SAVED_JSON_H
#define SRPTCTL_SAVED_JSON_H

#include <json.h>

#include "saved.h"

struct json_object *saved_parse(struct saved *saved, const char *bytes,
				size_t len);

#endif
