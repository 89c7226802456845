// SPDX-License-Identifier: GPL-2.0
/* Follows a disk through partitions, loop devices, maps and file systems. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "extents.h"
#include "fs.h"
#include "local.h"
#include "program.h"

#define TO_THE_END (UINT64_MAX / 2)
/* A copied tree may have a cycle. */
#define MAX_LAYERS 16

struct walk {
	const struct extent *found;
	unsigned int depth;
};

static void add_device(struct walk *walk, const char *name, struct extent part);

static void add(struct walk *walk, struct extent part)
{
	struct extent *copy = arena_alloc(1, sizeof(*copy));

	*copy = part;
	copy->next = walk->found;
	walk->found = copy;
}

static struct extent somewhere(void)
{
	return (struct extent){ .length = TO_THE_END, .scattered = true };
}

/* The layer above has @length bytes from @start, which lie at @below here. */
static struct extent moved(struct extent part, uint64_t start, uint64_t length,
			   uint64_t below)
{
	uint64_t first = part.start > start ? part.start : start;
	uint64_t end = part.start + part.length;

	end = end < start + length ? end : start + length;
	part.start = first - start + below;
	part.length = end > first ? end - first : 0;
	return part;
}

static void add_path(struct walk *walk, const char *path, struct extent part)
{
	const char *name = local_block_name(path);
	struct stat st;

	if (name)
		return add_device(walk, name, part);
	part.device = NULL;
	part.path = path;
	/* Loop devices over one deleted file still give the same name. */
	part.key = path;
	if (!fs_status(path, &st))
		return add(walk, part);
	part.key =
		format("%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	add(walk, part);
	add_device(walk, local_numbered_device(st.st_dev), somewhere());
}

/* One process gives every map's table, and asking does no I/O. */
static const char *all_tables(void)
{
	static const char *tables;

	if (!tables)
		tables = format("\n%s", program_output("dmsetup table"));
	return tables;
}

/* Says whether the map is all linear, so that its blocks could be followed. */
static bool add_linear(struct walk *walk, const char *dir, struct extent part)
{
	const char *head = format("\n%s: ", fs_text(dir, "dm/name"));
	const char *line = strstr(all_tables(), head);
	uint64_t start, length, below;
	unsigned int major, minor;

	if (!line)
		return false;
	for (; line; line = strstr(line + 1, head)) {
		if (sscanf(line + strlen(head),
			   "%" SCNu64 " %" SCNu64 " linear %u:%u %" SCNu64,
			   &start, &length, &major, &minor, &below) != 5)
			return false;
		add_device(walk, local_numbered_device(makedev(major, minor)),
			   moved(part, start * SECTOR_BYTES,
				 length * SECTOR_BYTES, below * SECTOR_BYTES));
	}
	return true;
}

static void add_below(struct walk *walk, const char *dir, struct extent part)
{
	const char *file = fs_text(dir, "loop/backing_file");
	struct path_list slaves = fs_list(format("%s/slaves", dir), "*");

	if (fs_exists("%s/partition", dir))
		add_device(walk, base_name(dir_name(fs_real_path(dir))),
			   moved(part, 0, TO_THE_END,
				 fs_number(dir, "start") * SECTOR_BYTES));
	else if (*file)
		add_path(walk, file,
			 moved(part, 0, TO_THE_END,
			       fs_number(dir, "loop/offset")));
	else if (!fs_exists("%s/dm", dir) || !add_linear(walk, dir, part))
		for_each(slave, slaves.paths, slaves.count)
			add_device(walk, base_name(*slave), somewhere());
}

/* Two paths to one disk have one name, but so have all disks of some USB bridges. */
static const char *key_of(const char *dir)
{
	const char *wwid = fs_text(dir, "device/wwid");

	if (strncmp(wwid, "naa.", strlen("naa.")) ||
	    strstr(fs_real_path(dir), "/usb"))
		return dir;
	return wwid;
}

static void add_device(struct walk *walk, const char *name, struct extent part)
{
	const char *dir;

	if (!name || walk->depth == MAX_LAYERS)
		return;
	dir = format(BLOCK_DIR "/%s", name);
	part = moved(part, 0, fs_number(dir, "size") * SECTOR_BYTES, 0);
	if (!part.length)
		return;
	part.key = key_of(dir);
	part.device = name;
	part.path = format("/dev/%s", name);
	add(walk, part);
	walk->depth++;
	add_below(walk, dir, part);
	walk->depth--;
}

/* The lowest layer comes first. Returns NULL for a disk that has no path. */
const struct extent *extents_of(const struct backstore *store)
{
	struct extent all = { .length = TO_THE_END };
	struct walk walk = {};

	if (store->held && *store->held)
		add_device(&walk, store->held, all);
	else if (*store->device == '/')
		add_path(&walk, store->device, all);
	return walk.found;
}

static bool contains(const struct extent *a, const struct extent *b)
{
	return !a->scattered && a->start <= b->start &&
	       a->start + a->length >= b->start + b->length;
}

/* Two volumes of one pool are both somewhere in it, and yet apart. */
static bool surely_overlap(const struct extent *a, const struct extent *b)
{
	if (a->scattered || b->scattered)
		return contains(a, b) || contains(b, a);
	return a->start < b->start + b->length &&
	       b->start < a->start + a->length;
}

/* Returns the path of the highest layer in which two disks meet, or NULL. */
const char *extents_shared(const struct extent *a, const struct extent *b)
{
	const char *shared = NULL;

	for (; a; a = a->next)
		for (const struct extent *other = b; other; other = other->next)
			if (surely_overlap(a, other) &&
			    !strcmp(a->key, other->key))
				shared = a->path;
	return shared;
}
