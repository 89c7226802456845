// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the line by which Linux's ib_srp logs in to a port. It refuses a second
 * login from one of its ports unless the line differs in one of two extensions.
 */
#include <string.h>

#include "fs.h"
#include "login.h"
#include "names.h"

/* ib_srp asks for IUs of this length unless it is told otherwise. */
#define LINUX_IU_LEN 8260
#define IPV4_PREFIX "00000000000000000000ffff"
#define LINK_LOCAL_PREFIX "fe80000000000000"
#define NO_EXTENSION "0000000000000000"

/* Returns the digits of an ACL that spells out a whole port ID, or NULL. */
static const char *port_id_of(const struct acl *acl, const struct port *port)
{
	const char *digits = name_digits(acl->name);

	if (strlen(digits) != GID_DIGITS || strstr(acl->name, "::") ||
	    !strncmp(digits, IPV4_PREFIX, strlen(IPV4_PREFIX)) ||
	    !strncmp(digits, LINK_LOCAL_PREFIX, GUID_DIGITS) ||
	    !strncmp(digits, port->gid, GUID_DIGITS))
		return NULL;
	return digits;
}

/* Returns the lowest port ID among a port's ACLs, so one with no extension wins. */
static const char *fixed_port_id(const struct system *sys,
				 const struct port *port)
{
	const char *lowest = NULL;

	for_each(exp, sys->exports.exports, sys->exports.count) {
		for_each(acl, exp->acls, exp->port == port ? exp->nr_acls : 0) {
			const char *id = port_id_of(acl, port);

			if (id && (!lowest || strcmp(id, lowest) < 0))
				lowest = id;
		}
	}
	return lowest;
}

static const char *initiator_extension(const struct system *sys,
				       const struct port *port)
{
	const char *id = fixed_port_id(sys, port);

	if (id)
		return arena_copy(id, GUID_DIGITS);
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (exp->port && exp->port < port)
			return port->guid;
	return NO_EXTENSION;
}

/* Whether the host that @port's line is for could use the same ID on @other. */
static bool may_collide(const struct system *sys, const struct port *port,
			const struct srp_export *other)
{
	const char *id = fixed_port_id(sys, port);

	if (!id || strcmp(initiator_extension(sys, port),
			  initiator_extension(sys, other->port)))
		return false;
	for_each(acl, other->acls, other->nr_acls)
		if (!port_id_of(acl, other->port) ||
		    !strcmp(name_guid(acl->name), name_guid(id)))
			return true;
	return other->demo_mode;
}

/* Only a module that has the "paths" file takes its port's GUID here. */
static const char *target_extension(const struct system *sys,
				    const struct port *port)
{
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (sys->hosts.readable && exp->port && exp->port < port &&
		    may_collide(sys, port, exp))
			return port->guid;
	return sys->service_guid;
}

static const char *options_for(const struct system *sys,
			       const struct port *port)
{
	const char *extension = initiator_extension(sys, port), *options = "";

	if (!name_is_zero(extension))
		options = format(",initiator_ext=%s", extension);
	if (sys->max_iu_len && sys->max_iu_len < LINUX_IU_LEN)
		options = format("%s,max_it_iu_size=%u", options,
				 sys->max_iu_len);
	return options;
}

/* Returns what ib_srp takes in add_target, or NULL if it has no way in yet. */
const char *login_line(const struct system *sys, const struct port *port)
{
	const char *guid = sys->service_guid, *service_id, *ids;
	unsigned int pkey;

	if (!guid || !port)
		return NULL;
	ids = format("id_ext=%s,ioc_guid=%s", target_extension(sys, port),
		     guid);
	if (!port->infiniband) {
		if (!sys->listener || !port->address)
			return NULL;
		return format("%s,dest=%s:%u%s", ids, port->address,
			      sys->listener, options_for(sys, port));
	}
	service_id = record_text(port->status, "service_id");
	pkey = fs_number(port->path, "pkeys/0") ?: 0xffff;
	return format("%s,dgid=%s,pkey=%x,service_id=%s%s", ids, port->gid,
		      pkey, *service_id ? service_id : guid,
		      options_for(sys, port));
}
