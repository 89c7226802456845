# SPDX-License-Identifier: GPL-2.0
"""What still works while the fileio backend of HELD_LUN sleeps."""

import os
import struct
from typing import Callable

from bench import Bench, case, cases
from fixture import (CAN_UNMAP, FREE_LUN, HELD_LUN, QUIET, TEST_UNIT_READY, all_credits,
                     answered, backend_held, barrier, good, on_disk, same, setting, status, total,
                     until, verify_io, with_parameter)
from sleepers import (MOST_THREADS, PAGE, SPARES_OF_ONE_DISK, asleep, lba_of, sleepers, warm,
                      write_page)
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.device import Transport
from srpinit.path import read_line

ELSEWHERE = lba_of(4096)
VERIFY = iu.Command(struct.pack(">B9x", 0x2F))
SYNCHRONIZE_CACHE = iu.Command(struct.pack(">B9x", 0x35))
QUEUE_PAIRS = "/sys/kernel/debug/softib/softib0/counters/qps"


def write_pages(channel: Channel, pages: range) -> list[int]:
    return [channel.submit(write_page(channel, page)) for page in pages]


def take_every_thread(bench: Bench) -> list[tuple[Channel, list[int]]]:
    """Leave more writes than the disk can have threads for, in every lane."""
    crowd, each = [], 100
    for first in range(0, 3 * each, each):
        channel = bench.route.login()
        warm(channel)
        crowd.append((channel, write_pages(channel, range(first, first + each))))
        barrier(channel)
    asleep(SPARES_OF_ONE_DISK)
    return crowd


@case("the commands of one channel sleep side by side, and each lands")
def concurrency(bench: Bench) -> None:
    channel = bench.route.login()
    data = warm(channel)
    with backend_held():
        tags = write_pages(channel, range(32))
        asleep(32)
    good(channel, tags)
    same(on_disk(0, 32 * PAGE), data * 32)


@case("with every thread taken, other LUNs serve and the path still answers probes")
def neighbours(bench: Bench) -> None:
    with backend_held():
        crowd = take_every_thread(bench)
        channel = crowd[-1][0]
        channel.complete(write_page(channel, 4096, FREE_LUN))
        channel.complete(TEST_UNIT_READY)
        channel.complete(iu.Command(scsi.inquiry(36), channel.direct(PAGE, 36)))
        assert sleepers() <= MOST_THREADS
    for channel, tags in crowd:
        good(channel, tags)


@cases("{} that waits for a thread is aborted at once, and never lands",
       {"an immediate write": True, "a write with descriptors": False})
def abort_queued(bench: Bench, immediate: bool) -> None:
    login = bench.route.initiator(flags=iu.IMMEDIATE, iu_length=2 * PAGE,
                                  immediate_offset=iu.IMMEDIATE_OFFSET)
    channel = bench.route.login(login)
    before, write = on_disk(ELSEWHERE, PAGE), write_page(channel, 4096)
    if immediate:
        write = write._replace(data_out=iu.immediate(os.urandom(PAGE)))
    warm(channel)
    with backend_held():
        crowd = take_every_thread(bench)
        # A lane that has had no command yet takes these, and no more.
        fillers = write_pages(channel, range(400, 416))
        barrier(channel)
        tag = channel.submit(write)
        barrier(channel)
        same(channel.execute(iu.TaskManagement(iu.ABORT_TASK, tag)).code, iu.TMF_COMPLETE)
    for other, tags in [*crowd, (channel, fillers)]:
        good(other, tags)
    assert not answered(channel, tag), "an aborted command was answered"
    same(on_disk(ELSEWHERE, PAGE), before)
    all_credits(channel)


@case("an abort of a sleeping write waits for it, and holds up nothing else")
def abort_sleeper(bench: Bench) -> None:
    channel = bench.route.login()
    warm(channel)
    with backend_held():
        held = channel.submit(write_page(channel, 0))
        asleep(1)
        abort = channel.submit(iu.TaskManagement(iu.ABORT_TASK, held))
        same(channel.execute(iu.TaskManagement(iu.LUN_RESET, lun=FREE_LUN)).code,
             iu.TMF_COMPLETE)
        channel.complete(write_page(channel, 4096, FREE_LUN))
        assert not answered(channel, abort)
    same(channel.wait(abort).code, iu.TMF_COMPLETE)
    all_credits(channel)


def log_out(channel: Channel) -> None:
    channel.send(iu.bare(iu.I_LOGOUT, 0))


@cases("{} ends the connection while its write sleeps",
       {"a logout": log_out, "the health check of a vanished peer": Channel.vanish})
def leaves(bench: Bench, leave: Callable[[Channel], None]) -> None:
    idle, channel = read_line(QUEUE_PAIRS), bench.route.login()
    warm(channel)
    with backend_held():
        channel.submit(write_page(channel, 0))
        asleep(1)
        leave(channel)
        until(lambda: read_line(QUEUE_PAIRS) == idle, "its queue pair has gone", 90)
        same([record["state"] for record in status("sessions")], ["closing"])


@case("the writes of a closed channel that no thread had yet never land")
def closed_backlog(bench: Bench) -> None:
    with backend_held():
        crowd = take_every_thread(bench)
        channel = bench.route.login()
        data = warm(channel)
        write_pages(channel, range(400, 432))
        barrier(channel)
        log_out(channel)
        until(lambda: total("sessions", "aborts") >= 32 - MOST_THREADS + SPARES_OF_ONE_DISK,
              "they are dropped")
    for other, tags in crowd:
        good(other, tags)
    assert on_disk(lba_of(431), PAGE) != data


@case("after a relogin, only a command that overlaps an old write is held")
def relogin(bench: Bench) -> None:
    login = bench.route.initiator()
    old = bench.route.login(login)
    warm(old)
    with backend_held():
        old.submit(write_page(old, 1))
        asleep(1)
        assert not answered(old, old.submit(SYNCHRONIZE_CACHE))
        new = bench.route.login(login)
        data = warm(new)
        new.complete(write_page(new, 4096, FREE_LUN))
        tags = write_pages(new, range(3))
        # Those are the old write, the old flush, and two of the new writes.
        asleep(4)
        barrier(new)
        new.drain(QUIET)
        same(sleepers(), 4)
    good(new, tags)
    same(on_disk(0, 3 * PAGE), data * 3)


def orphaned_unmap(bench: Bench) -> None:
    login = bench.route.initiator()
    old, other = bench.route.login(login), bench.route.login()
    warm(old)
    data = warm(other)
    cdb, span = scsi.unmap(lba_of(1), lba_of(1))
    old.poke(PAGE, span)
    unmap = f"{bench.route.tpg}/lun/lun_{HELD_LUN}/backstore/attrib/emulate_tpu"
    with setting(unmap, 1), backend_held():
        old.submit(iu.Command(cdb, data_out=old.direct(PAGE, len(span))))
        old.drain(QUIET)
        same(old.responses, [])
        new = bench.route.login(login)
        warm(new)
        own = new.submit(write_page(new, 2))
        overlapping = other.submit(write_page(other, 1))
        asleep(1)
        other.drain(QUIET)
        same(sleepers(), 1)
    good(new, [own])
    good(other, [overlapping])
    same(on_disk(lba_of(1), PAGE), data)


if CAN_UNMAP:
    case("an orphaned UNMAP holds any host's write to its blocks, and no other")(orphaned_unmap)


@case("a command without data passes those that wait for buffers")
def no_data(bench: Bench) -> None:
    channel = bench.route.login(transport=Transport(memory_size=1 << 20))
    warm(channel)
    writes = [iu.Command(scsi.write(mib << 11, 1 << 20), data_out=channel.direct(0, 1 << 20))
              for mib in range(4)]
    with with_parameter("max_buffer_mb", 2):
        with backend_held():
            tags = [channel.submit(write) for write in writes]
            until(lambda: total("sessions", "buffer_waits"), "a write waits")
            channel.complete(VERIFY)
        good(channel, tags)


@case("ORDERED waits for a sleeping write, and bars all but HEAD OF QUEUE")
def ordered(bench: Bench) -> None:
    channel = bench.route.login()
    data = warm(channel)
    read = channel.read_command(0, PAGE, offset=PAGE)._replace(task_attr=iu.ORDERED)
    with backend_held():
        tags = [channel.submit(each) for each in (write_page(channel, 0), read, VERIFY)]
        channel.complete(VERIFY._replace(task_attr=iu.HEAD_OF_QUEUE))
        assert not answered(channel, tags[1]) and not answered(channel, tags[2])
    while channel.outstanding:
        channel.process()
    same([response.tag for response in channel.responses], tags)
    same(channel.peek(PAGE, PAGE), data)


@case("a non-optimized ALUA path delays no other LUN's commands")
def non_optimized(bench: Bench) -> None:
    group = f"{bench.route.tpg}/lun/lun_{HELD_LUN}/backstore/alua/default_tg_pt_gp"
    channel = bench.route.login()
    warm(channel)
    with setting(f"{group}/nonop_delay_msecs", 10000), setting(f"{group}/alua_access_state", 1):
        tags = write_pages(channel, range(8)) + [channel.submit(TEST_UNIT_READY)
                                                 for _ in range(8)]
        other = channel.submit(write_page(channel, 4096, FREE_LUN))
        # This wait is shorter than the delay of even one of those commands.
        same(channel.wait(other, timeout=9).status, scsi.GOOD)
        for tag in tags:
            channel.wait(tag)
    verify_io(channel, ELSEWHERE)
