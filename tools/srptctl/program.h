/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_PROGRAM_H
#define SRPTCTL_PROGRAM_H

const char *program_output(const char *command);
const char *program_first_line(const char *path, const char *command);

#endif
