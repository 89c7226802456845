/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_OUTPUT_H
#define SRPTCTL_OUTPUT_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

enum colour {
	BOLD = 1,
	RED = 31,
	GREEN = 32,
	YELLOW = 33,
	CYAN = 36,
};

bool output_is_terminal(void);
bool output_has_colour(void);
const char *printable(const char *text);
const char *paint(enum colour colour, const char *text);
const char *shell_word(const char *text);
const char *plural(uint64_t count, const char *noun);
const char *duration(double us);
void print_paragraph(int indent, const char *text);

struct json_object *json_new_document(void);
void json_add_text(struct json_object *object, const char *key,
		   const char *text);
void json_add_number(struct json_object *object, const char *key,
		     uint64_t number);
void json_add_real(struct json_object *object, const char *key, double number);
void json_add_flag(struct json_object *object, const char *key, bool flag);
struct json_object *json_add_array(struct json_object *object, const char *key);
struct json_object *json_add_object(struct json_object *object,
				    const char *key);
struct json_object *json_append_object(struct json_object *array);
void json_print(struct json_object *document, bool one_line);

#endif
