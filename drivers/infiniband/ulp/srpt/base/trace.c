// SPDX-License-Identifier: GPL-2.0
/* Defines the tracepoints that base/trace.h declares. */

#define CREATE_TRACE_POINTS
#include "base/trace.h"
