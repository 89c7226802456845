// SPDX-License-Identifier: GPL-2.0
/* Each port's cable, subnet manager, width and speed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "fs.h"
#include "output.h"
#include "portinfo.h"

struct link_mode {
	unsigned int lanes;
	const struct link_speed *speed;
};

static void report_ethernet_down(const struct port *port, enum level level)
{
	const char *netdev = port->netdev;

	finding(level, "cable", "%s is down", port->label);
	because("Its interface%s%s is down, or has no cable.",
		netdev ? " " : "", netdev ?: "");
	if (netdev)
		cure("ip link set %s up", shell_word(netdev));
}

static void report_down(const struct port *port, enum level level)
{
	const char *portstate = format("ibportstate -C %s -P %u -D 0 %u",
				       shell_word(port->device), port->number,
				       port->number);

	if (port->phys_state == PHYS_DISABLED) {
		finding(level, "cable", "%s is disabled", port->label);
		because("It was switched off, or its cable module is missing.");
		cure("%s enable", portstate);
	} else if (port->phys_state == PHYS_TRAINING) {
		finding(level, "cable", "%s can't train its link", port->label);
		because("The two ends hear each other but don't agree. Reseat or replace the cable.");
		cure("%s reset", portstate);
	} else {
		finding(level, "cable", "%s has no link", port->label);
		because("No cable is plugged in, or the far end is off, has no driver loaded, or is set to Ethernet.");
		cure_on(ON_INITIATOR, "shows the far end's state", "ibstat");
	}
}

/* The port that is cabled to @port, if it is ours and was reported before. */
static const struct port *earlier_far_end(const struct system *sys,
					  const struct port *port)
{
	const char *guid = portinfo_query(port, FAR_END).guid;

	for (const struct port *other = sys->ports.ports; other != port;
	     other++)
		if (other->infiniband && !strcmp(other->guid, guid))
			return other;
	return NULL;
}

static void report_no_manager(const struct system *sys, const struct port *port,
			      enum level level)
{
	const struct port *far_end = earlier_far_end(sys, port);
	const char *cache = format("/var/cache/opensm/%s", port->guid);

	if (portinfo_query(port, LOCAL_END).has_manager ||
	    portinfo_query(port, FAR_END).has_manager) {
		finding(level, "subnet-manager",
			"%s is in %s, waiting for its subnet manager",
			port->label, port_state_name(port));
		because("One runs on this cable, and brings the port up at its next sweep, within 10 seconds. If it doesn't, see its log.");
		return;
	}
	finding(level, "subnet-manager",
		"%s is stuck in %s with LID %u: no subnet manager has brought it up",
		port->label, port_state_name(port), port->lid);
	if (far_end) {
		because("It is cabled to %s, whose subnet manager serves both.",
			far_end->label);
		return;
	}
	because("The cable is fine. Every subnet needs a subnet manager, and each direct cable is a subnet, so each needs its own opensm, on either end.");
	cure_on(ON_TARGET,
		port->lid ?
			"if it is still so in a minute, as it has had a subnet manager" :
			NULL,
		"modprobe ib_umad && mkdir -p %s && OSM_CACHE_DIR=%s opensm -g 0x%s -B -f /var/log/opensm.0x%s.log --pidfile /run/opensm-0x%s.pid",
		cache, cache, port->guid, port->guid, port->guid);
}

static unsigned int megabytes(struct link_mode mode)
{
	return mode.lanes * mode.speed->lane_mbit / 8;
}

static const char *describe(struct link_mode mode)
{
	return format("%uX %s", mode.lanes, mode.speed->name);
}

static struct link_mode best_mode(unsigned int lanes, unsigned int speeds)
{
	return (struct link_mode){ link_lanes_best(lanes),
				   link_speed_best(speeds) };
}

/* sysfs says "40 Gb/sec (4X QDR)". */
static struct link_mode active_mode(const struct port *port)
{
	unsigned int lanes = 0;
	char speed[8] = "";

	if (sscanf(port->rate, "%*[^(](%uX %7[^)]", &lanes, speed) < 1)
		lanes = 0;
	return (struct link_mode){ lanes, link_speed_by_name(speed) };
}

static const char *describe_limit(const struct port *port, unsigned int link)
{
	unsigned int pcie = pcie_ceiling(port->device);

	if (pcie && pcie < link)
		return format(
			"ceiling %u MB/s, set by PCIe (the link carries %u MB/s)",
			pcie, link);
	return format("ceiling %u MB/s", link);
}

static void check_infiniband_speed(const struct port *port)
{
	struct link_end local = portinfo_query(port, LOCAL_END);
	struct link_end far = portinfo_query(port, FAR_END);
	struct link_mode ours = best_mode(local.lanes, local.speeds);
	struct link_mode now = active_mode(port);
	struct link_mode both = ours;
	bool slow;

	if (far.known)
		both = best_mode(local.lanes & far.lanes,
				 local.speeds & far.speeds);
	slow = megabytes(now) < megabytes(ours);
	finding(megabytes(now) < megabytes(both) ? LEVEL_ADVICE : LEVEL_OK,
		"speed", "%s runs at %s; %s", port->label, port->rate,
		describe_limit(port, megabytes(now)));
	if (!local.known) {
		because("What the ends support is unknown: asking them needs root and the ib_umad module.");
		if (!fs_exists(UMAD_VERSION_FILE))
			cure_on(ON_TARGET, "to find out", "modprobe ib_umad");
		return;
	}
	because("This end supports %s, and the far end %s.", describe(ours),
		far.known ? describe(best_mode(far.lanes, far.speeds)) :
			    "did not answer");
	if (megabytes(now) < megabytes(both)) {
		because("%s would carry %u MB/s. The cable is damaged, badly seated or not rated for that, or one end has it switched off. Fix that, then retrain the link.",
			describe(both), megabytes(both));
		cure_on(ON_TARGET, "drops the link for a moment",
			"ibportstate -C %s -P %u -D 0 %u reset",
			shell_word(port->device), port->number, port->number);
	} else if (slow) {
		because("The far end is the limit.");
	}
}

/* The RDMA core rounds Ethernet speeds to InfiniBand's, so ask the interface. */
static void check_ethernet_speed(const struct port *port)
{
	const char *dir = format("/sys/class/net/%s", port->netdev ?: "");
	long mbit = strtol(fs_text(dir, "speed"), NULL, 10);

	if (mbit <= 0)
		mbit = strtod(port->rate, NULL) * 1000;
	finding(LEVEL_OK, "speed", "%s runs at %g Gb/sec (Ethernet); %s",
		port->label, mbit / 1000.0, describe_limit(port, mbit / 8));
	if (port->netdev)
		because("\"ethtool %s\" lists the modes that the ends support.",
			port->netdev);
}

static bool covers(const struct srp_export *other, const struct srp_export *exp)
{
	for_each(lun, exp->luns, exp->nr_luns)
		if (!export_lun_of(other, lun->store))
			return false;
	for_each(acl, exp->acls, exp->nr_acls)
		if (!export_find_acl(other, acl->name))
			return false;
	return other->enabled && other->port && port_is_active(other->port);
}

static bool has_stand_in(const struct system *sys, const struct srp_export *exp)
{
	for_each(other, sys->exports.exports, sys->exports.count)
		if (covers(other, exp))
			return true;
	return false;
}

/* srptctl sets up every port, and many a card has a cable in only one of its two. */
static bool is_spare(const struct system *sys, const struct port *port)
{
	for_each(host, sys->hosts.hosts, sys->hosts.count)
		for_each(path, host->paths, host->nr_paths)
			if (port_in_record(port, *path))
				return false;
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (exp->port == port && !has_stand_in(sys, exp))
			return false;
	return sys->hosts.readable;
}

static void check_link(const struct system *sys, const struct port *port)
{
	enum level level = LEVEL_ADVICE;

	if (system_exports_port(sys, port))
		level = LEVEL_ERROR;
	else if (!sys->exports.count)
		level = LEVEL_WARNING;

	if (level == LEVEL_ADVICE && port->state == PORT_DOWN) {
		finding(LEVEL_OK, "cable", "%s is down, and is not exported",
			port->label);
	} else if (level == LEVEL_ERROR && port->state == PORT_DOWN &&
		   is_spare(sys, port)) {
		finding(LEVEL_OK, "cable",
			"%s is down, but no host has used it, and another port offers the same",
			port->label);
	} else if (!port->infiniband) {
		if (port_is_active(port))
			check_ethernet_speed(port);
		else
			report_ethernet_down(port, level);
	} else if (port_is_active(port)) {
		finding(LEVEL_OK, "subnet-manager", "%s is Active with LID %u",
			port->label, port->lid);
		check_infiniband_speed(port);
	} else if (port->state == PORT_INIT || port->state == PORT_ARMED) {
		report_no_manager(sys, port, level);
	} else {
		report_down(port, level);
	}
}

void check_links(const struct system *sys)
{
	for_each(port, sys->ports.ports, sys->ports.count)
		check_link(sys, port);
}
