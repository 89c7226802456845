// SPDX-License-Identifier: GPL-2.0
/* libFuzzer's entry point. Every input goes to each of PROPERTIES. */

#include "properties.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static int (*const properties[])(struct input) = { PROPERTIES };

	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		properties[i]((struct input){ data, size });
	return 0;
}
