// SPDX-License-Identifier: GPL-2.0
/* Each export: target, enable, listener, LUNs and ACLs. */
#include <string.h>

#include "checks.h"
#include "cures.h"
#include "distro.h"
#include "fs.h"
#include "names.h"
#include "output.h"

/* An empty target is no obstacle, since LUNs and ACLs can move into it. */
static bool is_free(const struct system *sys, const struct port *port)
{
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (exp->port == port && !export_is_empty(exp))
			return false;
	return !name_is_zero(port->gid);
}

/* A port that is up and has no target, InfiniBand first; failing that, any. */
static const struct port *suggest_port(const struct system *sys)
{
	const struct port *best = NULL;
	int best_score = -1;

	for_each(port, sys->ports.ports, sys->ports.count) {
		int score = 2 * port_is_active(port) + port->infiniband;

		if (score > best_score && is_free(sys, port)) {
			best = port;
			best_score = score;
		}
	}
	return best;
}

static void suggest_target(const struct system *sys)
{
	const struct port *port = suggest_port(sys);

	if (!port || system_exports_port(sys, port))
		return;
	because("A target is named after a port of this host, not of the initiator. This command exports %s; \"srptctl status\" lists every port's name.",
		port->label);
	cure_no_target(sys, port);
}

static bool is_stranded(const struct srp_export *exp)
{
	return !exp->port && !export_is_empty(exp);
}

/* A card's GUIDs rise with its ports, so old names pair with new ports in order. */
static const struct port *successor(const struct system *sys,
				    const struct srp_export *exp)
{
	size_t stranded = 0, earlier = 0, free_ports = 0;
	const struct port *paired = NULL;

	for_each(other, sys->exports.exports, sys->exports.count) {
		stranded += is_stranded(other);
		earlier += is_stranded(other) &&
			   strcmp(name_guid(other->target),
				  name_guid(exp->target)) < 0;
	}
	for_each(port, sys->ports.ports, sys->ports.count)
		if (is_free(sys, port) && free_ports++ == earlier)
			paired = port;
	return stranded == free_ports ? paired : suggest_port(sys);
}

static void check_target(const struct system *sys, const struct srp_export *exp)
{
	const struct port *port;

	if (exp->port) {
		finding(LEVEL_OK, "target", "%s is on %s", exp->label,
			exp->port->label);
		return;
	}
	finding(LEVEL_ERROR, "target", "%s has no port", exp->label);
	because("No RDMA port has this GID or GUID. If the card is late or its driver isn't loaded, the target serves as soon as it appears. Otherwise the name is wrong.");
	if (!is_stranded(exp)) {
		suggest_target(sys);
		return;
	}
	port = successor(sys, exp);
	if (port) {
		because("A target is named after a port of this host, not of the initiator.");
		cure_moved_target(sys, exp, port);
	}
}

static void check_enable(const struct srp_export *exp)
{
	if (exp->fenced) {
		finding(LEVEL_ERROR, "enable", "%s is fenced", exp->label);
		because("It admits nobody. A disk still has %s from it.",
			plural(fs_number(exp->path, "backend_commands"),
			       "command"));
		if (strcmp(exp->role, "single"))
			because("That is normal while a gateway changes its role.");
		else
			cure_on(ON_TARGET,
				"unless another server now exports its disks",
				"echo 0 > %s",
				shell_word(format("%s/fence", exp->path)));
		return;
	}
	if (exp->enabled) {
		finding(LEVEL_OK, "enable", "%s is enabled", exp->label);
		return;
	}
	finding(LEVEL_ERROR, "enable", "%s is disabled", exp->label);
	because("A disabled TPG admits nobody.");
	cure_disabled(exp);
}

static void explain_sriov(const struct port *port)
{
	const char *pci = format(RDMA_CLASS_DIR "/%s/device", port->device);
	const char *driver = fs_link(format("%s/driver", pci)) ?: "";

	if (strcmp(base_name(driver), "mlx4_core") ||
	    !fs_exists("%s/virtfn0", pci))
		return;
	because("A ConnectX-2 or 3 can't be advertised while SR-IOV is on. Unless virtual machines use the card, set \"options mlx4_core num_vfs=0\", run %s and reboot.",
		distro_update_initramfs());
	cure_on(ON_TARGET, "shows where it is set now",
		"grep -r num_vfs /etc/modprobe.d /proc/cmdline");
}

static void check_ib_listener(const struct system *sys, const struct port *port)
{
	bool no_agent = record_is(port->status, "discovery", "no-agent");

	if (record_is(port->status, "ib_cm", "0")) {
		finding(sys->listener ? LEVEL_WARNING : LEVEL_ERROR, "listener",
			"%s does not listen on the IB CM", port->label);
		because("Another service holds its service ID, or the device has no connection manager.");
		cure_on(ON_TARGET, "shows why", "dmesg | grep ib_srpt");
	} else if (no_agent ||
		   record_is(port->status, "discovery", "no-capability")) {
		finding(LEVEL_WARNING, "discovery",
			"initiators can't discover %s", port->label);
		because("%s. srp_daemon and ESXi won't find it, but a manual login works.",
			no_agent ?
				"It allows no management agent, which is usual for a virtual function" :
				"The card ignored the request to set the device-management bit");
		explain_sriov(port);
		cure_not_logged_in(sys, port);
	} else if (port->status) {
		finding(LEVEL_OK, "listener", "%s listens on the IB CM%s",
			port->label,
			record_is(port->status, "advertised", "1") ?
				", and is advertised" :
				"");
	}
}

static void check_ip_listener(const struct system *sys,
			      const struct srp_export *exp)
{
	const struct port *port = exp->port;

	if (!sys->listener) {
		finding(LEVEL_ERROR, "listener", "nothing listens on %s",
			port->label);
		because("Logins over Ethernet come through the RDMA CM, which is off until it is given a port number.");
		cure_no_listener(sys, exp);
	} else if (port->address) {
		finding(LEVEL_OK, "listener", "%s listens on %s:%u",
			port->label, port->address, sys->listener);
	} else {
		/* A link-local IPv6 address can still serve. */
		finding(LEVEL_WARNING, "listener",
			"%s has no IP address to log in to", port->label);
		because("Initiators reach an Ethernet port by its address.");
		if (port->netdev)
			cure_on(ON_TARGET, "with an address of your own",
				"ip address add 192.0.2.1/24 dev %s",
				shell_word(port->netdev));
	}
}

static void check_luns(const struct system *sys, const struct srp_export *exp)
{
	if (exp->nr_luns) {
		finding(LEVEL_OK, "luns", "%s has %s", exp->label,
			plural(exp->nr_luns, "LUN"));
		return;
	}
	finding(LEVEL_ERROR, "luns", "%s has no LUN", exp->label);
	because("There is no disk to offer.");
	cure_no_lun(sys, exp);
}

static void check_acl(const struct system *sys, const struct srp_export *exp,
		      const struct acl *acl)
{
	if (acl_is_blocked(acl)) {
		const char *host = *acl->tag ? acl->tag : name_shown(acl->name);

		finding(LEVEL_ADVICE, "acls", "%s is blocked on %s", host,
			exp->label);
		because("It keeps its disks, but can't log in.");
		cure_on(ON_TARGET, "if it may return", "srptctl unblock -- %s",
			shell_word(host));
		return;
	}
	if (acl->nr_luns) {
		finding(LEVEL_OK, "acls", "ACL %s of %s maps %s",
			name_shown(acl->name), exp->label,
			plural(acl->nr_luns, "LUN"));
		return;
	}
	finding(LEVEL_ERROR, "acls", "ACL %s of %s has no mapped LUN",
		name_shown(acl->name), exp->label);
	because("Its initiator can connect, but sees no disk.");
	if (!exp->nr_luns) {
		because("Give the target a LUN first.");
		return;
	}
	cure_no_mapping(sys, exp, acl);
}

static bool refused_for_no_acl(const struct system *sys,
			       const struct port *port)
{
	for_each(refusal, sys->refusals.records, sys->refusals.count)
		if (refusal_is_recent(refusal) &&
		    port_in_record(port, refusal) &&
		    record_is(refusal, "reason", "no-acl"))
			return true;
	return false;
}

static void check_acls(const struct system *sys, const struct srp_export *exp)
{
	for_each(acl, exp->acls, exp->nr_acls)
		check_acl(sys, exp, acl);
	if (exp->demo_mode) {
		finding(LEVEL_ADVICE, "acls", "%s is in demo mode", exp->label);
		because("Any initiator on the fabric may log in and read%s every LUN.",
			fs_number(exp->path, "attrib/demo_mode_write_protect") ?
				"" :
				" and write");
		cure_on(ON_TARGET, "once each initiator has an ACL",
			"echo 0 > %s",
			shell_word(format("%s/attrib/generate_node_acls",
					  exp->path)));
	} else if (!exp->nr_acls) {
		finding(LEVEL_ERROR, "acls", "%s has no ACL", exp->label);
		if (exp->port && refused_for_no_acl(sys, exp->port)) {
			because("Nobody may log in. The refusals below give the command for each initiator that has tried.");
			return;
		}
		because("Nobody may log in. Let the initiator try once: it is refused, and doctor then prints the command that makes its ACL. ESXi tries when it rescans.");
		cure_not_logged_in(sys, exp->port);
	}
}

/* targetcli leaves an empty tpgt_1 beside TPGs that were made by hand. */
static bool is_spare(const struct system *sys, const struct srp_export *exp)
{
	if (!export_is_empty(exp))
		return false;
	for_each(other, sys->exports.exports, sys->exports.count)
		if (!strcmp(other->target, exp->target) &&
		    !export_is_empty(other))
			return true;
	return false;
}

static void check_export(const struct system *sys, const struct srp_export *exp)
{
	check_target(sys, exp);
	if (!exp->tpg) {
		finding(LEVEL_ERROR, "enable", "%s has no TPG", exp->label);
		because("LUNs and ACLs belong to a target portal group.");
		cure("mkdir %s", shell_word(format("%s/tpgt_1", exp->path)));
		return;
	}
	check_enable(exp);
	if (exp->port && exp->port->infiniband)
		check_ib_listener(sys, exp->port);
	else if (exp->port)
		check_ip_listener(sys, exp);
	check_luns(sys, exp);
	check_acls(sys, exp);
}

void check_exports(const struct system *sys)
{
	if (!sys->exports.count && sys->driver >= DRIVER_STOCK &&
	    !sys->saved.exports.count && !sys->saved.fault &&
	    !sys->cluster.exists) {
		finding(LEVEL_WARNING, "target", "nothing is exported");
		because("No port has a target.");
		suggest_target(sys);
	}
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (!is_spare(sys, exp))
			check_export(sys, exp);
}
