/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_LOGIN_H
#define SRPTCTL_LOGIN_H

#include "system.h"

const char *login_line(const struct system *sys, const struct port *port);

#endif
