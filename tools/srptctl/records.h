/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_RECORDS_H
#define SRPTCTL_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STATUS_DIR "/sys/kernel/debug/ib_srpt"

struct record_field {
	const char *key;
	const char *value;
};

struct record {
	size_t count;
	struct record_field *fields;
};

struct record_list {
	bool readable;
	size_t count;
	struct record *records;
};

struct record_list records_parse(const char *text);
struct record_list records_load(const char *name);
const char *record_text(const struct record *record, const char *key);
uint64_t record_number(const struct record *record, const char *key);
bool record_is(const struct record *record, const char *key, const char *value);

#endif
