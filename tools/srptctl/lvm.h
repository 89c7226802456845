/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_LVM_H
#define SRPTCTL_LVM_H

const char *lvm_group_on(const char *name);
void lvm_cure(const char *group, const char *path);

#endif
