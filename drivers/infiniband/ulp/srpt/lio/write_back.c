// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps each TPG's list of write-back disks, and marks their LUNs.
 *
 * The list has names, because rtslib restores it before any LUN, and a disk may
 * come late. A name goes with its disk's last LUN, so that a later disk of that
 * name does not inherit the risk.
 */

#include <linux/slab.h>
#include <linux/string.h>
#include <linux/xarray.h>

#include "lio/private.h"
#include "lio/write_back.h"

#define ALL "all"
#define NONE "none"
#define BLOCK "block/"
#define IMAGE "fileio/"
#define SEPARATORS ", \t\r\n"

/* LIO gives a fabric no space in a LUN, so the marks are kept by its address. */
static DEFINE_XARRAY(marks);
/* This guards every list, and changes to the marks. */
static DEFINE_MUTEX(choices_mutex);

static unsigned long key_of(const struct se_lun *lun)
{
	return (unsigned long)lun / sizeof(*lun);
}

bool srpt_writes_back(const struct se_lun *lun)
{
	return xa_load(&marks, key_of(lun));
}

static char *end_of(char *entry)
{
	return strchrnul(entry, ',');
}

static char *next_entry(char *entry)
{
	return *end_of(entry) ? end_of(entry) + 1 : NULL;
}

static bool names(char *entry, struct se_device *dev)
{
	const char *name = config_item_name(&dev->dev_group.cg_item);

	if (srpt_is_block(dev) && str_has_prefix(entry, BLOCK))
		entry += strlen(BLOCK);
	else if (srpt_is_file(dev) && str_has_prefix(entry, IMAGE))
		entry += strlen(IMAGE);
	else
		return false;
	return end_of(entry) - entry == strlen(name) &&
	       str_has_prefix(entry, name);
}

static char *find(char *entry, struct se_device *dev)
{
	while (entry && !names(entry, dev))
		entry = next_entry(entry);
	return entry;
}

/* A LUN that can't be marked for lack of memory is only slower. */
static void mark(char *list, struct se_lun *lun)
{
	if (list && (!strcmp(list, ALL) || find(list, srpt_device_at(lun))))
		xa_store(&marks, key_of(lun), xa_mk_value(1), GFP_KERNEL);
	else
		xa_erase(&marks, key_of(lun));
}

static bool is_backstore(const char *word)
{
	size_t at = str_has_prefix(word, BLOCK) ?: str_has_prefix(word, IMAGE);

	return at && word[at] && !strchr(word + at, '/');
}

/* Writes @words to @list in the form that is shown. Returns whether they fit it. */
static bool parse(char *words, char *list)
{
	unsigned int backstores = 0, keywords = 0;
	char *word, *end = list;

	while ((word = strsep(&words, SEPARATORS))) {
		if (!*word)
			continue;
		word += str_has_prefix(word, "/backstores/");
		if (is_backstore(word))
			backstores++;
		else if (!strcmp(word, ALL) || !strcmp(word, NONE))
			keywords++;
		else
			return false;
		end += sprintf(end, "%s%s", end == list ? "" : ",", word);
	}
	return keywords + !!backstores <= 1;
}

static char *read_list(const char *text)
{
	char *words = kstrdup(text, GFP_KERNEL);
	char *list = kzalloc(strlen(text) + 1, GFP_KERNEL);
	int ret = words && list ? 0 : -ENOMEM;

	if (!ret && !parse(words, list)) {
		pr_err("write_back must be none, all, or a list such as block/vm1,fileio/vm2\n");
		ret = -EINVAL;
	}
	kfree(words);
	if (!ret && *list && strcmp(list, NONE))
		return list;
	kfree(list);
	return ERR_PTR(ret);
}

/**
 * srpt_write_back_set() - Choose a TPG's write-back disks
 * @choice: the TPG's choice
 * @se_tpg: the TPG
 * @text: what the administrator wrote
 * @allowed: whether it may choose any
 *
 * Context: Process context. It may sleep.
 * Return: 0, or an error that has been logged.
 */
int srpt_write_back_set(struct srpt_write_back *choice,
			struct se_portal_group *se_tpg, const char *text,
			bool allowed)
{
	struct se_lun *lun = NULL;
	char *list;

	/* configfs cuts a longer write short, and the list must be shown too. */
	if (strlen(text) >= SRPT_MAX_WRITE_BACK_LEN) {
		pr_err("write_back takes fewer than %u bytes\n",
		       SRPT_MAX_WRITE_BACK_LEN);
		return -E2BIG;
	}
	list = read_list(text);
	if (IS_ERR(list))
		return PTR_ERR(list);
	if (list && !allowed) {
		pr_err("write_back must be none on a gateway, since a failover would lose writes\n");
		kfree(list);
		return -EPERM;
	}
	mutex_lock(&choices_mutex);
	swap(choice->list, list);
	while ((lun = srpt_lio_next_lun(se_tpg, lun)))
		mark(choice->list, lun);
	mutex_unlock(&choices_mutex);
	kfree(list);
	return 0;
}

/**
 * srpt_write_back_show() - Print a TPG's write-back disks
 * @choice: the TPG's choice
 * @se_tpg: the TPG
 * @page: receives a line that srpt_write_back_set() accepts
 *
 * Context: Process context. It may sleep.
 * Return: the length of the line.
 */
ssize_t srpt_write_back_show(struct srpt_write_back *choice,
			     struct se_portal_group *se_tpg, char *page)
{
	ssize_t len;

	mutex_lock(&choices_mutex);
	len = sprintf(page, "%s\n", choice->list ?: NONE);
	mutex_unlock(&choices_mutex);
	return len;
}

/**
 * srpt_write_back_link() - Apply a TPG's choice to a new LUN
 * @choice: the TPG's choice
 * @lun: the LUN
 *
 * Context: The fabric_post_link operation. It may sleep.
 */
void srpt_write_back_link(struct srpt_write_back *choice, struct se_lun *lun)
{
	mutex_lock(&choices_mutex);
	mark(choice->list, lun);
	mutex_unlock(&choices_mutex);
}

static bool has_marked_lun(struct se_portal_group *se_tpg,
			   const struct se_device *dev)
{
	struct se_lun *lun = NULL;

	while ((lun = srpt_lio_next_lun(se_tpg, lun)))
		if (srpt_device_at(lun) == dev && srpt_writes_back(lun))
			break;
	srpt_lio_put_lun(lun);
	return lun;
}

static void drop(struct srpt_write_back *choice, char *entry)
{
	char *next = next_entry(entry);

	if (next)
		memmove(entry, next, strlen(next) + 1);
	else if (entry != choice->list)
		entry[-1] = '\0';
	else
		srpt_write_back_free(choice);
}

/**
 * srpt_write_back_unlink() - Forget a LUN, and its disk if it was the last
 * @choice: the TPG's choice
 * @lun: the LUN
 *
 * Context: The fabric_pre_unlink operation. It may sleep.
 */
void srpt_write_back_unlink(struct srpt_write_back *choice, struct se_lun *lun)
{
	struct se_portal_group *se_tpg = lun->lun_tpg;
	char *entry;

	mutex_lock(&choices_mutex);
	xa_erase(&marks, key_of(lun));
	if (!has_marked_lun(se_tpg, srpt_device_at(lun)))
		while ((entry = find(choice->list, srpt_device_at(lun))))
			drop(choice, entry);
	mutex_unlock(&choices_mutex);
}

/**
 * srpt_write_back_free() - Empty a TPG's choice
 * @choice: the choice
 *
 * Context: Any, once the TPG has no LUN.
 */
void srpt_write_back_free(struct srpt_write_back *choice)
{
	kfree(choice->list);
	choice->list = NULL;
}

/**
 * srpt_write_back_exit() - Free the marks of LUNs that were marked as they went
 *
 * Context: Module exit.
 */
void srpt_write_back_exit(void)
{
	xa_destroy(&marks);
}
