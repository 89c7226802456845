// SPDX-License-Identifier: GPL-2.0
/* Sorts the LUNs and ACLs of an export, running or saved, and finds them. */
#include <stdlib.h>
#include <string.h>

#include "arena.h"
#include "exports.h"

static int compare_luns(const void *a, const void *b)
{
	const struct lun *first = a, *second = b;

	return order_of(first->number, second->number);
}

static int compare_mappings(const void *a, const void *b)
{
	const struct mapped_lun *first = a, *second = b;

	return order_of(first->number, second->number);
}

static int compare_acls(const void *a, const void *b)
{
	const struct acl *first = a, *second = b;

	return strcmp(first->name, second->name);
}

/* Says whether all of the items differ. */
static bool sort(void *items, size_t count, size_t size,
		 comparison_fn_t compare)
{
	qsort(items, count, size, compare);
	for (size_t i = 1; i < count; i++)
		if (!compare(items + (i - 1) * size, items + i * size))
			return false;
	return true;
}

static const void *find(const void *key, const void *items, size_t count,
			size_t size, comparison_fn_t compare)
{
	/* A target without a TPG has no arrays. */
	return count ? bsearch(key, items, count, size, compare) : NULL;
}

bool export_sort_luns(struct srp_export *exp)
{
	return sort(exp->luns, exp->nr_luns, sizeof(*exp->luns), compare_luns);
}

bool acl_sort_luns(struct acl *acl)
{
	return sort(acl->luns, acl->nr_luns, sizeof(*acl->luns),
		    compare_mappings);
}

void export_sort_acls(struct srp_export *exp)
{
	sort(exp->acls, exp->nr_acls, sizeof(*exp->acls), compare_acls);
}

const struct lun *export_find_lun(const struct srp_export *exp, long number)
{
	const struct lun key = { .number = number };

	if (key.number != number)
		return NULL;
	return find(&key, exp->luns, exp->nr_luns, sizeof(key), compare_luns);
}

const struct lun *export_lun_of(const struct srp_export *exp,
				const struct backstore *store)
{
	for_each(lun, exp->luns, exp->nr_luns)
		if (lun->store == store)
			return lun;
	return NULL;
}

bool exports_have_disk(const struct export_list *list,
		       const struct backstore *store)
{
	for_each(exp, list->exports, list->count)
		if (export_lun_of(exp, store))
			return true;
	return false;
}

const struct acl *export_find_acl(const struct srp_export *exp,
				  const char *name)
{
	const struct acl key = { .name = name };

	return find(&key, exp->acls, exp->nr_acls, sizeof(key), compare_acls);
}

const struct mapped_lun *acl_find_lun(const struct acl *acl,
				      unsigned int number)
{
	const struct mapped_lun key = { .number = number };

	return find(&key, acl->luns, acl->nr_luns, sizeof(key),
		    compare_mappings);
}
