/* SPDX-License-Identifier: GPL-2.0 */
/* The fabric's files in configfs, and their defaults. */
#ifndef SRPT_ATTRIB_H
#define SRPT_ATTRIB_H

#include <target/target_core_fabric.h>

#include "nexus/target.h"

extern const struct srpt_attribs srpt_default_attribs;

int srpt_parse_number(const char *name, const char *text, u32 min, u32 max,
		      u32 *value);
void srpt_attrib_set_ops(struct target_core_fabric_ops *ops);

#endif
