# SPDX-License-Identifier: GPL-2.0
"""Fail the first operation of a kind, then the second, until none is left."""

import contextlib
import itertools
import os
from typing import Callable, Iterator, Protocol

from bench import Bench
from fixture import (TEST_UNIT_READY, all_credits, on_disk, same, total, until,
                     verify_io)
from srpinit import iu, scsi
from srpinit.channel import Channel, Rejected
from srpinit.device import Transport
from srpinit.path import read_line

CARD = "/sys/kernel/debug/softib/softib0/"

# More than one chunk of the target's buffers
LARGE = 68 * 1024
FOR_IO = Transport(memory_size=128 * 1024, depth=2)
FOR_LOGIN = Transport(memory_size=4096, depth=1)


class Fault(Protocol):
    def arm(self, nth: int) -> None:
        """Make the nth operation from now fail."""

    def disarm(self) -> bool:
        """Return whether one did."""


Armed = Callable[[], contextlib.AbstractContextManager]


def card_objects() -> list[int]:
    return [int(read_line(f"{CARD}counters/{kind}"))
            for kind in ("qps", "cqs", "srqs", "mrs")]


def sweep(bench: Bench, fault: Fault, attempt: Callable[[Armed], bool],
          at_least: int) -> None:
    """@attempt says whether all went well, as it must without a fault."""
    idle, struck = card_objects(), True

    @contextlib.contextmanager
    def armed() -> Iterator[None]:
        nonlocal struck
        fault.arm(nth)
        try:
            yield
        finally:
            struck = fault.disarm()

    for nth in itertools.count(1):
        try:
            succeeded = attempt(armed)
            bench.settle()
            until(lambda: card_objects() == idle
                  and not total("devices", "pool_bytes"), "nothing is left")
        except Exception as error:
            raise AssertionError(f"when number {nth} failed") from error
        if not struck:
            break
    print(f"{nth - 1} failed in turn")
    assert succeeded, "the attempt failed without a fault"
    assert nth > at_least, f"expected {at_least} or more"


def sweep_login(bench: Bench, fault: Fault, at_least: int,
                **fields: int) -> None:
    login = bench.route.initiator(**fields)

    def attempt(armed: Armed) -> bool:
        try:
            with armed():
                channel = bench.route.login(login, FOR_LOGIN)
        except Rejected as rejected:
            # Without memory for the reply, only the CM can refuse.
            assert rejected.reason in (iu.REJ_RESOURCES, None), rejected
            return False
        verify_io(channel)
        return True

    sweep(bench, fault, attempt, at_least)


def _writes(channel: Channel, data: bytes) -> list[iu.Command]:
    """Each way to send Data-Out, for two blocks apiece of @data."""
    regions = [channel.region(at, 256) for at in range(1024, 2048, 256)]
    buffers = (channel.direct(0, 1024), channel.indirect(regions, LARGE, 0),
               iu.immediate(data[2048:]))
    return [iu.Command(scsi.write(2 * index, 1024), data_out=buffer)
            for index, buffer in enumerate(buffers)]


def _workload(channel: Channel, new: bytes) -> list[bool]:
    """Return, for each request that was answered, whether it succeeded."""
    channel.poke(0, new)
    channel.poke(4096, on_disk(8, 512) * 2)
    requests = _writes(channel, new) + [
        iu.Command(scsi.compare_and_write(8),
                   data_out=channel.direct(4096, 1024)),
        iu.TaskManagement(iu.ABORT_TASK),
        channel.read_command(0, LARGE)]
    outcomes = []
    with contextlib.suppress(ConnectionResetError):
        for request in requests:
            response = channel.execute(request)
            outcomes.append(not response.status and not response.code)
        if outcomes[-1]:
            same(channel.peek(0, LARGE), on_disk(0, LARGE))
        all_credits(channel)
    return outcomes + [False] * (len(requests) - len(outcomes))


def sweep_io(bench: Bench, fault: Fault, at_least: int) -> None:
    login = bench.route.initiator(flags=iu.IMMEDIATE, iu_length=2048,
                                  immediate_offset=iu.IMMEDIATE_OFFSET)
    bench.route.login(login, FOR_IO).write(0, os.urandom(LARGE))
    bench.settle()

    def attempt(armed: Armed) -> bool:
        old, new = on_disk(0, 3072), os.urandom(3072)
        channel = bench.route.login(login, FOR_IO)
        channel.complete(TEST_UNIT_READY)
        with armed():
            outcomes = _workload(channel, new)
        bench.settle()
        for at, acknowledged in zip(range(0, len(new), 1024), outcomes):
            stored = on_disk(at // scsi.BLOCK, 1024)
            if acknowledged or stored != old[at:at + 1024]:
                same(stored, new[at:at + 1024])
        return all(outcomes)

    sweep(bench, fault, attempt, at_least)
