# SPDX-License-Identifier: GPL-2.0
"""ORDERED and HEAD OF QUEUE, in the one task set that all hosts of a disk share."""

import os
from typing import Callable

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, TEST_UNIT_READY, answered, backend_held, barrier, good,
                     same)
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.scsi import BLOCK
from waits import FAR_LBA, for_data, host, name_of, ready, with_data

ORDERED_PROBE = TEST_UNIT_READY._replace(task_attr=iu.ORDERED)
HEAD_PROBE = TEST_UNIT_READY._replace(task_attr=iu.HEAD_OF_QUEUE)

READERS: dict[str, Callable[[Bench, iu.Login], Channel]] = {
    "its session's other channel": lambda bench, login: bench.route.login(login),
    "another host": lambda bench, _: bench.other.login(),
}


@cases("a read sees the write before it, {}", {
    f"from {who}, if the {which} is {name}": (reader, which, task_attr)
    for who, reader in READERS.items()
    for which, name, task_attr in (("read", "ORDERED", iu.ORDERED),
                                   ("write", "ORDERED", iu.ORDERED),
                                   ("write", "HEAD OF QUEUE", iu.HEAD_OF_QUEUE))})
def read_after_write(bench: Bench, row: tuple) -> None:
    reader, which, task_attr = row
    login, data = host(bench), os.urandom(BLOCK)
    channel = ready(reader(bench, login))
    attrs = {"read": iu.SIMPLE, "write": iu.SIMPLE, which: task_attr}

    def write(writer: Channel) -> iu.Command:
        return writer.write_command(0, data)._replace(task_attr=attrs["write"])
    with for_data(bench, login, write) as old:
        tag = channel.submit(channel.read_command(0, BLOCK)._replace(task_attr=attrs["read"]))
        assert not answered(channel, tag)
    good(old.channel, [old.tag])
    good(channel, [tag])
    same(channel.peek(0, BLOCK), data)


@cases("a read sees the write just before it on its channel, if the {} is ORDERED",
       {"read": (iu.SIMPLE, iu.ORDERED), "write": (iu.ORDERED, iu.SIMPLE)})
def back_to_back(bench: Bench, attrs: tuple[int, int]) -> None:
    channel, data = ready(bench.route.login()), os.urandom(BLOCK)
    channel = bench.route.login(channel.login, receive=False)
    assert not answered(channel, channel.submit(TEST_UNIT_READY._replace(lun=FREE_LUN)))
    commands = channel.write_command(0, data), channel.read_command(0, BLOCK, offset=BLOCK)
    tags = [channel.submit(each._replace(task_attr=attr)) for each, attr in zip(commands, attrs)]
    assert not answered(channel, tags[1])
    channel.post_recv(4)
    good(channel, tags)
    same(channel.peek(BLOCK, BLOCK), data)


@case("HEAD OF QUEUE and INQUIRY pass another host's ORDERED command, and nothing else does")
def passing(bench: Bench) -> None:
    first, second = ready(bench.route.login()), ready(bench.other.login())
    with backend_held():
        tags = [first.submit(first.read_command(0, BLOCK)), first.submit(ORDERED_PROBE)]
        barrier(first)
        simple = second.submit(TEST_UNIT_READY)
        second.complete(HEAD_PROBE)
        second.complete(iu.Command(scsi.inquiry(36), second.direct(0, 36)))
        second.complete(ORDERED_PROBE._replace(lun=FREE_LUN))
        assert not answered(second, simple) and not answered(first, tags[1])
    good(first, tags)
    good(second, [simple])


@cases("the commands behind an ORDERED one go on when {}", {
    "it is aborted": lambda channel, tag: channel.execute(iu.TaskManagement(iu.ABORT_TASK, tag)),
    "its host logs out": lambda channel, _: channel.close(),
})
def barrier_goes(bench: Bench, end: Callable[[Channel, int], object]) -> None:
    reader, first, second = (ready(bench.route.login()) for _ in range(3))
    with backend_held():
        read = reader.submit(reader.read_command(0, BLOCK))
        barrier(reader)
        ordered = first.submit(ORDERED_PROBE)
        barrier(first)
        simple = second.submit(TEST_UNIT_READY)
        assert not answered(second, simple)
        end(first, ordered)
        good(second, [simple])
    good(reader, [read])


@case("ORDERED commands and a LUN RESET still end after an EXTENDED COPY")
def after_copy(bench: Bench) -> None:
    channel = ready(bench.route.login())
    name = name_of(channel, HELD_LUN)
    channel.complete(with_data(channel, *scsi.copy(name, FAR_LBA, name, 0, 8)))
    channel.complete(channel.read_command(0, BLOCK)._replace(task_attr=iu.ORDERED))
    same(channel.execute(iu.TaskManagement(iu.LUN_RESET)).code, iu.TMF_COMPLETE)
