// SPDX-License-Identifier: GPL-2.0
/* Asks libkmod which file modprobe would load as ib_srpt, and whose it is. */
#include <libkmod.h>
#include <string.h>

#include "fs.h"
#include "modfile.h"

/* A vendor's OFED installs to the same path as DKMS, so the path can't tell. */
static bool describes_itself_as_ours(const struct kmod_module *module)
{
	struct kmod_list *info = NULL, *entry;
	bool ours = false;

	kmod_module_get_info(module, &info);
	for (entry = info; entry; entry = kmod_list_next(info, entry))
		if (!strcmp(kmod_module_info_get_key(entry), "description") &&
		    strstr(kmod_module_info_get_value(entry), "srpt-ng"))
			ours = true;
	kmod_module_info_free_list(info);
	return ours;
}

struct modfile modfile_find(void)
{
	const char *dir = format("%s/lib/modules/%s", fs_root(),
				 fs_text("/proc/sys/kernel", "osrelease"));
	const char *const no_config[] = { NULL };
	struct kmod_ctx *kmod = must(kmod_new(dir, no_config));
	struct kmod_module *module = NULL;
	struct modfile file = {};
	const char *path;

	kmod_set_log_fn(kmod, NULL, NULL);
	kmod_module_new_from_name(kmod, "ib_srpt", &module);
	path = kmod_module_get_path(must(module));
	if (path) {
		file.path = fs_without_root(path);
		file.ours = describes_itself_as_ours(module);
	}
	kmod_module_unref(module);
	kmod_unref(kmod);
	return file;
}
