// SPDX-License-Identifier: GPL-2.0
/* doctor's findings: collecting them, and printing them as text or JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "report.h"

#define INDENT 9

struct step {
	struct step *next;
	enum machine host;
	const char *caveat;
	const char *command;
};

struct finding {
	struct finding *next;
	enum level level;
	const char *check;
	const char *summary;
	const char *cause;
	struct step *steps;
	bool counted;
};

static const struct {
	const char *name;
	enum colour colour;
} levels[] = {
	[LEVEL_OK] = { "ok", GREEN },
	[LEVEL_ADVICE] = { "advice", CYAN },
	[LEVEL_WARNING] = { "warning", YELLOW },
	[LEVEL_ERROR] = { "error", RED },
};

static struct finding *first, *latest;
static unsigned int counts[ARRAY_SIZE(levels)];

void finding(enum level level, const char *check, const char *fmt, ...)
{
	struct finding *item = arena_alloc(1, sizeof(*item));
	va_list args;

	item->level = level;
	item->check = check;
	va_start(args, fmt);
	item->summary = vformat(fmt, args);
	va_end(args);
	*(latest ? &latest->next : &first) = item;
	latest = item;
	counts[level]++;
}

void because(const char *fmt, ...)
{
	const char *text;
	va_list args;

	va_start(args, fmt);
	text = vformat(fmt, args);
	va_end(args);
	latest->cause = latest->cause ? format("%s %s", latest->cause, text) :
					text;
}

static void add_step(enum machine host, const char *caveat, const char *command)
{
	struct step **end = &latest->steps;

	while (*end)
		end = &(*end)->next;
	*end = arena_alloc(1, sizeof(**end));
	**end = (struct step){ NULL, host, caveat, command };
}

void cure(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	add_step(ON_TARGET, NULL, vformat(fmt, args));
	va_end(args);
}

void cure_on(enum machine host, const char *caveat, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	add_step(host, caveat, vformat(fmt, args));
	va_end(args);
}

unsigned int report_count(void)
{
	unsigned int total = 0;

	for_each(count, counts, ARRAY_SIZE(counts))
		total += *count;
	return total;
}

unsigned int report_count_of(enum level level)
{
	return counts[level];
}

static unsigned int count_alike(struct finding *like)
{
	unsigned int count = 0;

	for (struct finding *item = like; item; item = item->next) {
		if (item->level != like->level ||
		    strcmp(item->check, like->check))
			continue;
		item->counted = true;
		count++;
	}
	return count;
}

/* Calls @tell once for each level and check that has findings. */
void report_counts(void (*tell)(const char *level, const char *check,
				unsigned int count))
{
	for (struct finding *item = first; item; item = item->next)
		if (!item->counted)
			tell(levels[item->level].name, item->check,
			     count_alike(item));
}

static void drop_passes(void)
{
	for (struct finding **link = &first; *link;) {
		if ((*link)->level == LEVEL_OK)
			*link = (*link)->next;
		else
			link = &(*link)->next;
	}
}

static void print_finding(const struct finding *item)
{
	printf("%s%s: %s\n",
	       paint(levels[item->level].colour,
		     format("%-*s", INDENT, levels[item->level].name)),
	       item->check, printable(item->summary));
	if (item->cause)
		print_paragraph(INDENT, item->cause);
	for (const struct step *step = item->steps; step; step = step->next)
		printf("%*srun%s%s: %s\n", INDENT, "",
		       step->host == ON_INITIATOR ? " on the initiator" : "",
		       step->caveat ? format(" (%s)", step->caveat) : "",
		       paint(BOLD, step->command));
}

static void print_text(void)
{
	for (const struct finding *item = first; item; item = item->next)
		print_finding(item);
	printf("\n%s, %s.%s\n", plural(counts[LEVEL_ERROR], "error"),
	       plural(counts[LEVEL_WARNING], "warning"),
	       counts[LEVEL_ERROR] || counts[LEVEL_WARNING] ?
		       " Cure the first, then run srptctl doctor again." :
		       "");
}

static void add_finding(struct json_object *object, const struct finding *item)
{
	struct json_object *steps;

	json_add_text(object, "level", levels[item->level].name);
	json_add_text(object, "check", item->check);
	json_add_text(object, "summary", item->summary);
	json_add_text(object, "cause", item->cause);
	steps = json_add_array(object, "cure");
	for (const struct step *step = item->steps; step; step = step->next) {
		struct json_object *entry = json_append_object(steps);

		json_add_text(entry, "host",
			      step->host == ON_TARGET ? "target" : "initiator");
		json_add_text(entry, "caveat", step->caveat);
		json_add_text(entry, "command", step->command);
	}
}

/* Adds the findings to @document and prints it, or prints text if it is NULL. */
int report_print(struct json_object *document, bool quiet)
{
	struct json_object *findings;

	if (quiet)
		drop_passes();
	if (document) {
		json_add_number(document, "errors", counts[LEVEL_ERROR]);
		json_add_number(document, "warnings", counts[LEVEL_WARNING]);
		findings = json_add_array(document, "findings");
		for (struct finding *item = first; item; item = item->next)
			add_finding(json_append_object(findings), item);
		json_print(document, false);
	} else if (first) {
		print_text();
	}
	return counts[LEVEL_ERROR] ? EXIT_FAILURE : EXIT_SUCCESS;
}
