// SPDX-License-Identifier: GPL-2.0
/*
 * Commands that change the configuration, for the administrator to paste:
 * targetcli's wherever it can do the job, and plain configfs otherwise.
 */
#include <fnmatch.h>
#include <string.h>

#include "cures.h"
#include "fs.h"
#include "names.h"
#include "output.h"
#include "report.h"

#define RTSLIB_MAX_LUN 255
#define SAMPLE_FILE "/var/lib/" SAMPLE_DISK ".img"

/* Returns the installed rtslib's version if it is one that finds no SRP port. */
const char *rtslib_broken_version(void)
{
	struct path_list found = fs_glob(
		"/usr/{local/,}lib/python3*/{dist,site}-packages/rtslib_fb-*-info");
	const char *version;

	if (!found.count)
		return NULL;
	version = base_name(found.paths[0]) + strlen("rtslib_fb-");
	if (fnmatch("2.2.[0-3][.-]*", version, 0))
		return NULL;
	return arena_copy(version, strlen("2.2.0"));
}

bool targetcli_installed(void)
{
	return fs_glob("/{usr/local/,usr/,}{s,}bin/targetcli").count;
}

static const char *acl_obstacle(const struct acl *acl)
{
	if (!name_in_targetcli(acl->name))
		return acl->path;
	for_each(mapped, acl->luns, acl->nr_luns)
		if (mapped->number > RTSLIB_MAX_LUN)
			return format("%s/lun_%u", acl->path, mapped->number);
	return NULL;
}

/* Returns the first configfs directory that rtslib can't handle, or NULL. */
const char *targetcli_obstacle(const struct system *sys)
{
	for_each(exp, sys->exports.exports, sys->exports.count) {
		if (!name_in_targetcli(exp->target) ||
		    strcmp(exp->tpg ?: "tpgt_1", "tpgt_1"))
			return exp->path;
		for_each(acl, exp->acls, exp->nr_acls)
			if (acl_obstacle(acl))
				return acl_obstacle(acl);
	}
	return NULL;
}

static bool targetcli_works(const struct system *sys)
{
	return sys->ports.count && !rtslib_broken_version() &&
	       !targetcli_obstacle(sys);
}

static const char *targetcli_path(const struct srp_export *exp)
{
	return format("/srpt/%s", name_in_targetcli(exp->target));
}

void cure_no_target(const struct system *sys, const struct port *port)
{
	const char *tpg = format(FABRIC_DIR "/0x%s/tpgt_1", port->gid);

	if (targetcli_works(sys))
		cure("targetcli /srpt create ib.%s", port->gid);
	else
		cure("mkdir -p %s && echo 1 > %s/enable", tpg, tpg);
}

void cure_no_listener(const struct system *sys, const struct srp_export *exp)
{
	if (sys->driver == DRIVER_OURS && targetcli_works(sys))
		cure("targetcli %s set attribute rdma_cm_port=%d",
		     targetcli_path(exp), SUGGESTED_LISTENER);
	else
		cure("echo %d > " LISTENER_FILE, SUGGESTED_LISTENER);
}

static void cure_link(const char *dir, const char *target)
{
	dir = shell_word(dir);
	cure("mkdir -p %s && ln -s %s %s/", dir, shell_word(target), dir);
}

/* Only the administrator knows which disk may be exported, so offer a new one. */
void cure_no_lun(const struct system *sys, const struct srp_export *exp)
{
	const char *core = LIO_DIR "/core/fileio_0/" SAMPLE_DISK;
	struct path_list made = fs_glob(LIO_DIR "/core/fileio_*/" SAMPLE_DISK);

	because("These commands export a 1 GiB file, " SAMPLE_FILE ".");
	if (targetcli_works(sys)) {
		because("To export a disk instead, give \"luns create\" its /dev path.");
		if (!made.count)
			cure("targetcli /backstores/fileio create " SAMPLE_DISK
			     " " SAMPLE_FILE " 1G write_back=false");
		cure("targetcli %s/luns create /backstores/fileio/" SAMPLE_DISK,
		     targetcli_path(exp));
		return;
	}
	if (made.count)
		core = made.paths[0];
	else
		cure("d=%s && mkdir -p $d && echo fd_dev_name=" SAMPLE_FILE
		     ",fd_dev_size=1073741824 > $d/control && cat /proc/sys/kernel/random/uuid > $d/wwn/vpd_unit_serial && echo 1 > $d/enable",
		     core);
	cure_link(format("%s/lun/lun_0", exp->path), core);
}

void cure_no_mapping(const struct system *sys, const struct srp_export *exp,
		     const struct acl *acl)
{
	const struct lun *lun = &exp->luns[0];

	if (targetcli_works(sys))
		cure("targetcli %s/acls/%s create 0 %u", targetcli_path(exp),
		     name_in_targetcli(acl->name), lun->number);
	else
		cure_link(format("%s/lun_0", acl->path), lun->path);
}

/* The target can't know which of the initiator's ports leads to it. */
const char *login_command(const char *login_line)
{
	return format(
		"modprobe ib_srp; for f in /sys/class/infiniband_srp/*/add_target; do echo %s > $f && break; done",
		shell_word(login_line));
}

void cure_not_logged_in(const struct system *sys, const struct port *port)
{
	const char *line = system_login_line(sys, port);

	if (line)
		cure_on(ON_INITIATOR, NULL, "%s", login_command(line));
}
