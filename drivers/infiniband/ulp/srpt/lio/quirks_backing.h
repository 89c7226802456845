/* SPDX-License-Identifier: GPL-2.0 */
/* What the administrator calls the disk behind a mapped LUN. */
#ifndef SRPT_QUIRKS_BACKING_H
#define SRPT_QUIRKS_BACKING_H

#include <target/target_core_base.h>

/**
 * struct srpt_backing - A copy of what names a disk, which can outlast the disk
 * @index: LIO's number for it, which a later disk doesn't get
 * @backstore: its directory under LIO's core/, such as "iblock_0/disk"
 * @device: its udev_path, which is empty unless rtslib or a person has set it
 */
struct srpt_backing {
	u32 index;
	char backstore[NAME_MAX + 32];
	char device[SE_UDEV_PATH_LEN];
};

bool srpt_quirk_find_backing(struct se_session *session, u64 lun,
			     struct srpt_backing *backing);
bool srpt_backing_is_of(const struct srpt_backing *backing,
			const struct se_lun *lun);
bool srpt_quirk_lun_index(struct se_portal_group *se_tpg, u64 number,
			  u32 *index);
u64 srpt_quirk_lun_bytes(struct se_session *session, u64 lun);

#endif
