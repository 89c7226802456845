/* SPDX-License-Identifier: GPL-2.0 */
/* The disks of a TPG whose writes may be answered while they are in a cache. */
#ifndef SRPT_WRITE_BACK_H
#define SRPT_WRITE_BACK_H

#include <target/target_core_base.h>

#define SRPT_MAX_WRITE_BACK_LEN 4000

/**
 * struct srpt_write_back - A TPG's choice
 * @list: "all", backstores as in "block/a,fileio/b", or NULL for none
 */
struct srpt_write_back {
	char *list;
};

int srpt_write_back_set(struct srpt_write_back *choice,
			struct se_portal_group *se_tpg, const char *text,
			bool allowed);
ssize_t srpt_write_back_show(struct srpt_write_back *choice,
			     struct se_portal_group *se_tpg, char *page);
void srpt_write_back_link(struct srpt_write_back *choice, struct se_lun *lun);
void srpt_write_back_unlink(struct srpt_write_back *choice, struct se_lun *lun);
void srpt_write_back_free(struct srpt_write_back *choice);
void srpt_write_back_exit(void);
bool srpt_writes_back(const struct se_lun *lun);

#endif
