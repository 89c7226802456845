/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_PROPERTIES_H
#define UNIT_PROPERTIES_H

#include "check.h"

/*
 * What must hold for any input at all, one function for each entry point that
 * takes outside bytes. The seeded tests and libFuzzer call the same functions.
 * Each returns the number of the outcome that it saw, which is below 32, so
 * that a seeded test can prove that it reached them all.
 */
int property_login(struct input in);
int property_iu(struct input in);
int property_table(struct input in);
int property_response(struct input in);
int property_cdb(struct input in);
int property_unmap(struct input in);
int property_lio_copy(struct input in);
int property_backend_copy(struct input in);
int property_mad(struct input in);
int property_guid(struct input in);
int property_target_name(struct input in);
int property_acl_name(struct input in);

#endif
