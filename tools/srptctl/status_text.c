// SPDX-License-Identifier: GPL-2.0
/* "srptctl status", for people. */
#include <inttypes.h>
#include <stdio.h>

#include "cures.h"
#include "fs.h"
#include "login.h"
#include "names.h"
#include "output.h"
#include "status.h"
#include "waits.h"
#include "watchdog.h"

/* Every line goes through here, so that no name can drive the terminal. */
static __printf(1, 2) void line(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	puts(printable(vformat(fmt, args)));
	va_end(args);
}

static void heading(const char *title, size_t count, const char *none)
{
	printf("\n%s\n", paint(BOLD, title));
	if (!count)
		line("  %s", none);
}

static void print_port(const struct port *port)
{
	line("  %s: %s, %s, %s%s", port->label, port->link,
	     port_state_name(port), port->rate,
	     record_is(port->status, "advertised", "1") ? ", advertised" : "");
	line("    target name ib.%s, GUID %s%s%s", port->gid, port->guid,
	     port->address ? ", address " : "", port->address ?: "");
}

static void print_acl(const struct acl *acl)
{
	printf("    ACL %s%s:%s", printable(name_shown(acl->name)),
	       *acl->tag ? format(" (%s)", printable(acl->tag)) : "",
	       acl->nr_luns ? "" : " no mapped LUN");
	for_each(mapped, acl->luns, acl->nr_luns)
		printf("%s %u=%s (%s)", mapped == acl->luns ? "" : ",",
		       mapped->number,
		       printable(base_name(mapped->lun->backstore)),
		       mapped->read_only ? "ro" : "rw");
	for_each(field, acl->attributes.fields, acl->attributes.count)
		if (record_number(&acl->attributes, field->key))
			printf("; %s=%s", printable(field->key),
			       printable(field->value));
	putchar('\n');
}

static void print_export(const struct system *sys, const struct srp_export *exp)
{
	const char *login = login_line(sys, exp->port);

	line("  %s: %s, %s%s%s", exp->label,
	     exp->port ? exp->port->label : "has no port",
	     exp->enabled ? "enabled" : "disabled",
	     exp->fenced ? ", fenced" : "",
	     exp->demo_mode ? ", demo mode" : "");
	for_each(lun, exp->luns, exp->nr_luns)
		line("    LUN %u: %s", lun->number, lun->backstore);
	for_each(acl, exp->acls, exp->nr_acls)
		print_acl(acl);
	if (login)
		line("    Linux login: %s", login_command(login));
}

static const char *session_state(const struct system *sys,
				 const struct record *session)
{
	const struct host *host = session_host(&sys->hosts, session);
	const char *state = record_text(session, "state");

	for (size_t i = 0; host && i < host->nr_luns; i++) {
		const struct account *own = accounts_find(
			&sys->hosts.accounts, record_number(session, "path"),
			host->luns[i].lun, host->luns[i].backstore);

		if (own && own->oldest_us >= STALLED_US)
			return record_is(session, "state", "live") ?
				       "stalled" :
				       format("%s, and stalled", state);
	}
	return state;
}

static void print_session(const struct system *sys,
			  const struct record *session)
{
	line("    %s: port GUID %s, address %s, %s",
	     record_text(session, "initiator_id"),
	     record_text(session, "initiator_guid"),
	     record_text(session, "address"), session_state(sys, session));
	line("      on %s port %s, %s, %s%s", record_text(session, "device"),
	     record_text(session, "port"),
	     plural(record_number(session, "channels"), "channel"),
	     record_number(session, "dynamic") ? "demo mode as " : "ACL ",
	     name_shown(record_text(session, "acl")));
	line("      %s, %.1f MB read, %.1f MB written, %s",
	     plural(record_number(session, "commands"), "command"),
	     record_number(session, "read_bytes") / 1e6,
	     record_number(session, "write_bytes") / 1e6,
	     plural(session_failures(session), "error"));
}

/* A host may have hundreds of LUNs, so only those with trouble get a line. */
static void print_trouble(const struct account *account)
{
	const uint64_t *items = account->items;
	bool stalled = account->oldest_us >= STALLED_US;

	if (!stalled && !account_failures(account) && !items[ABORTED] &&
	    !items[ABORT_REQUESTS] && !items[RESETS])
		return;
	line("    LUN %" PRIu64 " (%s): %s; %s and %s received; %s aborted",
	     account->lun, base_name(account->backstore),
	     plural(account_failures(account), "error"),
	     plural(items[ABORT_REQUESTS], "abort"),
	     plural(items[RESETS], "reset"), plural(items[ABORTED], "command"));
	if (stalled)
		line("      %s in flight; the oldest is %s, and has waited %s",
		     plural(account->in_flight, "command"),
		     stage_places[account->oldest_in],
		     duration(account->oldest_us));
	if (stalled && account->waiting)
		line("      %s", waits_text(account));
}

/* With no @host, this prints the sessions whose host is unknown. */
static void print_sessions(const struct system *sys, const struct host *host)
{
	for_each(session, sys->sessions.records, sys->sessions.count)
		if (session_host(&sys->hosts, session) == host)
			print_session(sys, session);
}

static void print_host(const struct system *sys, const struct host *host)
{
	line("  %s: %zu of %s up", host->name, host->nr_up,
	     plural(host->nr_routes, "path"));
	print_sessions(sys, host);
	for_each(route, host->routes, host->nr_routes)
		if (!route->up)
			line("    down: %s", route->label);
	for_each(account, host->luns, host->nr_luns)
		print_trouble(account);
}

static void print_gateways(const struct cluster *cluster)
{
	heading("Gateways", cluster->nr_gateways,
		"unknown, since " CLUSTER_FILE " can't be used");
	for_each(gateway, cluster->gateways, cluster->nr_gateways) {
		line("  %s%s: %s", gateway->name,
		     gateway->local ? " (this one)" : "", gateway->role);
		for_each(port, gateway->ports.words, gateway->ports.count)
			line("    port %s", *port);
	}
}

void status_print(const struct system *sys)
{
	line("Driver: %s%s%s", system_driver_name(sys), sys->version ? " " : "",
	     sys->version ?: "");
	if (watchdog_stalled(""))
		line("This is incomplete, since %s does not answer.",
		     watchdog_stalled(""));

	heading("Ports", sys->ports.count, "there is no RDMA device");
	for_each(port, sys->ports.ports, sys->ports.count)
		print_port(port);

	if (sys->cluster.exists)
		print_gateways(&sys->cluster);

	heading("Exports", sys->exports.count,
		"none; \"srptctl doctor\" says how to make one");
	for_each(exp, sys->exports.exports, sys->exports.count)
		print_export(sys, exp);

	heading("Initiators", sys->sessions.count,
		sys->sessions.readable ?
			"none logged in" :
			format("unknown: %s", system_why_no_status()));
	for_each(host, sys->hosts.hosts,
		 sys->hosts.readable ? sys->hosts.count : 0)
		print_host(sys, host);
	print_sessions(sys, NULL);
}
