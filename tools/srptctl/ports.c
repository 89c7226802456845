// SPDX-License-Identifier: GPL-2.0
/* The RDMA ports, from sysfs. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>

#include "fs.h"
#include "names.h"
#include "ports.h"

#define NODE_TYPE_RNIC 4

/* GID tables are long, nearly empty, and filled from the start. */
#define MAX_GID_GAP 16

const char *const port_error_files[] = {
	"counters/symbol_error",
	"counters/link_error_recovery",
	"counters/link_downed",
	"counters/port_rcv_errors",
	"counters/port_rcv_remote_physical_errors",
	"counters/port_xmit_discards",
	"counters/local_link_integrity_errors",
	"counters/excessive_buffer_overrun_errors",
	/* mlx5 */
	"hw_counters/local_ack_timeout_err",
	"hw_counters/packet_seq_err",
	"hw_counters/out_of_sequence",
	/* rxe */
	"hw_counters/retry_exceeded_err",
	"hw_counters/out_of_seq_request",
};

static const char *ipv4_text(const void *address)
{
	return inet_ntop(AF_INET, address, arena_alloc(INET_ADDRSTRLEN, 1),
			 INET_ADDRSTRLEN);
}

/* RoCE has a GID for each address, those of VLANs included. Prefer IPv4. */
static const char *address_from_gids(const struct port *port)
{
	char text[INET6_ADDRSTRLEN];
	const char *ipv6 = NULL;
	struct in6_addr gid;

	for (int i = 0, gap = 0; gap < MAX_GID_GAP; i++, gap++) {
		const char *entry = fs_text(port->path, format("gids/%d", i));

		if (inet_pton(AF_INET6, entry, &gid) != 1 ||
		    IN6_IS_ADDR_UNSPECIFIED(&gid))
			continue;
		gap = 0;
		if (IN6_IS_ADDR_V4MAPPED(&gid))
			return ipv4_text(&gid.s6_addr[12]);
		if (!ipv6 && !IN6_IS_ADDR_LINKLOCAL(&gid))
			ipv6 = format("[%s]", inet_ntop(AF_INET6, &gid, text,
							sizeof(text)));
	}
	return ipv6;
}

/* iWARP's only GID is its MAC address, so ask the interface. */
static const char *address_from_netdev(const char *netdev)
{
	const char *address = NULL;
	struct ifaddrs *all;

	if (!netdev || !fs_is_live() || getifaddrs(&all))
		return NULL;
	for (struct ifaddrs *i = all; i && !address; i = i->ifa_next) {
		const struct sockaddr_in *in = (void *)i->ifa_addr;

		if (in && in->sin_family == AF_INET &&
		    !strcmp(i->ifa_name, netdev))
			address = ipv4_text(&in->sin_addr);
	}
	freeifaddrs(all);
	return address;
}

static void load_link(struct port *port, const char *device_path)
{
	port->infiniband =
		!strcmp(fs_text(port->path, "link_layer"), "InfiniBand");
	if (port->infiniband) {
		port->link = "infiniband";
		return;
	}
	port->netdev = fs_load(format("%s/gid_attrs/ndevs/0", port->path));
	if (fs_number(device_path, "node_type") == NODE_TYPE_RNIC) {
		port->link = "iwarp";
		port->address = address_from_netdev(port->netdev);
	} else {
		port->link = "roce";
		port->address = address_from_gids(port);
	}
}

static void load_port(struct port *port, const char *path,
		      const struct record_list *status)
{
	const char *device_path =
		arena_copy(path, strlen(path) - strlen(base_name(path)) -
					 strlen("/ports/"));

	port->path = path;
	port->device = base_name(device_path);
	port->number = strtoul(base_name(path), NULL, 10);
	port->label = format("%s port %u", port->device, port->number);
	port->state = fs_number(path, "state");
	port->phys_state = fs_number(path, "phys_state");
	port->lid = fs_number(path, "lid");
	port->rate = fs_text(path, "rate");
	port->gid = name_digits(fs_text(path, "gids/0"));
	port->guid = name_guid(port->gid);
	load_link(port, device_path);
	for_each(record, status->records, status->count)
		if (port_in_record(port, record))
			port->status = record;
}

struct port_list ports_load(void)
{
	struct path_list found = fs_glob(RDMA_CLASS_DIR "/*/ports/*");
	struct record_list status = records_load("ports");
	struct port_list list = { .count = found.count };

	list.ports = arena_alloc(list.count, sizeof(*list.ports));
	for (size_t i = 0; i < list.count; i++)
		load_port(&list.ports[i], found.paths[i], &status);
	return list;
}

bool port_is_active(const struct port *port)
{
	return port->state == PORT_ACTIVE || port->state == PORT_ACTIVE_DEFER;
}

/* The words are ibstat's. */
const char *port_state_name(const struct port *port)
{
	if (port_is_active(port))
		return "Active";
	if (port->state == PORT_ARMED)
		return "Armed";
	return port->state == PORT_INIT ? "Initialize" : "Down";
}

bool port_in_record(const struct port *port, const struct record *record)
{
	return record_is(record, "device", port->device) &&
	       record_number(record, "port") == port->number;
}

/* The module's rule: on InfiniBand a GID matches whatever its subnet prefix. */
bool port_has_name(const struct port *port, const char *target_name)
{
	const char *digits = name_digits(target_name);

	if (!*digits)
		return false;
	if (port->infiniband || strlen(digits) == GUID_DIGITS)
		return !strcmp(name_guid(digits), port->guid);
	return !strcmp(digits, port->gid);
}
