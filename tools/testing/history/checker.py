# SPDX-License-Identifier: GPL-2.0
"""Checks a history block by block, and finds the part of it that shows a violation."""

import collections
import itertools
from typing import Container, Iterator, NamedTuple, Optional

import cuts
import record
from deadlines import RULES, Deadline, earliest
from record import GOOD, Event
from register import Op, contradiction, linearizable

NOT_LINEARIZABLE = "a block's history is not linearizable"
DAMAGED = "a block was torn while nothing wrote to it"
LOST = "a power cut lost an acknowledged write"

Block = tuple[str, int]
Deadlines = dict[int, Deadline]


class Violation(NamedTuple):
    """The results of @events can't all be true, given their @deadlines."""

    title: str
    block: Block
    events: list[Event]
    deadlines: list[Deadline]


def _end(event: Event, deadlines: Deadlines) -> float:
    return deadlines[event.id].cause.answered if event.id in deadlines else event.answered


def _operation(event: Event, block: int, deadlines: Deadlines, compare: bool) -> Optional[Op]:
    """Without @compare, a swap counts only as a write."""
    if event.may_have_written:
        expected = event.subject if compare and event.kind == record.SWAP else None
        return Op(event.id, event.sent, _end(event, deadlines), sees=expected,
                  stores=event.value, optional=event.outcome != GOOD)
    if event.outcome == record.MISCOMPARE and compare:
        return Op(event.id, event.sent, event.answered, misses=event.subject)
    if event.values and (value := event.values[block - event.first_block]) != record.TORN:
        return Op(event.id, event.sent, event.answered, sees=value)
    return None


class Checker:
    """The history lists its events in the order of their start."""

    def __init__(self, events: list[Event]) -> None:
        self._by_id = {event.id: event for event in events}
        self._by_block: dict[Block, list[Event]] = collections.defaultdict(list)
        self._cuts = [event for event in events if event.kind == record.POWER_CUT]
        for event in events:
            for block in event.blocks if event.kind in (record.READ, *record.WRITES) else ():
                self._by_block[event.disk, block].append(event)
        self.by_rule = {title: earliest(rule(events)) for title, rule in RULES.items()}
        self._deadlines = earliest(itertools.chain.from_iterable(
            deadlines.values() for deadlines in self.by_rule.values()))

    def _operations(self, block: Block, deadlines: Deadlines, compare: bool) -> list[Op]:
        ops = (_operation(event, block[1], deadlines, compare) for event in self._by_block[block])
        return [op for op in ops if op]

    def _violation(self, title: str, block: Block, ops: list[Op],
                   deadlines: Deadlines) -> Violation:
        values = {value for op in ops for value in (op.sees, op.misses)}
        ids = sorted({op.id for op in ops if op.id in self._by_id} | {
            event.id for event in self._by_block[block] if event.value in values})
        return Violation(title, block, [self._by_id[name] for name in ids],
                         [deadlines[name] for name in ids if name in deadlines])

    def _explain(self, title: str, blocks: list[Block], deadlines: Deadlines,
                 compare: bool) -> Iterator[Violation]:
        """Yield a violation for the first of @blocks that has one."""
        for block in blocks:
            ops = self._operations(block, deadlines, compare)
            if not linearizable(ops):
                yield self._violation(title, block, contradiction(ops), deadlines)
                return

    def _diagnose(self, blocks: list[Block], known: Container[str]) -> Iterator[Violation]:
        """Try each rule alone, so that one defect doesn't hide another."""
        if NOT_LINEARIZABLE not in known:
            yield from self._explain(NOT_LINEARIZABLE, blocks, {}, True)
        plain = [block for block in blocks if linearizable(self._operations(block, {}, False))]
        for title, deadlines in self.by_rule.items():
            if title not in known:
                yield from self._explain(title, plain, deadlines, False)

    def _damaged(self) -> Iterator[Violation]:
        """A backend may tear a read that runs beside a write, but no other."""
        for block, events in self._by_block.items():
            for read in events:
                if not read.values or read.values[block[1] - read.first_block] != record.TORN:
                    continue
                if not any(write.may_have_written and write.sent < read.answered
                           and read.sent < _end(write, self._deadlines) for write in events):
                    yield Violation(DAMAGED, block, [read], [])

    def _lost(self, blocks: list[Block]) -> Iterator[Violation]:
        for block in blocks:
            disk, number = block
            history = [(self._by_id[op.id], op)
                       for op in self._operations(block, self._deadlines, True)]
            for cut in self._cuts:
                if cut.disk == disk and number in cut.blocks and (
                        ops := cuts.loss(history, cut, cut.values[number - cut.first_block])):
                    yield self._violation(LOST, block, ops, self._deadlines)

    def violations(self, known: Container[str] = ()) -> list[Violation]:
        """Return one violation of each kind, except those whose titles are @known."""
        broken = [block for block in sorted(self._by_block)
                  if not linearizable(self._operations(block, self._deadlines, True))]
        found = list(self._diagnose(broken, known))
        # Some violations take several rules to show.
        if not found and not known:
            found += self._explain(NOT_LINEARIZABLE, broken, self._deadlines, True)
        if DAMAGED not in known:
            found += itertools.islice(self._damaged(), 1)
        if self._cuts and LOST not in known:
            found += itertools.islice(self._lost(sorted(self._by_block.keys() - broken)), 1)
        return found
