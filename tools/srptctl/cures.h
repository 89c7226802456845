/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_CURES_H
#define SRPTCTL_CURES_H

#include "system.h"

#define SUGGESTED_LISTENER 5555
#define SAMPLE_DISK "srp_disk0"

const char *rtslib_broken_version(void);
bool targetcli_installed(void);
const char *targetcli_obstacle(const struct system *sys);

void cure_no_target(const struct system *sys, const struct port *port);
void cure_moved_target(const struct system *sys, const struct srp_export *exp,
		       const struct port *port);
void cure_no_listener(const struct system *sys, const struct srp_export *exp);
void cure_disabled(const struct srp_export *exp);
void cure_no_acl(const struct system *sys, const struct srp_export *exp,
		 const char *gid);
void cure_no_lun(const struct system *sys, const struct srp_export *exp);
void cure_no_mapping(const struct system *sys, const struct srp_export *exp,
		     const struct acl *acl);
void cure_rescan(void);
void cure_unsaved(const struct system *sys, bool keep_copy);
void cure_not_logged_in(const struct system *sys, const struct port *port);
const char *login_command(const char *line);

#endif
