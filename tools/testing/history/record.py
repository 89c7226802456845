# SPDX-License-Identifier: GPL-2.0
"""A history: every request, its result and each fault, on one clock."""

import dataclasses
import gzip
import itertools
import json
import math
import threading
import time
from typing import Any, Optional

READ, WRITE, SWAP = "READ", "WRITE", "COMPARE AND WRITE"
# A STAGE writes a COPY's data to blocks of its own, from where the COPY takes it.
STAGE, COPY = "staging WRITE", "EXTENDED COPY"
REGISTER, RESERVE = "REGISTER", "RESERVE"
PREEMPT, PREEMPT_AND_ABORT = "PREEMPT", "PREEMPT AND ABORT"
ABORT_TASK, ABORT_TASK_SET = "ABORT TASK", "ABORT TASK SET"
CLEAR_TASK_SET, LUN_RESET = "CLEAR TASK SET", "LUN RESET"
LOGIN, PROBE, BULK_READ = "login", "TEST UNIT READY", "bulk READ"
# UNMAPPING is a fault that takes a disk from a path, with any reservation that it held.
FAULT, UNMAPPING = "fault", "unmapping"
# A POWER_CUT's values are those that the disk's medium had.
POWER_CUT = "power cut"

# These are the requests that change the shared blocks.
WRITES = WRITE, SWAP, COPY

# These are the functions that end all of a connection's commands for one disk.
SET_ABORTS = ABORT_TASK_SET, CLEAR_TASK_SET, LUN_RESET

GOOD, MISCOMPARE, CONFLICT, REFUSED = "GOOD", "miscompare", "RESERVATION CONFLICT", "refused"
# A request with one of these outcomes may or may not have taken effect.
FAILED, UNANSWERED = "failed", "no answer"

# A block holds the value of the event that wrote it, or else one of these.
TORN, FOREIGN = -1, -2

NEVER = math.inf


@dataclasses.dataclass(slots=True)
class Event:
    """A request and its result, or a fault from its start to its end.

    Times are microseconds, and no two are equal. @sent is taken before the request
    leaves and @answered after the answer came, so a delay only widens the interval.
    """

    id: int
    kind: str
    sent: float
    answered: float = NEVER
    outcome: str = UNANSWERED
    host: str = ""
    path: int = 0
    # This is the ID of the login that opened the request's connection.
    connection: Optional[int] = None
    disk: str = ""
    first_block: int = 0
    block_count: int = 0
    # A SWAP expects this event's value, a COPY copies it, a WRITE retries it, and an
    # ABORT_TASK aborts it.
    subject: Optional[int] = None
    victim: str = ""
    values: Optional[list[int]] = None
    detail: str = ""
    # A STAGE's data is meant for this disk, and a COPY takes its data from it.
    other_disk: str = ""

    @property
    def blocks(self) -> range:
        return range(self.first_block, self.first_block + self.block_count)

    @property
    def value(self) -> Optional[int]:
        """This is what a write stores."""
        return self.subject if self.kind == COPY else self.id

    @property
    def may_have_acted(self) -> bool:
        return self.outcome in (GOOD, FAILED, UNANSWERED)

    @property
    def may_have_written(self) -> bool:
        return self.kind in WRITES and self.may_have_acted


class Recorder:
    """Any thread may record. The events are listed in the order of their start."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._origin = time.monotonic_ns()
        self._latest = 0

    def _now(self) -> int:
        self._latest = max(self._latest + 1, (time.monotonic_ns() - self._origin) // 1000)
        return self._latest

    def begin(self, kind: str, **fields: Any) -> Event:
        with self._lock:
            self._events.append(Event(next(self._ids), kind, self._now(), **fields))
            return self._events[-1]

    def end(self, event: Event, outcome: str = GOOD) -> None:
        with self._lock:
            event.answered, event.outcome = self._now(), outcome

    def take(self) -> list[Event]:
        """Hand over the events so far. Their IDs are never used again."""
        with self._lock:
            events, self._events = self._events, []
        return events


_COLUMNS = [field.name for field in dataclasses.fields(Event)]


def save(events: list[Event], path: str) -> None:
    """Write compressed JSON: a row of column names, and a row for each event."""
    rows = [_COLUMNS, *([getattr(event, name) for name in _COLUMNS] for event in events)]
    with gzip.open(path, "wt", compresslevel=1, encoding="ascii") as file:
        file.write(json.dumps(rows))


def load(path: str) -> list[Event]:
    with gzip.open(path, "rt", encoding="ascii") as file:
        columns, *rows = json.load(file)
    return [Event(**dict(zip(columns, row))) for row in rows]
