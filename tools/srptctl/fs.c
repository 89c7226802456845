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
#include <unistd.h>

#include "fs.h"
#include "watchdog.h"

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

static bool begin(const char *path)
{
	errno = ETIMEDOUT;
	return watchdog_enter(path);
}

/* Ends what begin() has allowed, and returns @succeeded. */
static bool end(bool succeeded)
{
	watchdog_leave();
	if (!succeeded && errno == EACCES)
		denied = true;
	return succeeded;
}

bool fs_status(const char *path, struct stat *st)
{
	return begin(path) && end(!stat(resolve(path), st));
}

bool fs_space(const char *path, struct statfs *space)
{
	return begin(path) && end(!statfs(resolve(path), space));
}

static const char *read_all(FILE *file, size_t *len)
{
	char chunk[BUFSIZ], *buffer;
	FILE *copy = must(open_memstream(&buffer, len));
	const char *bytes;
	size_t got;

	while (!feof(file) && (got = fread(chunk, 1, sizeof(chunk), file)))
		fwrite(chunk, 1, got, copy);
	must(fclose(copy) ? NULL : buffer);
	bytes = ferror(file) ? NULL : arena_copy(buffer, *len);
	free(buffer);
	return bytes;
}

/* Returns the file as it is, or NULL if it can't be read. */
const char *fs_bytes(const char *path, size_t *len)
{
	const char *bytes = NULL;
	FILE *file;

	if (!begin(path))
		return NULL;
	file = fopen(resolve(path), "re");
	if (file) {
		bytes = read_all(file, len);
		fclose(file);
	}
	end(bytes);
	return bytes;
}

/* Returns the file without trailing white space, or NULL if it can't be read. */
const char *fs_load(const char *path)
{
	size_t len;
	char *text = (char *)fs_bytes(path, &len);

	while (text && len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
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
	return fs_status(path, &st);
}

/* Whether it takes more privileges to learn if @path exists. */
bool fs_is_hidden(const char *path)
{
	struct stat st;

	return !fs_status(path, &st) && errno == EACCES;
}

/* Whether it is certain that there is no such file. */
bool fs_is_absent(const char *path)
{
	struct stat st;

	return !fs_status(path, &st) && (errno == ENOENT || errno == ENOTDIR);
}

/* Returns where a symbolic link points, or NULL if @path isn't one. */
const char *fs_link(const char *path)
{
	char target[PATH_MAX];
	ssize_t len;

	if (!begin(path))
		return NULL;
	len = readlink(resolve(path), target, sizeof(target));
	return end(len >= 0) ? arena_copy(target, len) : NULL;
}

/* Returns @path with its links followed, or as it is if that fails. */
const char *fs_real_path(const char *path)
{
	char real[PATH_MAX], root[PATH_MAX] = "";

	if (in_tree && !getcwd(root, sizeof(root)))
		return path;
	if (!begin(path) || !end(realpath(resolve(path), real)) ||
	    strncmp(real, root, strlen(root)))
		return path;
	return format("%s", real + strlen(root));
}

/* Lists the entries of @dir that match @pattern, in natural order. */
struct path_list fs_list(const char *dir, const char *pattern)
{
	struct path_list list = {};
	struct dirent **entries = NULL;
	int count = 0;

	if (begin(dir)) {
		count = scandir(resolve(dir), &entries, NULL, versionsort);
		count = end(count >= 0) ? count : 0;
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
		if (fs_status(*path, &st) && S_ISDIR(st.st_mode))
			list.paths[kept++] = *path;
	list.count = kept;
	return list;
}

struct path_list fs_glob(const char *pattern)
{
	struct path_list list = {};
	glob_t found = {};

	if (begin(pattern)) {
		glob(resolve(pattern), GLOB_BRACE, NULL, &found);
		watchdog_leave();
	}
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

const char *dir_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return arena_copy(path, slash ? slash - path : 0);
}
