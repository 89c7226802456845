/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel's basic headers provide and their user-space versions in its
 * tools/include lack. The compiler reads this before each source file.
 */
#include <stdio.h>
#include <string.h>
#include <linux/stddef.h>

#define U64_MAX ((u64)~0ULL)

/* The kernel's internal stddef.h won't do: it redefines true and false. */
#define DECLARE_FLEX_ARRAY __DECLARE_FLEX_ARRAY
