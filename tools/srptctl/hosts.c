// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which paths are one host's, and what it is called: by the tag of their
 * ACLs, or else by their card's node description, or else by their address.
 */
#include <stdlib.h>
#include <string.h>

#include "arena.h"
#include "hosts.h"
#include "names.h"
#include "output.h"

#define DEMO_MEMORY_SECONDS 3600

/* Something that tells of a host: a path, or an ACL that has a tag. */
struct clue {
	const char *name;
	const char *card; /* the node GUID, if the name is a description */
	const struct record *path;
	const struct srp_export *exp;
	const struct acl *acl;
};

struct clues {
	size_t count;
	struct clue *clues;
};

struct path_owner {
	uint64_t id;
	struct host *host;
};

static struct clue clue_from(const struct record *path)
{
	const char *name = record_text(path, "tag"), *card = "";

	if (!*name) {
		name = trimmed(record_text(path, "description"));
		card = *name ? record_text(path, "node_guid") : "";
	}
	if (!*name)
		name = record_text(path, "address");
	return (struct clue){ printable(name), card, path, NULL, NULL };
}

/* A host's paths come before its ACLs, so that those add only what is missing. */
static int compare_clues(const void *a, const void *b)
{
	const struct clue *first = a, *second = b;
	int order = strverscmp(first->name, second->name) ?:
			    strcmp(first->card, second->card);

	if (order || (!first->path && !second->path))
		return order;
	if (!first->path || !second->path)
		return first->path ? -1 : 1;
	return order_of(record_number(first->path, "id"),
			record_number(second->path, "id"));
}

/* Cards that nobody has named all have their maker's description. */
static void tell_cards_apart(struct clue *clues, size_t count)
{
	if (!strcmp(clues->card, clues[count - 1].card))
		return;
	for_each(clue, clues, count)
		if (*clue->card)
			clue->name = format("%s (%s)", clue->name,
					    printable(clue->card));
}

static size_t count_namesakes(const struct clues *all, size_t first)
{
	size_t end = first;

	while (end < all->count &&
	       !strcmp(all->clues[end].name, all->clues[first].name))
		end++;
	return end - first;
}

static struct clues gather_clues(const struct record_list *paths,
				 const struct export_list *exports)
{
	size_t most = paths->count, run;
	struct clues all = {};

	for_each(exp, exports->exports, exports->count)
		most += exp->nr_acls;
	all.clues = arena_alloc(most, sizeof(*all.clues));
	for_each(path, paths->records, paths->count)
		all.clues[all.count++] = clue_from(path);
	for_each(exp, exports->exports, exports->count)
		for_each(acl, exp->acls, exp->nr_acls)
			if (*acl->tag)
				all.clues[all.count++] =
					(struct clue){ printable(acl->tag), "",
						       NULL, exp, acl };
	qsort(all.clues, all.count, sizeof(*all.clues), compare_clues);
	for (size_t i = 0; i < all.count; i += run) {
		run = count_namesakes(&all, i);
		tell_cards_apart(&all.clues[i], run);
	}
	qsort(all.clues, all.count, sizeof(*all.clues), compare_clues);
	return all;
}

/* A session outlasts a pulled cable by up to half a minute. */
static bool is_up(const struct record *path, const struct port_list *ports)
{
	for_each(port, ports->ports, ports->count)
		if (port_in_record(port, path) && !port_is_active(port))
			return false;
	return record_number(path, "sessions");
}

/* In demo mode there is no ACL to delete when a path is gone for good. */
static bool is_retired(const struct record *path)
{
	return record_number(path, "dynamic") &&
	       !record_number(path, "sessions") &&
	       record_number(path, "age") >= DEMO_MEMORY_SECONDS;
}

static void add_path(struct host *host, const struct record *path,
		     const struct port_list *ports)
{
	struct route new = {
		.target = record_text(path, "target"),
		.label = format(
			"%s to %s port %s", record_text(path, "address"),
			record_text(path, "device"), record_text(path, "port")),
		.path = path,
		.up = is_up(path, ports),
	};

	host->paths[host->nr_paths++] = path;
	if (is_retired(path))
		return;
	for_each(route, host->routes, host->nr_routes) {
		if (strcmp(route->label, new.label))
			continue;
		if (!route->up)
			*route = new;
		return;
	}
	host->routes[host->nr_routes++] = new;
}

/* A target may have ACLs for all of a host's ports, and be cabled to only one. */
static void add_tagged_acl(struct host *host, const struct srp_export *exp)
{
	for_each(route, host->routes, host->nr_routes)
		if (!strcmp(route->target, exp->target))
			return;
	host->routes[host->nr_routes++] = (struct route){
		.target = exp->target,
		.label = format("to %s",
				exp->port ? exp->port->label : exp->label),
	};
}

/* A host with one port needs no path to each of the target's, though it has ACLs there. */
static size_t count_host_ports(const struct clue *clues, size_t count)
{
	const char **guids = arena_alloc(count, sizeof(*guids));
	size_t found = 0, i;

	for_each(clue, clues, count) {
		if (!clue->acl)
			continue;
		guids[found] = name_guid(clue->acl->name);
		for (i = 0; strcmp(guids[i], guids[found]); i++)
			;
		found += i == found;
	}
	return found;
}

static void add_host(struct host_list *list, const struct clue *clues,
		     size_t count, const struct port_list *ports)
{
	struct host *host = &list->hosts[list->count++];
	size_t nr_ports = count_host_ports(clues, count);

	host->name = clues->name;
	host->paths = arena_alloc(count, sizeof(*host->paths));
	host->routes = arena_alloc(count, sizeof(*host->routes));
	for_each(clue, clues, count) {
		if (!clue->path) {
			if (host->nr_routes < nr_ports)
				add_tagged_acl(host, clue->exp);
			continue;
		}
		add_path(host, clue->path, ports);
		list->owners[list->nr_paths++] =
			(struct path_owner){ record_number(clue->path, "id"),
					     host };
	}
	for_each(route, host->routes, host->nr_routes)
		host->nr_up += route->up;
}

static int compare_owners(const void *a, const void *b)
{
	const struct path_owner *first = a, *second = b;

	return order_of(first->id, second->id);
}

struct host_list hosts_load(const struct port_list *ports,
			    const struct export_list *exports)
{
	struct record_list paths = records_load("paths");
	struct clues all = gather_clues(&paths, exports);
	struct host_list list = {
		.readable = paths.readable,
		.hosts = arena_alloc(all.count, sizeof(*list.hosts)),
		.owners = arena_alloc(paths.count, sizeof(*list.owners)),
	};

	for (size_t i = 0, run; i < all.count; i += run) {
		run = count_namesakes(&all, i);
		add_host(&list, &all.clues[i], run, ports);
	}
	qsort(list.owners, list.nr_paths, sizeof(*list.owners), compare_owners);
	return list;
}

/* This reads only the module's files, and so takes every port to be up. */
struct host_list hosts_load_names(void)
{
	return hosts_load(&(struct port_list){}, &(struct export_list){});
}

static struct host *find_owner(const struct host_list *list, uint64_t id)
{
	const struct path_owner key = { .id = id }, *owner;

	owner = bsearch(&key, list->owners, list->nr_paths, sizeof(key),
			compare_owners);
	return owner ? owner->host : NULL;
}

/* These two return NULL under an older module, or for a path that is very new. */
const struct host *session_host(const struct host_list *list,
				const struct record *session)
{
	return find_owner(list, record_number(session, "path"));
}

const char *session_host_name(const struct host_list *list,
			      const struct record *session)
{
	const struct host *host = session_host(list, session);

	return host ? host->name : NULL;
}

static int compare_uses(const void *a, const void *b)
{
	const struct account *first = *(const struct account **)a;
	const struct account *second = *(const struct account **)b;

	if (first->host != second->host)
		return first->host < second->host ? -1 : 1;
	return order_of(first->lun, second->lun) ?:
		       strcmp(first->backstore, second->backstore);
}

/* Gives each host an account for each of its LUNs, which covers all its paths. */
void hosts_add_up(struct host_list *list, struct account_list accounts)
{
	struct account **order = arena_alloc(accounts.count, sizeof(*order));
	struct account *next = arena_alloc(accounts.count, sizeof(*next));
	size_t count = 0;

	list->accounts = accounts;
	list->luns = next;
	for_each(account, accounts.accounts, accounts.count) {
		account->host = find_owner(list, account->path);
		if (account->host)
			order[count++] = account;
	}
	qsort(order, count, sizeof(*order), compare_uses);
	for (size_t i = 0; i < count; i++) {
		struct host *host = find_owner(list, order[i]->path);

		if (i && !compare_uses(&order[i - 1], &order[i])) {
			account_add(next - 1, order[i]);
			continue;
		}
		if (!host->nr_luns++)
			host->luns = next;
		*next++ = *order[i];
		list->nr_luns++;
	}
}
