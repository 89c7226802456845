# SPDX-License-Identifier: GPL-2.0
"""What a power cut may leave in a block.

It may undo the writes that were not acknowledged, even one that a read has seen, and
no others. So a cut is checked as a read, in a history that forgets who saw such writes.
"""

from typing import Optional

import record
from record import GOOD, Event
from register import Op, contradiction, linearizable


def _acknowledged(event: Event, cut: Event) -> bool:
    return event.outcome == GOOD and event.answered < cut.sent


def _may_be_torn(history: list[tuple[Event, Op]], cut: Event) -> bool:
    """That takes a write that was not acknowledged, and not replaced by one that was."""
    writes = [(event, op) for event, op in history if op.stores and op.start < cut.answered]
    last = max((op.start for event, op in writes if _acknowledged(event, cut)), default=0)
    return any(op.end > last and not _acknowledged(event, cut) for event, op in writes)


def _since(found: Op, history: list[tuple[Event, Op]], cut: Event) -> list[Op]:
    """What ended before the write that was @found began can't have replaced it."""
    recent = [(event, op) for event, op in history
              if op.end > found.start and op.start < cut.answered]
    writes = {op.stores: op._replace(optional=not _acknowledged(event, cut))
              for event, op in recent if op.stores}
    writes.setdefault(found.stores, found)
    return [*(op if op.sees in writes else op._replace(sees=None) for op in writes.values()),
            *(op for event, op in recent if event.kind == record.READ and op.end < cut.sent
              and op.sees in writes and not writes[op.sees].optional)]


def loss(history: list[tuple[Event, Op]], cut: Event, value: int) -> Optional[list[Op]]:
    """If @cut must not have left @value in the block with this @history, show why."""
    reading = Op(cut.id, cut.sent, cut.answered, sees=value)
    if value == record.TORN:
        return None if _may_be_torn(history, cut) else [reading]
    # A value that the history never wrote is older than all of it.
    found = next((op for _, op in history if op.stores == value), Op(value, -1, 0, stores=value))
    ops = [*_since(found, history, cut), reading]
    return None if linearizable(ops) else contradiction(ops)
