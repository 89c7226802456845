# SPDX-License-Identifier: GPL-2.0
"""Decides whether the history of one register with compare-and-swap is linearizable.

No value is written twice, so each read names the write that it saw. A write, the
swaps that follow from it and the reads of their values form a chain, which nothing
else can interrupt. That leaves only the order of the chains to be found, and there
is a choice only among chains that overlap in time.
"""

import bisect
import collections
import math
from typing import Iterable, Iterator, NamedTuple, Optional


class Op(NamedTuple):
    """An operation that takes effect at one moment between @start and @end.

    A read @sees a value, a write @stores one, and a swap does both. A swap that failed
    @misses the value that it expected, which counts only if the register is known to
    have held that value earlier. An @optional write or swap may never take effect.
    """

    id: int
    start: float
    end: float
    sees: Optional[int] = None
    stores: Optional[int] = None
    misses: Optional[int] = None
    optional: bool = False


class _Chain(NamedTuple):
    first_end: float
    last_start: float
    head: Op
    last_value: int
    # A failed swap shows that the next chain had begun by this time.
    replaced_by: float


class _Contradiction(Exception):
    """No order of the chains could help."""


class _Values:
    """The operations, sorted by what they do with each value."""

    def __init__(self, ops: list[Op]) -> None:
        self.writer = {op.stores: op for op in ops if op.stores is not None}
        self.reads: dict[int, list[Op]] = collections.defaultdict(list)
        self.misses: dict[int, list[Op]] = collections.defaultdict(list)
        self.successor: dict[int, Op] = {}
        self.certain: set[int] = set()
        for op in ops:
            if op.misses is not None:
                self.misses[op.misses].append(op)
            elif op.stores is None:
                self.reads[op.sees].append(op)
                self._confirm(op.sees)
            elif not op.optional:
                self._confirm(op.stores)

    def _confirm(self, value: Optional[int]) -> None:
        """Note that @value was stored, and so was each that it was swapped for."""
        while value is not None and value not in self.certain:
            op = self.writer.get(value)
            if op is None:
                raise _Contradiction
            self.certain.add(value)
            if op.sees is not None:
                self.successor[op.sees] = op
            value = op.sees

    def _chain_from(self, head: Op) -> tuple[_Chain, int]:
        """Return the chain and the number of its values."""
        first_end, now, replaced_by, length = math.inf, -math.inf, math.inf, 0
        op: Optional[Op] = head
        while op:
            value, reads = op.stores, self.reads.get(op.stores, [])
            stored_by = min(op.end, replaced_by, *(read.end for read in reads))
            if stored_by <= max(now, op.start):
                raise _Contradiction
            now = max(now, op.start, *(read.start for read in reads))
            first_end = min(first_end, stored_by)
            replaced_by = min((miss.end for miss in self.misses.get(value, [])
                               if miss.start > stored_by), default=math.inf)
            op, length = self.successor.get(value), length + 1
        return _Chain(first_end, now, head, value, replaced_by), length

    def chains(self) -> list[_Chain]:
        chains, chained = [], 0
        for value, op in self.writer.items():
            if value in self.certain and op.sees is None:
                chain, length = self._chain_from(op)
                chains.append(chain)
                chained += length
        # A swap is in no chain if another replaced the same value, or if they form a circle.
        if chained != len(self.certain):
            raise _Contradiction
        return chains

    def unseen(self) -> list[Op]:
        return [op for value, op in self.writer.items() if value not in self.certain]


class _State(NamedTuple):
    """The chains before @next are placed, as are those in @early."""

    next: int = 0
    early: frozenset[int] = frozenset()
    now: float = -math.inf
    value: Optional[int] = None
    replaced_by: float = math.inf
    # These are the spares that have been used, and have not yet expired.
    spent: frozenset[Op] = frozenset()


class _Search:
    """Looks depth first for an order, trying first the chain that is due first.

    The @spares are the optional writes that nobody saw. One is placed only to explain
    a failed swap.
    """

    def __init__(self, chains: list[_Chain], spares: list[Op]) -> None:
        self._chains = sorted(chains, key=lambda chain: chain.first_end)
        self._spares = sorted(spares, key=lambda spare: spare.end)
        self._spare_ends = [spare.end for spare in self._spares]
        ends = [chain.first_end for chain in self._chains]
        # These are, for each chain, the ones that are due later but may come before it.
        self._rivals: list[list[int]] = [[] for _ in chains]
        for index, chain in enumerate(self._chains):
            for earlier in range(bisect.bisect(ends, chain.last_start), index):
                self._rivals[earlier].append(index)

    def _replace_value(self, state: _State, next_start: float) -> Optional[frozenset[Op]]:
        """See that the value goes in time, if need be by the spare that expires first.

        Return the spares that are then spent, or None if there is no way.
        """
        if state.replaced_by == math.inf or max(state.now, next_start) < state.replaced_by:
            return state.spent
        usable = [spare for spare in self._spares[bisect.bisect(self._spare_ends, state.now):]
                  if max(state.now, spare.start) < min(spare.end, state.replaced_by)]
        if any(spare.sees == state.value for spare in usable):
            return state.spent
        return next((state.spent | {spare} for spare in usable
                     if spare.sees is None and spare not in state.spent), None)

    def _moves(self, state: _State) -> Iterator[_State]:
        if self._chains[state.next].first_end <= state.now:
            return
        for index in state.next, *self._rivals[state.next]:
            chain = self._chains[index]
            spent = None if index in state.early else self._replace_value(state, chain.head.start)
            if spent is None:
                continue
            first, early = state.next, state.early | {index}
            while first in early:
                first, early = first + 1, early - {first}
            now = max(state.now, chain.last_start)
            yield _State(first, early, now, chain.last_value, chain.replaced_by,
                         frozenset(spare for spare in spent if spare.end > now))

    def succeeds(self) -> bool:
        stack, seen = [iter([_State()])], set()
        while stack:
            state = next(stack[-1], None)
            if state is None:
                stack.pop()
            elif state.next == len(self._chains):
                if self._replace_value(state, math.inf) is not None:
                    return True
            elif state not in seen:
                seen.add(state)
                stack.append(self._moves(state))
        return False


def linearizable(ops: list[Op]) -> bool:
    """The register starts with a value that no operation names."""
    try:
        values = _Values(ops)
        chains = values.chains()
    except _Contradiction:
        return False
    # Without the failed swaps no spare is tried, so most violations are found quickly.
    relaxed = [chain._replace(replaced_by=math.inf) for chain in chains]
    return _Search(relaxed, []).succeeds() and _Search(chains, values.unseen()).succeeds()


def trusting(ops: list[Op], trusted: Iterable[Op]) -> list[Op]:
    """Forget the results of all but @trusted, which can only make @ops easier to order."""
    kept = set(trusted)
    return [op if op in kept else Op(op.id, op.start, op.end, stores=op.stores, optional=True)
            for op in ops if op in kept or op.stores is not None]


def contradiction(ops: list[Op]) -> list[Op]:
    """Of a history that isn't linearizable, find results that can't all be true.

    None of them can be left out. The method is Junker's QuickXplain.
    """
    def needed(given: list[Op], suspects: list[Op], given_grew: bool) -> list[Op]:
        if given_grew and not linearizable(trusting(ops, given)):
            return []
        if len(suspects) == 1:
            return suspects
        left, right = suspects[:len(suspects) // 2], suspects[len(suspects) // 2:]
        of_right = needed(given + left, right, True)
        return needed(given + of_right, left, bool(of_right)) + of_right

    return needed([], ops, False)
