/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_FS_H
#define SRPTCTL_FS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "arena.h"

struct path_list {
	size_t count;
	const char **paths;
};

int fs_use_tree(const char *root);
bool fs_is_live(void);
const char *fs_root(void);
const char *fs_without_root(const char *path);
bool fs_was_denied(void);

bool fs_status(const char *path, struct stat *st);
bool fs_space(const char *path, struct statfs *space);
const char *fs_bytes(const char *path, size_t *len);
const char *fs_load(const char *path);
const char *fs_text(const char *dir, const char *name);
uint64_t fs_number(const char *dir, const char *name);
__printf(1, 2) bool fs_exists(const char *fmt, ...);
bool fs_is_hidden(const char *path);
bool fs_is_absent(const char *path);
const char *fs_link(const char *path);
const char *fs_real_path(const char *path);
struct path_list fs_subdirs(const char *dir, const char *pattern);
struct path_list fs_list(const char *dir, const char *pattern);
struct path_list fs_glob(const char *pattern);
const char *base_name(const char *path);
const char *dir_name(const char *path);

#endif
