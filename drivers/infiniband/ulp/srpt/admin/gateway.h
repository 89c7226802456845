/* SPDX-License-Identifier: GPL-2.0 */
/* The files by which a cluster manager fences a TPG, and gives it a role. */
#ifndef SRPT_GATEWAY_H
#define SRPT_GATEWAY_H

#include <linux/configfs.h>

ssize_t srpt_fence_show(struct config_item *item, char *page);
ssize_t srpt_fence_store(struct config_item *item, const char *text,
			 size_t len);
ssize_t srpt_role_show(struct config_item *item, char *page);
ssize_t srpt_role_store(struct config_item *item, const char *text, size_t len);
ssize_t srpt_backend_commands_show(struct config_item *item, char *page);

#endif
