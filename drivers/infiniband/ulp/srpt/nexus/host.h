/* SPDX-License-Identifier: GPL-2.0 */
/* A host is the ACLs that have one tag, or that have one name and no tag. */
#ifndef SRPT_HOST_H
#define SRPT_HOST_H

#include "nexus/target.h"

void srpt_host_review(const char *host);

/**
 * srpt_host_name() - Find what the ACLs of a host have in common
 * @tag: the tag of one of them, or ""
 * @acl: its name
 *
 * Context: Any.
 * Return: one of the two.
 */
static inline const char *srpt_host_name(const char *tag, const char *acl)
{
	return *tag ? tag : acl;
}

/**
 * srpt_host_of() - Find which host an ACL belongs to
 * @acl: the ACL
 *
 * Context: Under srpt_mutex.
 * Return: the host's name, which changes with the ACL's tag.
 */
static inline const char *srpt_host_of(const struct se_node_acl *acl)
{
	return srpt_host_name(acl->acl_tag, acl->initiatorname);
}

#endif
