/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_SEEDED_H
#define UNIT_SEEDED_H

#include "unit.h"

#define MAX_INPUT 1152
#define OUTCOMES(first, last) ((2u << (last)) - (1u << (first)))
#define PICK(...) pick((u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

/* Each test gets the same sequence, which test_seed() determines. */
u64 random_bits(void);
u32 below(u32 limit);
u64 pick(const u64 *values, size_t size);

/*
 * Checks a property on many inputs, which must reach just the expected outcomes.
 * A maker writes over random bytes, and returns the length.
 */
void try_inputs(int (*property)(struct input), size_t (*make)(u8 *),
		u32 expected);

#endif
