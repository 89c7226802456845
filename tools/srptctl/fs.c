// SPDX-License-Identifier: GPL-2.0
/*
 * All file access, and it only reads. Callers use the paths of a live system;
 * with --root they are looked up in a copy of one.
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs.h"

static bool in_tree;
static bool denied;

int fs_use_tree(const char *root)
{
	in_tree = true;
	return chdir(root);
}

bool fs_is_live(void)
{
	return !in_tree;
}

/* Returns what to put before a path that a library is to open by itself. */
const char *fs_root(void)
{
	return in_tree ? "/proc/self/cwd" : "";
}

/* Returns a copy of a library's @path, as the live system would name it. */
const char *fs_without_root(const char *path)
{
	size_t len = strlen(fs_root());

	return format("%s", strncmp(path, fs_root(), len) ? path : path + len);
}

/* Whether anything so far was hidden for lack of privileges. */
bool fs_was_denied(void)
{
	return denied;
}

static const char *resolve(const char *path)
{
	return in_tree ? path + strspn(path, "/") : path;
}

static void note_failure(void)
{
	if (errno == EACCES)
		denied = true;
}

static bool get_status(const char *path, struct stat *st)
{
	if (!stat(resolve(path), st))
		return true;
	note_failure();
	return false;
}

/* Returns the file without trailing white space, or NULL if it can't be read. */
const char *fs_load(const char *path)
{
	FILE *file = fopen(resolve(path), "re");
	const char *text = NULL;
	char *buffer = NULL;
	size_t size = 0;
	ssize_t len;

	if (!file) {
		note_failure();
		return NULL;
	}
	len = getdelim(&buffer, &size, '\0', file);
	while (len > 0 && isspace((unsigned char)buffer[len - 1]))
		len--;
	if (!ferror(file))
		text = len > 0 ? arena_copy(buffer, len) : "";
	free(buffer);
	fclose(file);
	return text;
}

/* Returns an attribute, or "" if there is none. */
const char *fs_text(const char *dir, const char *name)
{
	return fs_load(format("%s/%s", dir, name)) ?: "";
}

/* Returns the number that an attribute starts with, or 0. */
uint64_t fs_number(const char *dir, const char *name)
{
	return strtoull(fs_text(dir, name), NULL, 0);
}

bool fs_exists(const char *fmt, ...)
{
	const char *path;
	struct stat st;
	va_list args;

	va_start(args, fmt);
	path = vformat(fmt, args);
	va_end(args);
	return get_status(path, &st);
}

/* Whether it takes more privileges to learn if @path exists. */
bool fs_is_hidden(const char *path)
{
	struct stat st;

	return !get_status(path, &st) && errno == EACCES;
}

/* Returns where a symbolic link points, or NULL if @path isn't one. */
const char *fs_link(const char *path)
{
	char target[PATH_MAX];
	ssize_t len;

	len = readlink(resolve(path), target, sizeof(target));
	return len < 0 ? NULL : arena_copy(target, len);
}

/* Lists the entries of @dir that match @pattern, in natural order. */
struct path_list fs_list(const char *dir, const char *pattern)
{
	struct path_list list = {};
	struct dirent **entries = NULL;
	int count;

	count = scandir(resolve(dir), &entries, NULL, versionsort);
	if (count < 0) {
		note_failure();
		count = 0;
	}
	list.paths = arena_alloc(count, sizeof(*list.paths));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (strcmp(name, ".") && strcmp(name, "..") &&
		    !fnmatch(pattern, name, 0))
			list.paths[list.count++] = format("%s/%s", dir, name);
		free(entries[i]);
	}
	free(entries);
	return list;
}

struct path_list fs_subdirs(const char *dir, const char *pattern)
{
	struct path_list list = fs_list(dir, pattern);
	size_t kept = 0;
	struct stat st;

	for_each(path, list.paths, list.count)
		if (get_status(*path, &st) && S_ISDIR(st.st_mode))
			list.paths[kept++] = *path;
	list.count = kept;
	return list;
}

struct path_list fs_glob(const char *pattern)
{
	struct path_list list = {};
	glob_t found = {};

	glob(resolve(pattern), GLOB_BRACE, NULL, &found);
	list.paths = arena_alloc(found.gl_pathc, sizeof(*list.paths));
	for (; list.count < found.gl_pathc; list.count++)
		list.paths[list.count] = format("%s%s", in_tree ? "/" : "",
						found.gl_pathv[list.count]);
	globfree(&found);
	return list;
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
