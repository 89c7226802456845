# SPDX-License-Identifier: GPL-2.0
"""The register's checker, on known histories and against brute force."""

import math
import random
import unittest
from typing import Optional

from register import Op, contradiction, linearizable, trusting


def write(value: int, start: float, end: float, optional: bool = False) -> Op:
    return Op(value, start, end, stores=value, optional=optional)


def swap(old: int, value: int, start: float, end: float, optional: bool = False) -> Op:
    return Op(value, start, end, sees=old, stores=value, optional=optional)


def read(value: int, start: float, end: float) -> Op:
    return Op(0, start, end, sees=value)


def miss(value: int, start: float, end: float) -> Op:
    return Op(0, start, end, misses=value)


FIRST = write(1, 0, 1)

GOOD = {
    "nothing": [],
    "a read beside a write sees the old value": [FIRST, write(2, 2, 5), read(1, 3, 4)],
    "a read beside a write sees the new value": [FIRST, write(2, 2, 5), read(2, 3, 4)],
    "a lost write never lands": [FIRST, write(2, 2, math.inf, True), read(1, 3, 4)],
    "a lost write lands late": [FIRST, write(2, 2, math.inf, True), write(3, 3, 4), read(2, 5, 6)],
    "one of two swaps wins": [FIRST, swap(1, 2, 2, 5), miss(1, 3, 4), read(2, 6, 7)],
    "a lost write explains a miss": [FIRST, write(2, 2, 3, True), miss(1, 4, 5)],
    "the lost write that expires first explains the first miss": [
        FIRST, write(2, 2, math.inf, True), write(3, 2.5, 5, True), miss(1, 3, 4),
        write(4, 6, 7), miss(4, 8, 9)],
    "a lost swap explains a miss": [FIRST, swap(1, 2, 2, 3, True), miss(1, 4, 5)],
}

BAD = {
    "a value that nobody wrote": [FIRST, read(2, 2, 3)],
    "a value from the future": [FIRST, read(2, 2, 3), write(2, 4, 5)],
    "a stale read": [FIRST, write(2, 2, 3), read(1, 4, 5)],
    "a value that comes back": [FIRST, write(2, 2, 9), read(2, 3, 4), read(1, 5, 6)],
    "a write after its deadline": [FIRST, write(2, 2, 3, True), read(1, 4, 5), read(2, 6, 7)],
    "two swaps win": [FIRST, swap(1, 2, 2, 5), swap(1, 3, 3, 4)],
    "a write inside a swap": [FIRST, swap(1, 2, 2, 7), write(3, 3, 4), read(3, 5, 6),
                              read(2, 8, 9)],
    "swaps in a circle": [swap(2, 1, 0, 3), swap(1, 2, 1, 2)],
    "a miss without a cause": [FIRST, miss(1, 2, 3)],
    "one lost write for two misses": [FIRST, write(2, 2, math.inf, True), miss(1, 3, 4),
                                      write(3, 5, 6), miss(3, 7, 8)],
}


def brute_force(ops: frozenset[Op], value: Optional[int] = None, now: float = -1) -> bool:
    """Try every order, straight from the definition."""
    if all(op.optional for op in ops):
        return True
    return any(brute_force(ops - {op}, op.stores or value, max(now, op.start)) for op in ops
               if max(now, op.start) < op.end and op.sees in (None, value)
               and (op.misses is None or op.misses != value))


def random_history(chance: random.Random) -> list[Op]:
    """As with the hosts, a swap expects only a value that is known to have been there."""
    count = chance.randint(2, 8)
    ops = [write(1, -0.5, -0.4)]
    for name in range(2, count + 2):
        start = name + chance.random()
        end = start + chance.expovariate(1 / chance.choice((0.5, 4)))
        optional = chance.random() < 0.3
        known = [op.stores or op.sees for op in ops
                 if op.end < start and not op.optional and not op.misses]
        old = chance.choice(known[-2:])
        seen = chance.choice([op.stores for op in ops if op.stores][-3:] + [name + 1] * optional)
        ops.append(chance.choice([
            write(name, start, end, optional), write(name, start, end, optional),
            swap(old, name, start, end, optional), read(seen, start, end), miss(old, start, end)]))
    return ops


def long_history(chance: random.Random, count: int) -> list[Op]:
    """Run a true register, and widen each operation over about ten others."""
    ops, values = [write(1, -20, -19)], [1]
    for now in range(2, count):
        start, end = now - 5 * chance.random(), now + 5 * chance.random()
        ops.append(chance.choice([
            write(now, start, end), swap(values[-1], now, start, end), read(values[-1], start, end),
            miss(values[-8] if len(values) > 8 else 0, start, end)]))
        values += [now] * bool(ops[-1].stores)
    return ops


class RegisterTest(unittest.TestCase):
    def test_known_histories(self) -> None:
        for histories, verdict in (GOOD, True), (BAD, False):
            for name, ops in histories.items():
                with self.subTest(name):
                    self.assertEqual(brute_force(frozenset(ops)), verdict)
                    self.assertEqual(linearizable(ops), verdict)

    def test_agrees_with_brute_force(self) -> None:
        chance, good, total = random.Random(1), 0, 5000
        for _ in range(total):
            ops = random_history(chance)
            verdict = brute_force(frozenset(ops))
            self.assertEqual(linearizable(ops), verdict, ops)
            good += verdict
        self.assertTrue(total / 4 < good < total * 3 / 4, good)

    def test_a_contradiction_is_one_and_has_nothing_to_spare(self) -> None:
        chance = random.Random(2)
        for ops in (random_history(chance) for _ in range(1000)):
            if linearizable(ops):
                continue
            part = contradiction(ops)
            self.assertFalse(brute_force(frozenset(trusting(ops, part))), ops)
            for op in part:
                self.assertTrue(linearizable(trusting(ops, set(part) - {op})), ops)

    def test_one_stale_read_in_a_long_history(self) -> None:
        ops = long_history(random.Random(3), 10000)
        self.assertTrue(linearizable(ops))
        stale = read(1, 7000, 7001)
        self.assertFalse(linearizable(ops + [stale]))
        part = contradiction(ops + [stale])
        self.assertEqual((len(part), part[-1]), (2, stale))
