// SPDX-License-Identifier: GPL-2.0
/* The host's software: privileges, which ib_srpt is loaded, and targetcli. */
#include <string.h>
#include <unistd.h>

#include "checks.h"
#include "cures.h"
#include "distro.h"
#include "fs.h"
#include "modfile.h"
#include "watchdog.h"

#define DKMS_NAME "srpt-ng"
/* The usual file may hold disks that are absent now, so a reload leaves it be. */
#define RELOAD_FILE "/run/srpt-ng-reload.json"
/* "targetctl clear" fails in rtslib 2.2.0 to 2.2.3. */
#define CLEAR_LIO "echo {} | targetctl restore /dev/stdin"

void check_access(const struct system *sys)
{
	if (fs_was_denied() || (fs_is_live() && geteuid())) {
		finding(LEVEL_WARNING, "privileges",
			"not running as root, so this report is incomplete");
		because("Sessions, refusals, the far end of each cable and the saved configuration need root's privileges.");
		cure("sudo srptctl doctor");
	} else if (watchdog_stalled(STATUS_DIR)) {
		finding(LEVEL_ERROR, "debugfs", "%s does not answer",
			watchdog_stalled(STATUS_DIR));
		because("The module is stuck, so sessions and refusals are unknown.");
		cure_on(ON_TARGET, "shows what it waits for",
			"dmesg | grep -A30 'blocked for more'");
	} else if (sys->driver == DRIVER_OURS && !sys->sessions.readable) {
		finding(LEVEL_WARNING, "debugfs",
			"sessions and refusals can't be read");
		because("The module shows them in " STATUS_DIR
			", but debugfs is not mounted.");
		cure("mount -t debugfs none /sys/kernel/debug");
	}
}

/* Says whether the ports and the running configuration could be read in full. */
bool check_stalls(void)
{
	const char *config = watchdog_stalled(LIO_DIR);
	const char *port = watchdog_stalled(RDMA_CLASS_DIR);

	if (!config && !port)
		return true;
	finding(LEVEL_ERROR, config ? "configfs" : "card", "%s does not answer",
		config ?: port);
	if (config)
		because("LIO locks it while a change waits for a stalled disk, as deleting a LUN does. The change ends when the disk answers or fails.");
	else
		because("The card or its driver is stuck; see the kernel's log.");
	because("Meanwhile, exports and the saved configuration can't be checked.");
	return false;
}

static void cure_not_installed(void)
{
	struct path_list sources = fs_glob("/usr/src/" DKMS_NAME "-[0-9]*");
	const char *headers = distro_install_headers();

	if (headers)
		cure_on(ON_TARGET, "DKMS needs this kernel's headers", "%s",
			headers);
	if (sources.count)
		cure("dkms install --force " DKMS_NAME "/%s",
		     base_name(sources.paths[sources.count - 1]) +
			     strlen(DKMS_NAME "-"));
	else
		cure_on(ON_TARGET, "in srpt-ng's source directory",
			"make dkms-install");
}

static void report_other_module(const struct system *sys, struct modfile file)
{
	if (sys->driver == DRIVER_STUB)
		finding(LEVEL_WARNING, "module",
			"the loaded ib_srpt is an empty stub, as a vendor's OFED installs");
	else
		finding(LEVEL_WARNING, "module",
			"the loaded ib_srpt is not srpt-ng, but the kernel's own or a copy of it");

	if (file.ours) {
		because("It was loaded before srpt-ng was installed as %s.",
			file.path);
	} else {
		because("The file that modprobe picks is %s.",
			file.path ?: "missing");
		cure_not_installed();
	}
	if (fs_exists(FABRIC_DIR))
		cure_on(ON_TARGET, "disconnects the initiators of every fabric",
			"targetctl save " RELOAD_FILE " && " CLEAR_LIO
			" && rmdir " FABRIC_DIR
			" && rmmod ib_srpt && modprobe ib_srpt rdma_cm_port=%u && targetctl restore " RELOAD_FILE,
			sys->listener);
	else
		cure("rmmod ib_srpt && modprobe ib_srpt");
}

static void report_our_module(const struct system *sys, struct modfile file)
{
	finding(LEVEL_OK, "module", "srpt-ng %s is loaded", sys->version ?: "");
	if (file.path && !file.ours) {
		finding(LEVEL_ADVICE, "module", "srpt-ng is not installed");
		because("After a reboot, modprobe loads %s instead.",
			file.path);
		cure_not_installed();
	}
	if (!fs_exists(LIO_DIR)) {
		finding(LEVEL_WARNING, "configfs", "configfs is not mounted");
		because("Exports can be neither seen nor made without it.");
		cure("mount -t configfs none /sys/kernel/config");
	}
}

static void explain_signatures(void)
{
	const char *lockdown = fs_text("/sys/kernel/security", "lockdown");

	if (strcmp(fs_text("/sys/module/module", "parameters/sig_enforce"),
		   "Y") &&
	    (!*lockdown || strstr(lockdown, "[none]")))
		return;
	because("This kernel loads only modules whose key it trusts, as under Secure Boot. If modprobe says \"Key was rejected by service\", enrol the key that DKMS signs with.");
	cure_on(ON_TARGET,
		"then reboot, and choose \"Enroll MOK\" on the console",
		"mokutil --import %s", distro_signing_key());
}

void check_module(const struct system *sys)
{
	struct modfile file = modfile_find();

	if (sys->driver == DRIVER_OURS) {
		report_our_module(sys, file);
	} else if (sys->driver != DRIVER_NONE) {
		report_other_module(sys, file);
	} else {
		finding(LEVEL_WARNING, "module",
			"the ib_srpt module is not loaded");
		if (file.path)
			because("The file that modprobe picks is %s.",
				file.path);
		if (!file.ours) {
			because("srpt-ng is not installed for this kernel.");
			cure_not_installed();
		}
		cure("modprobe ib_srpt");
		if (file.ours)
			explain_signatures();
	}
}

void check_tools(const struct system *sys)
{
	const char *version = rtslib_broken_version();
	const char *obstacle = targetcli_obstacle(sys);

	if (!targetcli_installed()) {
		finding(LEVEL_ADVICE, "targetcli",
			"targetcli is not installed");
		because("It is the usual way to make and save exports.");
		cure("%s", distro_install_targetcli());
	} else if (version) {
		finding(LEVEL_WARNING, "targetcli",
			"targetcli shows no /srpt, because rtslib %s can't see RDMA ports",
			version);
		because("Releases 2.2.0 to 2.2.3 have this bug. configfs is not affected, so the commands in this report use it.");
		because("srptctl's own commands work.");
		cure_on(ON_TARGET, "once there is a later release", "%s",
			distro_upgrade_rtslib());
	} else if (obstacle) {
		finding(LEVEL_ADVICE, "targetcli", "targetcli can't handle %s",
			obstacle);
		because("It needs targets and ACLs named 0x and 32 lower-case hex digits, one TPG named tpgt_1, and mapped LUNs up to 255. Anything else serves, but may break ls and saveconfig, so the commands in this report use configfs.");
	}
}
