# SPDX-License-Identifier: GPL-2.0
"""Hosts that share a few blocks, and that fail over and rejoin as the users of a shared disk do."""

import collections
import contextlib
import random
import threading
import time
from typing import Any, Callable, Container, ContextManager, Optional

import record
from link import LONGEST, LUNS, RECEIVES, Link, Nexus
from record import Event, Recorder
from srpinit.channel import Rejected
from srpinit.device import TIMEOUT

BLOCKS = 6

_WEIGHTS = {record.READ: 40, record.WRITE: 35, record.SWAP: 15, record.STAGE: 30, record.PROBE: 7,
            record.RESERVE: 3}
# Each kind has a limit of its own for each disk, so that reads go on while writes wait.
_DEPTH = 2

# These are in seconds. A host never retries a write that it has only just sent.
_TICK, _LOGIN_PAUSE, _RETRY_AFTER, _FENCED_FOR = 0.01, 0.2, 0.25, 0.2


class Host:
    """What a host's paths share. It sends no request whose kind is in @left_out."""

    def __init__(self, left_out: Container[str]) -> None:
        self.weights = {kind: weight for kind, weight in _WEIGHTS.items() if kind not in left_out}
        self.seen: dict[tuple[str, int], int] = {}
        # Each write that was lost with its path is here, with the time for its retry.
        self.lost: collections.deque[tuple[float, Event]] = collections.deque()
        self._lock = threading.Lock()

    def take_lost(self) -> Optional[Event]:
        with self._lock:
            due = self.lost and self.lost[0][0] < time.monotonic()
            return self.lost.popleft()[1] if due else None

    def learn(self, event: Event) -> None:
        values = event.values or [event.value] * event.block_count
        for block, value in zip(event.blocks, values):
            if value > 0:
                self.seen[event.disk, block] = value


class HostPath:
    """Keeps one path busy. Other threads act on it only through order().

    @may_log_in gives a context that says whether the path's cable is in, and keeps it so.
    """

    def __init__(self, host: Host, nexus: Nexus, recorder: Recorder, chance: random.Random,
                 may_log_in: Callable[[], ContextManager[bool]]) -> None:
        self.nexus = nexus
        self._host, self._recorder, self._chance = host, recorder, chance
        self._may_log_in = may_log_in
        self._link: Optional[Link] = None
        self._dead_link: Optional[Link] = None
        self._orders: collections.deque[tuple[Callable, threading.Event]] = collections.deque()
        self._login_at = self._deaf_until = self._last_write = 0.0
        self._register_at = dict.fromkeys(LUNS, 0.0)

    def order(self, action: Callable[["HostPath"], None]) -> threading.Event:
        """Have the path's thread call @action. The result is set when it has."""
        done = threading.Event()
        self._orders.append((action, done))
        return done

    def send(self, kind: str, disk: str, **fields: Any) -> None:
        if self._link and self._link.has_room:
            if kind == record.WRITE:
                self._last_write = time.monotonic()
            self._link.send(kind, disk, self._chance.random() < 0.5, **fields)

    def abort_oldest_write(self) -> None:
        writes = self._pending(*record.WRITES)
        if writes:
            self.send(record.ABORT_TASK, writes[0].disk, subject=writes[0].id)

    def stop_receiving(self, seconds: float) -> None:
        """The answers to the probes use up the receives, and block the target's send queue."""
        self._deaf_until = time.monotonic() + seconds
        for _ in range(RECEIVES + 1):
            self.send(record.PROBE, next(iter(LUNS)))

    def register_again(self) -> None:
        for disk in LUNS:
            self._register_at.setdefault(disk, 0.0)

    def vanish(self, seconds: float) -> None:
        """Give the connection up without telling the target, and stay away for a time."""
        if self._link:
            self._link.channel.vanish()
            retry_at = self._last_write + _RETRY_AFTER
            self._host.lost.extend((retry_at, write) for write in self._pending(record.WRITE))
            self._dead_link, self._link = self._link, None
        self._login_at = time.monotonic() + seconds

    def disconnect(self) -> None:
        self.vanish(0)
        self._close_dead_link()

    def _close_dead_link(self) -> None:
        if self._dead_link:
            self._dead_link.channel.close()
            self._dead_link = None

    def _log_in(self) -> None:
        with self._may_log_in() as plugged, contextlib.suppress(Rejected):
            if plugged:
                self._link = Link(self.nexus, self._recorder)
                self._close_dead_link()
        self._login_at = time.monotonic() + _LOGIN_PAUSE

    def _pending(self, *kinds: str, disk: str = "") -> list[Event]:
        return [event for event in (self._link.pending.values() if self._link else ())
                if event.kind in kinds and disk in ("", event.disk)]

    def _send_io(self, kind: str, disk: str) -> None:
        first = self._chance.randrange(BLOCKS)
        count = min(self._chance.randint(1, LONGEST), BLOCKS - first)
        if kind == record.READ:
            self.send(kind, disk, block_count=BLOCKS)
        elif kind == record.WRITE:
            self.send(kind, disk, first_block=first, block_count=count)
        elif kind == record.STAGE:
            if len(self._pending(record.COPY)) < _DEPTH:
                self.send(kind, disk, first_block=first, block_count=count,
                          other_disk=self._chance.choice(list(LUNS)))
        elif expected := self._host.seen.get((disk, first)):
            self.send(kind, disk, first_block=first, block_count=1, subject=expected)

    def _send_something(self) -> None:
        disk = self._chance.choice(list(LUNS))
        kind, = self._chance.choices(list(self._host.weights), self._host.weights.values())
        rejoining = self._register_at.get(disk, record.NEVER) < time.monotonic()
        if rejoining and kind != record.READ:
            # A write that was still on its way might rightly land after the REGISTER.
            if not self._pending(*record.WRITES, record.REGISTER, disk=disk):
                self.send(record.REGISTER, disk)
        elif len(self._pending(kind, disk=disk)) >= _DEPTH:
            return
        elif kind in (record.PROBE, record.RESERVE):
            self.send(kind, disk)
        else:
            self._send_io(kind, disk)

    def _react(self, event: Event) -> None:
        if event.outcome == record.CONFLICT and event.blocks:
            self._register_at.setdefault(event.disk, time.monotonic() + _FENCED_FOR)
        elif event.outcome == record.GOOD and event.kind == record.REGISTER:
            self._register_at.pop(event.disk, None)
            if record.RESERVE in self._host.weights:
                self.send(record.RESERVE, event.disk)
        elif event.outcome == record.GOOD and event.kind == record.STAGE:
            # A copy must not follow a REGISTER that is on its way, any more than a write.
            if event.other_disk not in self._register_at:
                self.send(record.COPY, event.other_disk, first_block=event.first_block,
                          block_count=event.block_count, subject=event.id, other_disk=event.disk)
        elif event.outcome == record.GOOD:
            self._host.learn(event)

    def _work(self) -> None:
        if write := self._host.take_lost():
            self.send(record.WRITE, write.disk, first_block=write.first_block,
                      block_count=write.block_count, subject=write.id)
        self._send_something()

    def _step(self, working: bool) -> None:
        while self._orders:
            action, done = self._orders.popleft()
            try:
                action(self)
            finally:
                done.set()
        if working and not self._link and self._login_at < time.monotonic():
            self._log_in()
        if working and self._link:
            self._work()
        time.sleep(_TICK)
        while self._link and self._deaf_until < time.monotonic():
            event = self._link.receive(0)
            if not event:
                break
            self._react(event)

    def _step_or_fail_over(self, working: bool) -> None:
        try:
            self._step(working)
        except ConnectionResetError:
            self.disconnect()

    def run(self, stop: threading.Event) -> None:
        """Work until @stop is set, and then wait for every answer that is due."""
        try:
            while not stop.is_set():
                self._step_or_fail_over(True)
            deadline = time.monotonic() + TIMEOUT
            while self._link and self._link.pending:
                assert time.monotonic() < deadline, f"never answered: {self._link.pending}"
                self._step_or_fail_over(False)
        finally:
            self.disconnect()
