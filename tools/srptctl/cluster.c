// SPDX-License-Identifier: GPL-2.0
/* Reads the description of two gateways, and what srptconf/agent.py publishes. */
#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "cluster.h"
#include "fs.h"
#include "names.h"
#include "program.h"

#define LINKED_SCORE "500"

enum fact { ROLE, SCORE, GENERATION, DIGEST, FIRST_DISK };

static struct json_object *list_at(struct json_object *object, const char *key,
				   size_t *count)
{
	struct json_object *list = json_object_object_get(object, key);

	*count = json_object_is_type(list, json_type_array) ?
			 json_object_array_length(list) :
			 0;
	return list;
}

/* An item is a text, or an object that has a name. */
static const char *name_of(struct json_object *item)
{
	item = json_object_object_get(item, "name") ?: item;
	return format("%s", json_object_get_string(item) ?: "");
}

static struct words names_at(struct json_object *object, const char *key)
{
	struct words names;
	struct json_object *list = list_at(object, key, &names.count);

	names.words = arena_alloc(names.count, sizeof(*names.words));
	for (size_t i = 0; i < names.count; i++)
		names.words[i] = name_of(json_object_array_get_idx(list, i));
	return names;
}

static struct words split(const char *text)
{
	struct words list = { 0, arena_alloc(strlen(text), sizeof(char *)) };
	char *rest = format("%s", text), *word;

	while ((word = strtok_r(rest, " ", &rest)))
		list.words[list.count++] = word;
	return list;
}

static void take_facts(struct gateway *gateway, const char *answer)
{
	struct words facts = split(between(
		answer, format("host=\"%s\" value=\"", gateway->name), "\""));

	gateway->published = facts.count >= FIRST_DISK;
	if (!gateway->published)
		return;
	gateway->role = facts.words[ROLE];
	gateway->linked = !strcmp(facts.words[SCORE], LINKED_SCORE);
	gateway->generation = strtoul(facts.words[GENERATION], NULL, 10);
	gateway->digest = facts.words[DIGEST];
	gateway->disks = (struct words){ facts.count - FIRST_DISK,
					 facts.words + FIRST_DISK };
}

static const char *local_role(const struct gateway *gateway,
			      const struct export_list *exports)
{
	const char *role = "stopped";

	for_each(port, gateway->ports.words, gateway->ports.count) {
		for_each(exp, exports->exports, exports->count) {
			if (!names_equal(exp->target, *port))
				continue;
			if (exp->fenced)
				return "changing";
			role = exp->role;
		}
	}
	return role;
}

static void load_gateways(struct cluster *cluster, struct json_object *list,
			  const struct export_list *exports)
{
	const char *node = fs_text("/proc/sys/kernel", "hostname");
	const char *answer = program_output(
		PACEMAKER_TOOL
		"attrd_updater --query --all --name srpt-gateway");

	for (size_t i = 0; i < ARRAY_SIZE(cluster->gateways); i++) {
		struct json_object *item = json_object_array_get_idx(list, i);
		struct gateway *gateway = &cluster->gateways[i];

		gateway->name = name_of(item);
		gateway->local = !strcmp(gateway->name, node);
		gateway->ports = names_at(item, "ports");
		gateway->role = "unknown";
		take_facts(gateway, answer);
		if (gateway->local)
			gateway->role = local_role(gateway, exports);
	}
	cluster->nr_gateways = ARRAY_SIZE(cluster->gateways);
}

struct cluster cluster_load(const struct export_list *exports)
{
	struct cluster cluster = { .exists = fs_exists(CLUSTER_FILE) };
	struct json_object *description, *list;
	size_t count;

	if (!cluster.exists)
		return cluster;
	/* An editor may have put a byte-order mark before the object. */
	description =
		json_tokener_parse(strchrnul(fs_load(CLUSTER_FILE) ?: "", '{'));
	list = list_at(description, "gateways", &count);
	if (count == ARRAY_SIZE(cluster.gateways))
		load_gateways(&cluster, list, exports);
	cluster.disks = names_at(description, "disks");
	cluster.uses_drbd = json_object_object_get(description, "drbd");
	json_object_put(description);
	return cluster;
}

/* Returns NULL if the description doesn't name this machine. */
const struct gateway *cluster_gateway(const struct cluster *cluster, bool local)
{
	for (size_t i = 0; i < cluster->nr_gateways; i++)
		if (cluster->gateways[i].local)
			return &cluster->gateways[local ? i : 1 - i];
	return NULL;
}

bool words_have(const struct words *list, const char *word)
{
	for_each(each, list->words, list->count)
		if (!strcmp(*each, word))
			return true;
	return false;
}
