// SPDX-License-Identifier: GPL-2.0
/* One snapshot of everything that doctor and status report on. */
#include <string.h>

#include "fs.h"
#include "names.h"
#include "system.h"
#include "watchdog.h"

/* ib_srp asks for IUs of this length unless it is told otherwise. */
#define LINUX_IU_LEN 8260
#define IPV4_PREFIX "00000000000000000000ffff"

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
	sys->sessions = records_load("sessions");
	sys->refusals = records_load("refusals");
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

const char *system_why_no_sessions(const struct system *sys)
{
	if (sys->driver == DRIVER_NONE)
		return "the ib_srpt module is not loaded";
	if (sys->driver != DRIVER_OURS)
		return "the loaded ib_srpt is not srpt-ng";
	if (watchdog_stalled(STATUS_DIR))
		return "the module does not answer";
	if (fs_was_denied())
		return "only root has the privileges to read " STATUS_DIR;
	return "debugfs is not mounted on /sys/kernel/debug";
}

bool system_exports_port(const struct system *sys, const struct port *port)
{
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (exp->port == port)
			return true;
	return false;
}

static const char *iu_option(const struct system *sys)
{
	if (!sys->max_iu_len || sys->max_iu_len >= LINUX_IU_LEN)
		return "";
	return format(",max_it_iu_size=%u", sys->max_iu_len);
}

/* Such an ACL admits its initiator only if the login has no extension. */
static bool has_plain_port_id(const struct srp_export *exp)
{
	for_each(acl, exp->acls, exp->nr_acls) {
		const char *digits = name_digits(acl->name);

		if (strspn(digits, "0") >= GUID_DIGITS &&
		    strncmp(digits, IPV4_PREFIX, strlen(IPV4_PREFIX)))
			return true;
	}
	return false;
}

/* ib_srp takes a second login from one port only with another port ID. */
static const char *extension_option(const struct system *sys,
				    const struct port *port)
{
	bool is_first = true;

	for_each(exp, sys->exports.exports, sys->exports.count) {
		if (exp->port == port && has_plain_port_id(exp))
			return "";
		if (exp->port && exp->port < port)
			is_first = false;
	}
	return is_first ? "" : format(",initiator_ext=%s", port->guid);
}

/* What Linux's ib_srp takes in add_target, or NULL if it has no way in yet. */
const char *system_login_line(const struct system *sys, const struct port *port)
{
	const char *guid = sys->service_guid;
	const char *service_id, *ids, *options;
	unsigned int pkey;

	if (!guid || !port)
		return NULL;
	ids = format("id_ext=%s,ioc_guid=%s", guid, guid);
	options = format("%s%s", extension_option(sys, port), iu_option(sys));
	if (!port->infiniband) {
		if (!sys->listener || !port->address)
			return NULL;
		return format("%s,dest=%s:%u%s", ids, port->address,
			      sys->listener, options);
	}
	service_id = record_text(port->status, "service_id");
	pkey = fs_number(port->path, "pkeys/0") ?: 0xffff;
	return format("%s,dgid=%s,pkey=%x,service_id=%s%s", ids, port->gid,
		      pkey, *service_id ? service_id : guid, options);
}

bool session_in_export(const struct record *session,
		       const struct srp_export *exp)
{
	return exp->tpg && record_is(session, "target", exp->target) &&
	       record_is(session, "tpg", exp->tpg);
}
