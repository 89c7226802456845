// SPDX-License-Identifier: GPL-2.0
/* One snapshot of everything that doctor and status report on. */
#include "fs.h"
#include "names.h"
#include "system.h"
#include "watchdog.h"

/* Vendors' stubs have a version too, so only the parameters tell them apart. */
static enum driver loaded_driver(void)
{
	if (fs_exists(MODULE_DIR "/parameters/max_half_open"))
		return DRIVER_OURS;
	if (fs_exists(MODULE_DIR "/parameters/srpt_service_guid"))
		return DRIVER_STOCK;
	return fs_exists(MODULE_DIR) ? DRIVER_STUB : DRIVER_NONE;
}

void system_load(struct system *sys)
{
	const char *guid =
		name_guid(fs_text(MODULE_DIR, "parameters/srpt_service_guid"));

	sys->driver = loaded_driver();
	sys->version = fs_load(MODULE_DIR "/version");
	sys->service_guid = name_is_zero(guid) ? NULL : guid;
	if (fs_exists(LISTENER_FILE))
		sys->listener =
			fs_number(FABRIC_DIR, "discovery_auth/rdma_cm_port");
	else
		sys->listener =
			fs_number(MODULE_DIR, "parameters/rdma_cm_port");
	sys->max_iu_len = fs_number(MODULE_DIR, "parameters/srp_max_req_size");
	sys->ports = ports_load();
	sys->backstores = backstores_load();
	sys->exports = exports_load(&sys->ports, &sys->backstores);
	sys->cluster = cluster_load(&sys->exports);
	sys->sessions = records_load("sessions");
	sys->refusals = records_load("refusals");
	sys->hosts = hosts_load(&sys->ports, &sys->exports);
	hosts_add_up(&sys->hosts, accounts_parse(fs_load(STATUS_DIR "/luns")));
}

const char *system_driver_name(const struct system *sys)
{
	static const char *const names[] = {
		[DRIVER_NONE] = "none",
		[DRIVER_STUB] = "stub",
		[DRIVER_STOCK] = "in-tree",
		[DRIVER_OURS] = "srpt-ng",
	};

	return names[sys->driver];
}

/* Explains why one of the module's status files could not be read. */
const char *system_why_no_status(void)
{
	enum driver driver = loaded_driver();

	if (driver == DRIVER_NONE)
		return "the ib_srpt module is not loaded";
	if (driver != DRIVER_OURS)
		return "the loaded ib_srpt is not srpt-ng";
	if (watchdog_stalled(STATUS_DIR))
		return "the module does not answer";
	if (fs_was_denied())
		return "only root has the privileges to read " STATUS_DIR;
	if (fs_exists(STATUS_DIR "/sessions"))
		return "the loaded srpt-ng is older than this srptctl";
	return "debugfs is not mounted on /sys/kernel/debug";
}

bool system_exports_port(const struct system *sys, const struct port *port)
{
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (exp->port == port)
			return true;
	return false;
}

bool session_in_export(const struct record *session,
		       const struct srp_export *exp)
{
	return exp->tpg && record_is(session, "target", exp->target) &&
	       record_is(session, "tpg", exp->tpg);
}
