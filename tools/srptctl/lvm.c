// SPDX-License-Identifier: GPL-2.0
/* A host's volume group that this machine has found in a disk, and activated. */
#include <ctype.h>
#include <string.h>

#include "fs.h"
#include "local.h"
#include "lvm.h"
#include "output.h"
#include "report.h"

#define LOCAL_CONFIG "/etc/lvm/lvmlocal.conf"

/* A map is named GROUP-VOLUME, with each hyphen of those two doubled. */
static const char *group_of_map(const char *map)
{
	char *group = arena_alloc(strlen(map) + 1, 1), *end = group;

	for (; *map && (*map != '-' || *++map == '-'); map++)
		*end++ = *map;
	return group;
}

/* Returns a group that is active on a device or on its partitions, or NULL. */
const char *lvm_group_on(const char *name)
{
	const char *dir = format(BLOCK_DIR "/%s", name), *group = NULL;
	struct path_list parts = fs_subdirs(dir, format("%s?*", name));
	struct path_list holders = fs_list(format("%s/holders", dir), "*");

	for_each(part, parts.paths, parts.count)
		group = group ?: lvm_group_on(base_name(*part));
	for_each(holder, holders.paths, holders.count) {
		if (!strncmp(fs_text(*holder, "dm/uuid"), "LVM-", 4))
			return group_of_map(fs_text(*holder, "dm/name"));
		group = group ?: lvm_group_on(base_name(*holder));
	}
	return group;
}

/* The result needs no quoting, in the shell or in LVM's file. */
static const char *pattern_for(const char *path)
{
	char *pattern = format("%s", path);

	for (char *c = pattern; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("/_-", *c))
			*c = '.';
	return format("^%s(-part[0-9]+|p[0-9]+)?$", pattern);
}

/*
 * Once it is filtered out, LVM can't deactivate the group. LVM takes one filter,
 * so the command replaces any line that it added before, and keeps the patterns.
 * The numbers of ZFS's volumes change, and their links may come after the scan.
 */
void lvm_cure(const char *group, const char *path)
{
	bool zvol = !strncmp(local_block_name(path) ?: "", "zd", strlen("zd"));

	cure_on(ON_TARGET, "if the group is a host's, and not this machine's",
		"vgchange -an %s", shell_word(group));
	cure_on(ON_TARGET,
		format("then, to hide %s from this machine's LVM",
		       zvol ? "all ZFS volumes" : "the disk"),
		"f=$(lvmconfig devices/global_filter 2>/dev/null | sed -E 's/^[a-z_]*=\\[?//; s/\\]$//') && touch " LOCAL_CONFIG
		" && sed -i '/^devices { global_filter .* }$/d' " LOCAL_CONFIG
		" && printf '\\ndevices { global_filter = [ \"%%s\"%%s ] }\\n' 'r%%%s%%' \"${f:+, $f}\" >> " LOCAL_CONFIG,
		zvol ? "^/dev/zd" : pattern_for(path));
}
