# SPDX-License-Identifier: GPL-2.0
"""The places in which a command for HELD_LUN can be kept waiting.

Each is a context manager that submits what a function builds for its channel, and
lets the command go on when it is left.
"""

import contextlib
from typing import Callable, Iterator, NamedTuple

from bench import Bench
from fixture import (FREE_LUN, HELD_LUN, TEST_UNIT_READY, answered, backend_held, barrier, stall,
                     status, until, with_parameter)
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.device import Transport
from srpinit.path import read_line

Build = Callable[[Channel], iu.Command]
FAR_LBA = 8192
_MIB = 1 << 20


class Waiting(NamedTuple):
    channel: Channel
    tag: int


def ready(channel: Channel) -> Channel:
    for lun in HELD_LUN, FREE_LUN:
        channel.complete(TEST_UNIT_READY._replace(lun=lun))
    return channel


def commands_in_lio(bench: Bench) -> int:
    """How many commands for HELD_LUN have ever entered LIO."""
    return int(read_line(f"{bench.route.tpg}/lun/lun_{HELD_LUN}/backstore/statistics/"
                         "scsi_lu/num_cmds"))


def host(bench: Bench) -> iu.Login:
    """A new host with no unit attention left, whose channels share a session."""
    return ready(bench.route.login(bench.route.initiator(flags=iu.MULTICHANNEL))).login


@contextlib.contextmanager
def in_backend(bench: Bench, login: iu.Login, build: Build) -> Iterator[Waiting]:
    channel = ready(bench.route.login(login))
    command = build(channel)
    with backend_held():
        tag = channel.submit(command)
        assert not answered(channel, tag)
        barrier(channel)
        yield Waiting(channel, tag)


@contextlib.contextmanager
def for_data(bench: Bench, login: iu.Login, build: Build) -> Iterator[Waiting]:
    """The channel takes no response, so the target's RDMA READs queue behind one."""
    channel = bench.route.login(login, receive=False)
    command = build(channel)
    assert not answered(channel, stall(channel))
    tag = channel.submit(command)
    assert not answered(channel, tag)
    try:
        yield Waiting(channel, tag)
    finally:
        channel.post_recv(8)


def for_table(bench: Bench, login: iu.Login, build: Build) -> contextlib.AbstractContextManager:
    def indirect(channel: Channel) -> iu.Command:
        command = build(channel)
        region = channel.region(0, int.from_bytes(command.data_out.body[-4:], "big"))
        return command._replace(data_out=channel.indirect([region], 8192, 0))
    return for_data(bench, login, indirect)


@contextlib.contextmanager
def for_buffer(bench: Bench, login: iu.Login, build: Build) -> Iterator[Waiting]:
    """Its session and its disk each have one buffer past max_buffer_mb, in an unread response."""
    channel = bench.route.login(login, Transport(memory_size=4 * _MIB), receive=False)
    command = build(channel)
    with with_parameter("max_buffer_mb", 1):
        for lun in FREE_LUN, HELD_LUN:
            channel.submit(channel.read_command(FAR_LBA, 2 * _MIB, lun, _MIB))
            until(lambda: status("luns", lun=str(lun), oldest_in="fabric"), "the read has its data")
        tag = channel.submit(command)
        until(lambda: status("luns", waits_for="buffer"), "the command waits for a buffer")
        try:
            yield Waiting(channel, tag)
        finally:
            channel.post_recv(8)


OUTSIDE_BACKEND = {"for its data": for_data, "for its descriptors": for_table,
                   "for a buffer": for_buffer}
PLACES = {"in the backend": in_backend, **OUTSIDE_BACKEND}


def writes(lba: int, data: bytes) -> Build:
    return lambda channel: channel.write_command(lba, data)


def with_data(channel: Channel, cdb: bytes, data: bytes, lun: int = HELD_LUN,
              offset: int = 0) -> iu.Command:
    channel.poke(offset, data)
    return iu.Command(cdb, lun=lun, data_out=channel.direct(offset, len(data)))


def name_of(channel: Channel, lun: int) -> bytes:
    """The designator by which an EXTENDED COPY names a disk."""
    channel.complete(iu.Command(scsi.vpd(0x83, 64), channel.direct(0, 64), lun=lun))
    return channel.peek(4, 20)
