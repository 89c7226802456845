// SPDX-License-Identifier: GPL-2.0
/* "srptctl status --json". Documentation/srptctl.rst describes the keys. */
#include "arena.h"
#include "login.h"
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
	static const char *const limits[] = { "limit_iops", "limit_mbps",
					      "limit_depth" };
	struct json_object *luns;

	json_add_text(object, "name", acl->name);
	json_add_text(object, "tag", *acl->tag ? acl->tag : NULL);
	json_add_flag(object, "blocked", acl_is_blocked(acl));
	for_each(limit, limits, ARRAY_SIZE(limits))
		json_add_number(object, *limit,
				record_number(&acl->attributes, *limit));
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
	json_add_flag(object, "fenced", exp->fenced);
	json_add_text(object, "role", exp->role);
	json_add_flag(object, "demo_mode", exp->demo_mode);
	json_add_text(object, "login", login_line(sys, port));
	array = json_add_array(object, "luns");
	for_each(lun, exp->luns, exp->nr_luns) {
		struct json_object *entry = json_append_object(array);

		json_add_number(entry, "lun", lun->number);
		json_add_text(entry, "backstore", lun->backstore);
		json_add_text(entry, "wwid", backstore_wwid(lun->store));
	}
	array = json_add_array(object, "acls");
	for_each(acl, exp->acls, exp->nr_acls)
		add_acl(json_append_object(array), acl);
}

/* A module from before an upgrade counts a host's probes among its errors. */
uint64_t session_failures(const struct record *session)
{
	return record_number(session, *record_text(session, "failures") ?
					      "failures" :
					      "errors");
}

void status_add_initiator(struct json_object *object,
			  const struct host_list *hosts,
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

	json_add_text(object, "host", session_host_name(hosts, session));
	json_add_text(object, "port_id", record_text(session, "initiator_id"));
	json_add_text(object, "port_guid",
		      record_text(session, "initiator_guid"));
	json_add_flag(object, "demo_mode", record_number(session, "dynamic"));
	for_each(key, texts, ARRAY_SIZE(texts))
		json_add_text(object, *key, record_text(session, *key));
	for_each(key, numbers, ARRAY_SIZE(numbers))
		json_add_number(object, *key, record_number(session, *key));
	json_add_number(object, "failures", session_failures(session));
}

void status_add_account(struct json_object *object,
			const struct account *account)
{
	json_add_text(object, "host", account->host->name);
	json_add_number(object, "lun", account->lun);
	json_add_text(object, "backstore", account->backstore);
	json_add_number(object, "in_flight", account->in_flight);
	json_add_number(object, "oldest_us", account->oldest_us);
	json_add_text(object, "oldest_in",
		      account->in_flight ? stage_names[account->oldest_in] :
					   NULL);
	json_add_number(object, "waiting", account->waiting);
	json_add_text(object, "waits_for",
		      *account->waits_for ? account->waits_for : NULL);
	for (enum item item = 0; item < NR_ITEMS; item++)
		json_add_number(object, item_names[item], account->items[item]);
}

static void add_host(struct json_object *object, const struct host *host)
{
	struct json_object *luns;

	json_add_text(object, "name", host->name);
	json_add_number(object, "paths", host->nr_up);
	json_add_number(object, "paths_expected", host->nr_routes);
	luns = json_add_array(object, "luns");
	for_each(account, host->luns, host->nr_luns)
		status_add_account(json_append_object(luns), account);
}

static void add_gateway(struct json_object *object,
			const struct gateway *gateway)
{
	struct json_object *ports;

	json_add_text(object, "name", gateway->name);
	json_add_flag(object, "local", gateway->local);
	json_add_text(object, "role", gateway->role);
	ports = json_add_array(object, "ports");
	for_each(port, gateway->ports.words, gateway->ports.count)
		json_add_text(json_append_object(ports), "target", *port);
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

	part = json_add_array(document, "gateways");
	for_each(gateway, sys->cluster.gateways, sys->cluster.nr_gateways)
		add_gateway(json_append_object(part), gateway);

	json_add_text(document, "initiators_unknown",
		      sys->sessions.readable ? NULL : system_why_no_status());
	part = json_add_array(document, "initiators");
	for_each(session, sys->sessions.records, sys->sessions.count)
		status_add_initiator(json_append_object(part), &sys->hosts,
				     session);
	part = json_add_array(document, "hosts");
	for_each(host, sys->hosts.hosts, sys->hosts.count)
		add_host(json_append_object(part), host);
	return document;
}
