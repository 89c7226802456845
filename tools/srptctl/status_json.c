// SPDX-License-Identifier: GPL-2.0
/* "srptctl status --json". Documentation/srptctl.rst describes the keys. */
#include "arena.h"
#include "output.h"
#include "status.h"
#include "watchdog.h"

static void add_port(struct json_object *object, const struct port *port)
{
	json_add_text(object, "device", port->device);
	json_add_number(object, "port", port->number);
	json_add_text(object, "link", port->link);
	json_add_text(object, "state", port_state_name(port));
	json_add_text(object, "rate", port->rate);
	json_add_number(object, "lid", port->lid);
	json_add_text(object, "guid", port->guid);
	json_add_text(object, "gid", port->gid);
	json_add_text(object, "netdev", port->netdev);
	json_add_text(object, "address", port->address);
	json_add_flag(object, "advertised",
		      record_is(port->status, "advertised", "1"));
}

static void add_ports(struct json_object *document, const struct system *sys)
{
	struct json_object *ports = json_add_array(document, "ports");

	for_each(port, sys->ports.ports, sys->ports.count)
		add_port(json_append_object(ports), port);
}

static void add_acl(struct json_object *object, const struct acl *acl)
{
	struct json_object *luns;

	json_add_text(object, "name", acl->name);
	luns = json_add_array(object, "luns");
	for_each(mapped, acl->luns, acl->nr_luns) {
		struct json_object *entry = json_append_object(luns);

		json_add_number(entry, "lun", mapped->number);
		json_add_number(entry, "tpg_lun", mapped->lun->number);
		json_add_flag(entry, "read_only", mapped->read_only);
	}
}

static void add_export(struct json_object *object, const struct system *sys,
		       const struct srp_export *exp)
{
	const struct port *port = exp->port;
	struct json_object *array;

	json_add_text(object, "target", exp->target);
	json_add_text(object, "tpg", exp->tpg);
	json_add_text(object, "port_guid", port ? port->guid : NULL);
	json_add_flag(object, "enabled", exp->enabled);
	json_add_flag(object, "demo_mode", exp->demo_mode);
	json_add_text(object, "login", system_login_line(sys, port));
	array = json_add_array(object, "luns");
	for_each(lun, exp->luns, exp->nr_luns) {
		struct json_object *entry = json_append_object(array);

		json_add_number(entry, "lun", lun->number);
		json_add_text(entry, "backstore", lun->backstore);
		json_add_text(entry, "wwid", lun_wwid(lun));
	}
	array = json_add_array(object, "acls");
	for_each(acl, exp->acls, exp->nr_acls)
		add_acl(json_append_object(array), acl);
}

void status_add_initiator(struct json_object *object,
			  const struct record *session)
{
	static const char *const texts[] = {
		"address", "target", "tpg", "acl", "device", "cm", "state",
	};
	static const char *const numbers[] = {
		"id",		"port",	       "channels",     "credits",
		"credit_limit", "commands",    "read_bytes",   "write_bytes",
		"errors",	"aborts",      "credit_waits", "sq_waits",
		"buffer_waits", "pool_misses",
	};

	json_add_text(object, "port_id", record_text(session, "initiator_id"));
	json_add_text(object, "port_guid",
		      record_text(session, "initiator_guid"));
	json_add_flag(object, "demo_mode", record_number(session, "dynamic"));
	for_each(key, texts, ARRAY_SIZE(texts))
		json_add_text(object, *key, record_text(session, *key));
	for_each(key, numbers, ARRAY_SIZE(numbers))
		json_add_number(object, *key, record_number(session, *key));
}

struct json_object *status_to_json(const struct system *sys)
{
	struct json_object *document = json_new_document();
	struct json_object *part = json_add_object(document, "module");

	json_add_text(part, "driver", system_driver_name(sys));
	json_add_text(part, "version", sys->version);
	json_add_text(part, "service_guid", sys->service_guid);
	json_add_number(part, "rdma_cm_port", sys->listener);

	json_add_text(document, "stalled_path", watchdog_stalled(""));
	add_ports(document, sys);
	part = json_add_array(document, "exports");
	for_each(exp, sys->exports.exports, sys->exports.count)
		add_export(json_append_object(part), sys, exp);

	json_add_text(document, "initiators_unknown",
		      sys->sessions.readable ? NULL :
					       system_why_no_sessions(sys));
	part = json_add_array(document, "initiators");
	for_each(session, sys->sessions.records, sys->sessions.count)
		status_add_initiator(json_append_object(part), session);
	return document;
}
