// SPDX-License-Identifier: GPL-2.0
/*
 * Commands that change the configuration, for the administrator to paste:
 * targetcli's wherever it can do the job, and plain configfs otherwise.
 */
#include <fnmatch.h>
#include <string.h>

#include "compare.h"
#include "cures.h"
#include "fs.h"
#include "login.h"
#include "names.h"
#include "output.h"
#include "report.h"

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
		if (mapped->number > RTSLIB_MAX_MAPPED_LUN)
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

void cure_moved_target(const struct system *sys, const struct srp_export *exp,
		       const struct port *port)
{
	if (targetcli_obstacle(sys)) {
		because("If the card was replaced, make its LUNs and ACLs again under the name 0x%s, which is %s.",
			port->gid, port->label);
		return;
	}
	cure_on(ON_TARGET,
		format("if the card was replaced; moves the LUNs and ACLs to %s",
		       port->label),
		"srptctl replace %s ib.%s", name_in_targetcli(exp->target),
		port->gid);
}

void cure_no_listener(const struct system *sys, const struct srp_export *exp)
{
	if (sys->driver == DRIVER_OURS && targetcli_works(sys))
		cure("targetcli %s set attribute rdma_cm_port=%d",
		     targetcli_path(exp), SUGGESTED_LISTENER);
	else
		cure("echo %d > " LISTENER_FILE, SUGGESTED_LISTENER);
}

void cure_disabled(const struct srp_export *exp)
{
	cure("echo 1 > %s", shell_word(format("%s/enable", exp->path)));
}

/* Pasting it admits whoever knocked, so that is for a person to judge. */
void cure_no_acl(const struct system *sys, const struct srp_export *exp,
		 const char *gid)
{
	const char *caveat = "if this initiator is yours; it gets no LUN yet";

	if (targetcli_works(sys))
		cure_on(ON_TARGET, caveat,
			"targetcli %s/acls create ib.%s add_mapped_luns=false",
			targetcli_path(exp), name_digits(gid));
	else
		cure_on(ON_TARGET, caveat, "mkdir %s",
			shell_word(format("%s/acls/0x%s", exp->path,
					  name_digits(gid))));
}

static const char *link_command(const char *dir, const char *target)
{
	dir = shell_word(dir);
	return format("mkdir -p %s && ln -s %s %s/", dir, shell_word(target),
		      dir);
}

/* A new LUN or mapping would take the number of one that is still to come. */
static bool defer_to_saved(const struct system *sys)
{
	if (!saved_may_hold_more(sys))
		return false;
	because("The saved configuration has more than is running, so see to that first.");
	return true;
}

/* Only the administrator knows which disk may be exported, so offer a new one. */
void cure_no_lun(const struct system *sys, const struct srp_export *exp)
{
	const char *core = LIO_DIR "/core/fileio_0/" SAMPLE_DISK;
	struct path_list made = fs_glob(LIO_DIR "/core/fileio_*/" SAMPLE_DISK);

	if (defer_to_saved(sys))
		return;
	because("These commands export a 1 GiB file, " SAMPLE_FILE ".");
	if (targetcli_works(sys)) {
		because("To export a disk instead, give \"luns create\" its /dev path.");
		if (!made.count)
			cure("targetcli /backstores/fileio create " SAMPLE_DISK
			     " " SAMPLE_FILE " 1G write_back=false");
		cure("targetcli %s/luns create /backstores/fileio/" SAMPLE_DISK
		     " add_mapped_luns=false",
		     targetcli_path(exp));
		return;
	}
	if (made.count)
		core = made.paths[0];
	else
		cure("truncate -s '>1G' " SAMPLE_FILE
		     " && d=%s && mkdir -p $d && echo fd_dev_name=" SAMPLE_FILE
		     ",fd_dev_size=1073741824 > $d/control && cat /proc/sys/kernel/random/uuid > $d/wwn/vpd_unit_serial && echo 1 > $d/enable",
		     core);
	cure("%s", link_command(format("%s/lun/lun_0", exp->path), core));
}

/* Returns a LUN that no ACL maps, or failing that the first. */
static const struct lun *least_used_lun(const struct srp_export *exp,
					bool *shared)
{
	bool *mapped = arena_alloc(exp->nr_luns, sizeof(*mapped));
	const bool *unused;

	for_each(acl, exp->acls, exp->nr_acls)
		for_each(mapping, acl->luns, acl->nr_luns)
			mapped[mapping->lun - exp->luns] = true;
	unused = memchr(mapped, false, exp->nr_luns);
	*shared = !unused;
	return &exp->luns[unused ? unused - mapped : 0];
}

void cure_no_mapping(const struct system *sys, const struct srp_export *exp,
		     const struct acl *acl)
{
	const char *caveat, *command;
	const struct lun *lun;
	bool shared;

	if (defer_to_saved(sys))
		return;
	lun = least_used_lun(exp, &shared);
	caveat = shared ? format("only if it is to share %s with other ACLs",
				 base_name(lun->backstore)) :
			  NULL;
	because("This gives it %s.", lun->store->id);
	if (targetcli_works(sys))
		command = format("targetcli %s/acls/%s create 0 %u",
				 targetcli_path(exp),
				 name_in_targetcli(acl->name), lun->number);
	else
		command =
			link_command(format("%s/lun_0", acl->path), lun->path);
	cure_on(ON_TARGET, caveat, "%s", command);
	cure_rescan();
}

void cure_rescan(void)
{
	cure_on(ON_INITIATOR, "if it is logged in",
		"for h in /sys/class/srp_host/*; do echo '- - -' > /sys/class/scsi_host/${h##*/}/scan; done");
}

/* With @keep_copy, the file holds text that could not be understood. */
void cure_unsaved(const struct system *sys, bool keep_copy)
{
	const char *file = sys->saved.file, *save = "targetcli saveconfig";

	if (targetcli_obstacle(sys)) {
		because("rtslib can't save these names; make the export from a boot script instead.");
		return;
	}
	/* Merely starting targetcli enables every TPG. */
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (!exp->enabled)
			save = "targetctl save";
	if (keep_copy)
		cure_on(ON_TARGET, "if all that it should hold is running",
			"cp -p --backup=numbered %s %s.damaged && %s", file,
			file, save);
	else
		cure("%s", save);
}

/* The target can't know which of the initiator's ports leads to it. */
const char *login_command(const char *line)
{
	return format(
		"modprobe ib_srp; for f in /sys/class/infiniband_srp/*/add_target; do echo %s > $f && break; done",
		shell_word(line));
}

void cure_not_logged_in(const struct system *sys, const struct port *port)
{
	const char *line = login_line(sys, port);

	if (line && port_is_active(port))
		cure_on(ON_INITIATOR, NULL, "%s", login_command(line));
}
