/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_NAMES_H
#define SRPTCTL_NAMES_H

#include <stdbool.h>

#define GUID_DIGITS 16
#define GID_DIGITS 32

const char *between(const char *text, const char *before, const char *after);
const char *trimmed(const char *text);
const char *name_digits(const char *name);
const char *name_guid(const char *name);
const char *name_in_targetcli(const char *name);
const char *name_shown(const char *name);
bool names_equal(const char *a, const char *b);
bool name_is_zero(const char *digits);

#endif
