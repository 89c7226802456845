// SPDX-License-Identifier: GPL-2.0
/* Asks other programs for what no file tells. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fs.h"
#include "program.h"
#include "watchdog.h"

/* Returns "" for a copied tree, of which this machine's programs know nothing. */
const char *program_output(const char *command)
{
	const char *output = "";
	char *text = NULL;
	size_t size = 0;
	FILE *stream;

	if (!fs_is_live())
		return output;
	stream = must(popen(format("{ %s; } 2>/dev/null", command), "re"));
	if (getdelim(&text, &size, '\0', stream) > 0)
		output = format("%s", text);
	free(text);
	pclose(stream);
	return output;
}

/* Returns the first line that @command prints. It may hang as @path would. */
const char *program_first_line(const char *path, const char *command)
{
	const char *output;

	if (!watchdog_enter(path))
		return "";
	output = program_output(command);
	watchdog_leave();
	return arena_copy(output, strcspn(output, "\n"));
}
