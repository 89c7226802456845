/* SPDX-License-Identifier: GPL-2.0 */
/* The plain reads and writes of a block device, which we submit ourselves. */
#ifndef SRPT_BIO_H
#define SRPT_BIO_H

#include "lio/task.h"

bool srpt_bio_take_over(struct srpt_task *task);

#endif
