# SPDX-License-Identifier: GPL-2.0
"""The target's promises about when a write is over, whether or not it was answered.

Each rule rests only on what the hosts saw. Where that leaves a doubt, the write gets
no deadline.
"""

import bisect
import collections
import itertools
from typing import Callable, Hashable, Iterable, Iterator, NamedTuple, Optional

import record
from record import GOOD, NEVER, Event

_PREEMPTS = record.PREEMPT, record.PREEMPT_AND_ABORT
_RESERVE_OUT = record.REGISTER, record.RESERVE, *_PREEMPTS


class Deadline(NamedTuple):
    """@write may not land once @cause is answered. @evidence shows that the rule applies."""

    write: Event
    cause: Event
    evidence: tuple[Event, ...] = ()


class _Answers:
    """Finds, among the requests with some key, the first answer to one sent after some time."""

    def __init__(self, keyed: Iterable[tuple[Hashable, Event]]) -> None:
        groups = collections.defaultdict(list)
        for key, event in keyed:
            if event.answered != NEVER:
                groups[key].append(event)
        self._sent = {key: [event.sent for event in group] for key, group in groups.items()}
        self._first = {key: list(itertools.accumulate(reversed(group), self._sooner))[::-1]
                       for key, group in groups.items()}

    @staticmethod
    def _sooner(one: Event, other: Event) -> Event:
        return one if one.answered < other.answered else other

    def first(self, key: Hashable, after: float) -> Optional[Event]:
        sent = self._sent.get(key, [])
        index = bisect.bisect(sent, after)
        return self._first[key][index] if index < len(sent) else None

    def time(self, key: Hashable, after: float) -> float:
        event = self.first(key, after)
        return event.answered if event else NEVER


def _good(events: list[Event], *kinds: str) -> list[Event]:
    return [event for event in events if event.kind in kinds and event.outcome == GOOD]


def _writes(events: list[Event]) -> list[Event]:
    return [event for event in events if event.may_have_written]


def _known_to_wait(events: list[Event]) -> Iterator[tuple[Event, Event]]:
    """Yield each write that a follower on its connection passed, and the first that did.

    A connection delivers in order, so the follower's answer shows that the write had arrived.
    """
    followers = _Answers((event.connection, event) for event in events)
    for write in _writes(events):
        follower = followers.first(write.connection, write.sent)
        if follower and follower.answered < write.answered:
            yield write, follower


def retried(events: list[Event]) -> Iterator[Deadline]:
    """A write is over when its retry is acknowledged, or a retry of that."""
    writes = {event.id: event for event in events if event.kind == record.WRITE}
    for retry in _good(events, record.WRITE):
        earlier = retry
        while earlier := writes.get(earlier.subject):
            yield Deadline(earlier, retry)


def overtaken(events: list[Event]) -> Iterator[Deadline]:
    """A write is over when an overlapping one that reached the target later is acknowledged."""
    acknowledged = [(block, event) for event in _good(events, *record.WRITES)
                    for block in event.blocks]
    anywhere = _Answers(((event.disk, block), event) for block, event in acknowledged)
    behind = _Answers(((event.connection, event.disk, block), event)
                      for block, event in acknowledged)
    for write, follower in _known_to_wait(events):
        for block in write.blocks:
            if later := behind.first((write.connection, write.disk, block), write.sent):
                yield Deadline(write, later)
            if later := anywhere.first((write.disk, block), follower.answered):
                yield Deadline(write, later, (follower,))


def _aborts(events: list[Event], commands: list[Event]) -> Iterator[Deadline]:
    single = _Answers((event.subject, event) for event in _good(events, record.ABORT_TASK))
    whole = _Answers(((event.connection, event.disk), event)
                     for event in _good(events, *record.SET_ABORTS))
    for command in commands:
        for abort in (single.first(command.id, command.sent),
                      whole.first((command.connection, command.disk), command.sent)):
            if abort:
                yield Deadline(command, abort)


def aborted(events: list[Event]) -> Iterator[Deadline]:
    """A write is over when a function that aborts it is answered.

    CLEAR TASK SET and LUN RESET also abort what other connections had delivered before.
    """
    yield from _aborts(events, _writes(events))
    clears = _Answers((event.disk, event)
                      for event in _good(events, record.CLEAR_TASK_SET, record.LUN_RESET))
    for write, follower in _known_to_wait(events):
        if clear := clears.first(write.disk, follower.answered):
            yield Deadline(write, clear, (follower,))


class _Reservations:
    """What is certain about the registrations and the reservation of one disk.

    Each host has one key of its own. The reservation lets only registrants write, and
    nothing but an unmapping releases it.
    """

    def __init__(self, events: list[Event], disk: str) -> None:
        self._logins = _Answers(((event.host, event.path), event)
                                for event in _good(events, record.LOGIN))
        events = [event for event in events if event.disk == disk and event.may_have_acted]
        self._writes = collections.defaultdict(list)
        for write in _writes(events):
            self._writes[write.host, write.path].append(write)
        self._changes = [event for event in events if event.kind in _RESERVE_OUT]
        self._unmappings = [event for event in events if event.kind == record.UNMAPPING]
        self._done = _Answers(((event.host, event.path), event)
                              for event in _good(events, *_RESERVE_OUT))
        self._aborted: dict[int, float] = {}
        for command, abort, _ in _aborts(events, _writes(events) + self._changes):
            self._aborted[command.id] = min(abort.answered, self._aborted.get(command.id, NEVER))

    def _relogin(self, event: Event) -> float:
        return self._logins.time((event.host, event.path), event.sent)

    def _ended(self, event: Event) -> float:
        return min(event.answered, self._aborted.get(event.id, NEVER))

    def _settled(self, change: Event) -> float:
        """A change that was lost comes before the next that its path makes after a login."""
        return min(self._ended(change),
                   self._done.time((change.host, change.path), self._relogin(change)))

    def _still_true(self, proofs: list[Event], threats: list[Event],
                    preempt: Event) -> Optional[Event]:
        """Find one of @proofs from before @preempt that none of @threats can have undone."""
        calm = max((self._settled(threat) for threat in threats
                    if threat is not preempt and threat.sent < preempt.answered), default=0)
        return next((proof for proof in reversed(proofs) if proof.outcome == GOOD
                     and calm < proof.sent and proof.answered < preempt.sent), None)

    def _fence(self, preempt: Event, path: int, reserve: Event) -> Iterator[Deadline]:
        registers = [change for change in self._changes if change.kind == record.REGISTER
                     and (change.host, change.path) == (preempt.victim, path)]
        lifted = min((event.sent for event in registers + self._unmappings
                      if self._settled(event) > preempt.sent), default=NEVER)
        if lifted < preempt.answered:
            return
        # PREEMPT AND ABORT waits only for the paths whose registration it removes.
        rivals = [change for change in self._changes if change.victim == preempt.victim]
        register = (preempt.kind == record.PREEMPT_AND_ABORT
                    and self._still_true(registers, rivals + self._unmappings, preempt))
        for write in self._writes[preempt.victim, path]:
            # A write that outlasts the fence may have waited for its turn until then.
            if min(self._ended(write), self._relogin(write)) > lifted:
                continue
            if write.sent > preempt.answered:
                yield Deadline(write, preempt, (reserve,))
            elif register:
                yield Deadline(write, preempt, (reserve, register))

    def fences(self) -> Iterator[Deadline]:
        reserves = _good(self._changes, record.RESERVE)
        for preempt in _good(self._changes, *_PREEMPTS):
            reserve = self._still_true(reserves, self._unmappings, preempt)
            for host, path in list(self._writes):
                if reserve and host == preempt.victim:
                    yield from self._fence(preempt, path, reserve)


def fenced(events: list[Event]) -> Iterator[Deadline]:
    """A preempted host starts no write until it registers again.

    PREEMPT AND ABORT also ends the writes that it had sent.
    """
    for disk in sorted({event.disk for event in _good(events, *_PREEMPTS)}):
        yield from _Reservations(events, disk).fences()


Rule = Callable[[list[Event]], Iterator[Deadline]]

# The key says what has happened if the rule is broken.
RULES: dict[str, Rule] = {
    "a write landed after its retry was acknowledged": retried,
    "a write landed after a later one was acknowledged": overtaken,
    "a write landed after its abort was answered": aborted,
    "a fenced host wrote": fenced,
}


def earliest(deadlines: Iterable[Deadline]) -> dict[int, Deadline]:
    """Keep each write's first deadline, by its ID, unless its own answer came sooner."""
    first: dict[int, Deadline] = {}
    for deadline in deadlines:
        write = deadline.write
        limit = first[write.id].cause if write.id in first else write
        if deadline.cause.answered < limit.answered:
            first[write.id] = deadline
    return first
