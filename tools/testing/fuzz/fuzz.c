// SPDX-License-Identifier: GPL-2.0
/* libFuzzer's entry point, built once for each PROPERTY in properties.h. */

#include "properties.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	PROPERTY((struct input){ data, size });
	return 0;
}
