# SPDX-License-Identifier: GPL-2.0
"""Puts events and violations into words."""

from typing import Optional

import record
from checker import Violation
from record import NEVER, Event

_SUBJECTS = {record.WRITE: "retrying", record.SWAP: "expecting", record.ABORT_TASK: "of",
             record.COPY: "of"}
_VALUES = {record.TORN: "torn", record.FOREIGN: "foreign"}


def _seconds(time: float) -> str:
    return "-" if time == NEVER else f"{time / 1e6:.6f}"


def _request(event: Event, block: Optional[int]) -> str:
    words = [event.host and f"{event.host}/{event.path}", event.kind, event.disk]
    if event.blocks:
        words.append(f"{event.blocks[0]}-{event.blocks[-1]}")
    if event.subject is not None:
        words.append(f"{_SUBJECTS[event.kind]} #{event.subject}")
    if event.other_disk:
        words.append(f"{'from' if event.kind == record.COPY else 'for'} {event.other_disk}")
    if event.victim:
        words.append(f"of {event.victim}")
    values = [value for each, value in zip(event.blocks, event.values or ())
              if block in (None, each)]
    result = [event.outcome, event.detail, *(_VALUES.get(value, f"#{value}") for value in values)]
    return f"{' '.join(filter(None, words))}: {' '.join(filter(None, result))}"


def line(event: Event, block: Optional[int] = None) -> str:
    """A read shows what it found in @block, or else in each of its blocks."""
    what = _request(event, block) if event.host or event.values else f"({event.detail})"
    return f"{_seconds(event.sent):>12} {_seconds(event.answered):>12} {f'#{event.id}':>8} {what}"


def describe(violation: Violation, history: list[Event]) -> str:
    """Show the events, why their writes were over, and the faults in force meanwhile."""
    shown = list(violation.events)
    for deadline in violation.deadlines:
        shown += deadline.cause, *deadline.evidence
    start = violation.events[0].sent
    end = max(event.sent for event in violation.events)
    faults = [event for event in history
              if event.kind == record.FAULT and event.sent < end and event.answered > start]
    disk, block = violation.block
    return "\n".join([
        f"{violation.title}: {disk}, block {block}",
        f"{'sent':>12} {'answered':>12}",
        *(line(event, block) for _, event in sorted({each.id: each for each in shown}.items())),
        *(f"  #{write.id} was over at {_seconds(cause.answered)}, when #{cause.id} was answered."
          for write, cause, _ in violation.deadlines),
        *(["  Faults meanwhile:"] if faults else []),
        *map(line, faults)])
