/* SPDX-License-Identifier: GPL-2.0 */
/* The backstore behind a LUN. */
#ifndef SRPT_QUIRKS_BACKING_H
#define SRPT_QUIRKS_BACKING_H

#include <target/target_core_base.h>

#include "disk/disk.h"

void srpt_quirk_link_disk(const struct se_lun *lun);
u32 srpt_quirk_mapped_disk(struct se_session *session, u64 lun);
bool srpt_quirk_reports_aborts(struct se_session *session, u64 lun);
bool srpt_quirk_lun_index(struct se_portal_group *se_tpg, u64 number,
			  u32 *index);
u64 srpt_quirk_lun_bytes(struct se_session *session, u64 lun);

#endif
