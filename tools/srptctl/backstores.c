// SPDX-License-Identifier: GPL-2.0
/* LIO's backstores, from configfs. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "backstores.h"
#include "fs.h"
#include "local.h"
#include "names.h"

#define LIO_COMPANY_ID 0x001405
#define NAA_SERIAL_DIGITS 25

/* Turns "iblock_0/disk" into "/backstores/block/disk". */
const char *backstore_id(const char *under_core)
{
	const char *name = base_name(under_core);
	const char *end = memrchr(under_core, '_', name - under_core) ?: name;
	const char *plugin = arena_copy(under_core, end - under_core);

	if (!strcmp(plugin, "iblock"))
		plugin = "block";
	else if (!strcmp(plugin, "rd_mcp"))
		plugin = "ramdisk";
	return format("/backstores/%s/%s", plugin, name);
}

/* Only rtslib fills udev_path, so the backend's own report comes first. */
static const char *device_of(const char *path, const char *info)
{
	const char *file = between(info, " File: ", "  Size: ");
	const char *device = between(info, "UDEV PATH: ", "  readonly: ");

	if (*file)
		return file;
	return *device ? device : fs_text(path, "udev_path");
}

/* In sysfs, a name such as "cciss/c0d0" has "!" for its slash. */
static const char *held_device(const char *info)
{
	char *name = format("%s", between(info, "iBlock device: ", " "));

	for (char *slash; (slash = strchr(name, '/'));)
		*slash = '!';
	return name;
}

/* An image is as large as LIO was told, whatever its file's length. */
static uint64_t size_of(const char *info, const char *device)
{
	const char *name = held_device(info);

	if (!*name && !strncmp(device, "/dev/", strlen("/dev/")))
		name = local_block_name(device) ?: "";
	if (!*name)
		return strtoull(between(info, "  Size: ", NULL), NULL, 10);
	return SECTOR_BYTES * fs_number(BLOCK_DIR, format("%s/size", name));
}

static struct backstore load_backstore(const char *path)
{
	const char *serial = fs_text(path, "wwn/vpd_unit_serial");
	const char *info = fs_text(path, "info");
	const char *device = device_of(path, info);

	return (struct backstore){
		.id = backstore_id(path + strlen(LIO_DIR "/core/")),
		.path = path,
		.device = device,
		.held = held_device(info),
		.bytes = size_of(info, device),
		.serial = between(serial, ": ", NULL),
	};
}

/* Loads one that the list lacks, because it was made just now. */
const struct backstore *backstore_unknown(const char *under_core)
{
	struct backstore *store = arena_alloc(1, sizeof(*store));

	*store = load_backstore(format(LIO_DIR "/core/%s", under_core));
	return store;
}

struct backstore_list backstores_load(void)
{
	struct path_list dirs = fs_glob(LIO_DIR "/core/*_[0-9]*/*/wwn");
	struct backstore_list list = {};

	list.stores = arena_alloc(dirs.count, sizeof(*list.stores));
	for_each(dir, dirs.paths, dirs.count)
		list.stores[list.count++] = load_backstore(dir_name(*dir));
	backstores_sort(&list);
	return list;
}

static int compare_ids(const void *a, const void *b)
{
	const struct backstore *first = a, *second = b;

	return strcmp(first->id, second->id);
}

void backstores_sort(struct backstore_list *list)
{
	qsort(list->stores, list->count, sizeof(*list->stores), compare_ids);
}

const struct backstore *backstore_find(const struct backstore_list *list,
				       const char *id)
{
	const struct backstore key = { .id = id };

	return bsearch(&key, list->stores, list->count, sizeof(key),
		       compare_ids);
}

/* The NAA name that initiators see, or NULL if the backstore has no serial. */
const char *backstore_wwid(const struct backstore *store)
{
	const char *serial = store->serial;
	unsigned int company = fs_number(store->path, "wwn/company_id") ?:
				       LIO_COMPANY_ID;
	char *digits = format("%0*d", NAA_SERIAL_DIGITS, 0);

	if (!*serial)
		return NULL;
	for (int len = 0; *serial && len < NAA_SERIAL_DIGITS; serial++)
		if (isxdigit((unsigned char)*serial))
			digits[len++] = tolower(*serial);
	return format("naa.6%06x%s", company, digits);
}

bool backstore_is(const struct backstore *store, const char *plugin)
{
	return !strcmp(base_name(dir_name(store->id)), plugin);
}
