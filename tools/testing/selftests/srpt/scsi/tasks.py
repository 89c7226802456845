# SPDX-License-Identifier: GPL-2.0
"""Commands that LIO, left to itself, would mishandle.

Each case fails if the driver stops working around one defect of LIO.
"""

import contextlib
import os
import struct
from typing import Callable, Iterator

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, QUIET, TEST_UNIT_READY, all_credits,
                     answered, backend_held, barrier, good, on_disk, same,
                     stall, store, total, until)
from sleepers import asleep, write_page
from srpinit import iu, scsi
from srpinit.channel import Channel, local_login

# scsi/tasks.sh adds these disks, whose reads fill no buffer.
EMPTY_DISKS = {"a nullio ramdisk": 2, "null_blk": 3}
# It also exports the disk of HELD_LUN through fileio.
HELD_FILE_LUN = 4

PAGE = 4096
MISCOMPARE = 0xE
LUN_NOT_SUPPORTED = 0x25
IMMED = 0x2
RESERVE_6, RELEASE_6 = iu.Command(scsi.RESERVE_6), iu.Command(scsi.RELEASE_6)


def ready(bench: Bench) -> Channel:
    channel = bench.route.login()
    channel.complete(TEST_UNIT_READY)
    return channel


def reserve_out(channel: Channel, *fields: int) -> iu.Command:
    cdb, data = scsi.reserve_out(*fields)
    channel.poke(0, data)
    return iu.Command(cdb, data_out=channel.direct(0, len(data)))


def swap(channel: Channel, old: bytes = bytes(scsi.BLOCK)) -> iu.Command:
    """A COMPARE AND WRITE that replaces @old in block 0 with random data."""
    channel.poke(0, old + os.urandom(scsi.BLOCK))
    return iu.Command(scsi.compare_and_write(0),
                      data_out=channel.direct(0, 2 * scsi.BLOCK))


def swap_is_aborted(bench: Bench) -> None:
    channel = bench.route.login(receive=False)
    assert not answered(channel, stall(channel))
    stuck = channel.submit(swap(channel))
    assert not answered(channel, stuck)
    abort = channel.submit(iu.TaskManagement(iu.ABORT_TASK, stuck))
    assert not answered(channel, abort)
    channel.post_recv(4)
    same(channel.wait(abort).code, iu.TMF_COMPLETE)
    assert not answered(channel, stuck), "an aborted command was answered"


def swap_meets_attention(bench: Bench) -> None:
    channel = ready(bench)
    same(channel.execute(iu.TaskManagement(iu.LUN_RESET)).code, iu.TMF_COMPLETE)
    same(channel.execute(swap(channel)).sense_key, scsi.UNIT_ATTENTION)


def swap_meets_conflict(bench: Bench) -> None:
    holder, channel = ready(bench), ready(bench)
    holder.complete(RESERVE_6)
    same(channel.execute(swap(channel)).status, scsi.RESERVATION_CONFLICT)
    holder.complete(RELEASE_6)


def race_swaps(first: Channel, second: Channel) -> None:
    """Unless the second waits for the first, both read the old block and win."""
    old = on_disk(0, scsi.BLOCK)
    with backend_held():
        winner = first.submit(swap(first, old))
        barrier(first)
        loser = second.submit(swap(second, old))
        assert not answered(second, loser)
    responses = first.wait(winner), second.wait(loser)
    same({(response.status, response.sense_key) for response in responses},
         {(scsi.GOOD, None), (scsi.CHECK_CONDITION, MISCOMPARE)})


@cases("COMPARE AND WRITE is still exclusive after one ended by {}", {
    "an abort": swap_is_aborted,
    "a unit attention": swap_meets_attention,
    "a reservation conflict": swap_meets_conflict,
})
def swaps_exclude(bench: Bench, end_early: Callable[[Bench], None]) -> None:
    end_early(bench)
    first, second = ready(bench), ready(bench)
    # Even without exclusion, one write may land before the other's read.
    for _ in range(2):
        race_swaps(first, second)


@case("sense data holds nothing of an earlier command's")
def fresh_sense(bench: Bench) -> None:
    channel = ready(bench)
    past_the_end = iu.Command(scsi.read(1 << 40, 512), channel.direct(0, 512))
    first = channel.execute(past_the_end).sense
    channel.write(0, bytes(512))
    channel.poke(0, bytes(300) + b"\xff" * 724)
    for _ in range(4):
        # A miscompare gives its offset in the INFORMATION field.
        same(channel.execute(iu.Command(
            scsi.compare_and_write(0),
            data_out=channel.direct(0, 1024))).sense[3:7], (300).to_bytes(4, "big"))
    for _ in range(4):
        same(channel.execute(past_the_end).sense, first)


@contextlib.contextmanager
def with_every_lun(bench: Bench, lun: int) -> Iterator[Channel]:
    """A channel on which FREE_LUN and @lun are ready. Demo mode maps every LUN."""
    with (bench.route.attribute("demo_mode_write_protect", 0),
          bench.route.attribute("generate_node_acls", 1)):
        channel = bench.route.login(local_login(bench.route.new_id()))
        for each in FREE_LUN, lun:
            channel.complete(TEST_UNIT_READY._replace(lun=each))
        yield channel


def into_idle_buffer(channel: Channel, cdb: bytes, length: int, lun: int) -> bytes:
    until(lambda: not total("devices", "busy_bytes"), "the buffer is idle")
    channel.poke(0, bytes(length))
    command = iu.Command(cdb, channel.direct(0, length), lun=lun)
    same(channel.execute(command).status, scsi.GOOD)
    return channel.peek(0, length)


def fill_buffer(bench: Bench, channel: Channel, length: int) -> None:
    """Leave the channel's one idle buffer full of a disk's data."""
    secret = os.urandom(length)
    bench.route.login().write(0, secret, FREE_LUN)
    same(into_idle_buffer(channel, scsi.read(0, length), length, FREE_LUN), secret)


def reads_zeros(channel: Channel, length: int, lun: int) -> None:
    same(into_idle_buffer(channel, scsi.read(0, length), length, lun), bytes(length))


@cases("{} shows nothing of an earlier read's data", EMPTY_DISKS)
def empty_after_read(bench: Bench, lun: int) -> None:
    with with_every_lun(bench, lun) as channel:
        fill_buffer(bench, channel, 4 * PAGE)
        # Both lengths get the same buffer, and the first needs only part of it.
        for length in 3 * PAGE, 4 * PAGE:
            reads_zeros(channel, length, lun)


@cases("{} shows nothing of an earlier write's data", EMPTY_DISKS)
def empty_after_write(bench: Bench, lun: int) -> None:
    with with_every_lun(bench, lun) as channel:
        reads_zeros(channel, PAGE, lun)
        until(lambda: not total("devices", "busy_bytes"), "the buffer is idle")
        channel.write(0, os.urandom(PAGE), FREE_LUN)
        reads_zeros(channel, PAGE, lun)


@case("a control command of many pages shows nothing of an earlier one's data")
def long_control_command(bench: Bench) -> None:
    # For RECEIVE COPY RESULTS, LIO fills a few bytes and returns them all.
    length = 8 * PAGE
    cdb = struct.pack(">BB8xI2x", 0x84, 0x03, length)
    channel = ready(bench)
    channel.complete(TEST_UNIT_READY._replace(lun=FREE_LUN))
    fill_buffer(bench, channel, length)
    data = into_idle_buffer(channel, cdb, length, FREE_LUN)
    assert any(data[:PAGE]), "the copy manager's parameters are missing"
    same(data[PAGE:], bytes(length - PAGE))


def changes_nothing(channel: Channel, command: iu.Command) -> None:
    before = on_disk(0, PAGE)
    channel.poke(0, os.urandom(PAGE))
    response = channel.execute(command)
    assert on_disk(0, PAGE) == before, f"{command.cdb.hex()} wrote to the disk"
    same((response.status, response.sense_key),
         (scsi.CHECK_CONDITION, scsi.ILLEGAL_REQUEST))


def protect(bench: Bench, channel: Channel) -> None:
    store(f"{bench.route.acl_of(channel.login)}/lun_{HELD_LUN}/write_protect", 1)
    write = channel.write_command(0, bytes(scsi.BLOCK))
    same(channel.execute(write).sense_key, scsi.DATA_PROTECT)


def reserve_against(bench: Bench, channel: Channel) -> None:
    holder = ready(bench)
    holder.complete(reserve_out(holder, scsi.REGISTER, 0, 1))
    holder.complete(reserve_out(holder, scsi.RESERVE, 1, 0))
    write = channel.write_command(0, bytes(scsi.BLOCK))
    same(channel.execute(write).status, scsi.RESERVATION_CONFLICT)


@cases("a write with a Data-In buffer does not get past {}",
       {"write protection": protect, "a reservation": reserve_against})
def write_as_data_in(bench: Bench,
                     forbid: Callable[[Bench, Channel], None]) -> None:
    """LIO lets a command through both if its buffer's direction is Data-In."""
    channel = ready(bench)
    channel.write(0, os.urandom(PAGE))
    forbid(bench, channel)
    for cdb, blocks in (
            (struct.pack(">B6xHx", 0x41, 1), 1),  # WRITE SAME(10)
            (struct.pack(">B9xI2x", 0x93, 1), 1),  # WRITE SAME(16)
            (struct.pack(">B6xBH18xI", 0x7F, 24, 0x0D, 1), 1),  # WRITE SAME(32)
            (scsi.compare_and_write(0), 2),
            (scsi.write(0, scsi.BLOCK), 1)):
        changes_nothing(channel,
                        iu.Command(cdb, channel.direct(0, blocks * scsi.BLOCK)))


@case("a read with a Data-Out buffer does not write")
def read_as_data_out(bench: Bench) -> None:
    channel = ready(bench)
    for cdb in (struct.pack(">B3xBx", 0x08, 1),  # READ(6)
                struct.pack(">B6xHx", 0x28, 1),  # READ(10)
                struct.pack(">B5xI2x", 0xA8, 1),  # READ(12)
                scsi.read(0, scsi.BLOCK)):
        changes_nothing(channel,
                        iu.Command(cdb, data_out=channel.direct(0, scsi.BLOCK)))


@case("a write with no buffer is refused")
def write_without_buffer(bench: Bench) -> None:
    changes_nothing(ready(bench), iu.Command(scsi.write(0, scsi.BLOCK)))


@case("an unmapped LUN 0 fails a read, and still lists the other LUNs")
def absent_lun_zero(bench: Bench) -> None:
    channel = ready(bench)
    link = f"{bench.route.acl_of(channel.login)}/lun_0/map"
    space = channel.direct(0, scsi.BLOCK)
    os.unlink(link)
    try:
        for command in (channel.read_command(0, scsi.BLOCK), TEST_UNIT_READY,
                        iu.Command(bytes([0x25]).ljust(10, b"\0"), space),  # READ CAPACITY
                        iu.Command(bytes([0x35]).ljust(10, b"\0"))):  # SYNCHRONIZE CACHE
            response = channel.execute(command)
            same(response.sense_key, scsi.ILLEGAL_REQUEST)
            same(response.sense[12], LUN_NOT_SUPPORTED)
        channel.complete(iu.Command(scsi.inquiry(36), channel.direct(0, 36)))
        report_luns = struct.pack(">B5xI2x", 0xA0, 16)
        channel.complete(iu.Command(report_luns, channel.direct(0, 16)))
        same(channel.peek(0, 16), struct.pack(">I4xH6x", 8, FREE_LUN))
    finally:
        os.symlink(f"{bench.route.tpg}/lun/lun_0", link)


@cases("ORDERED commands still run after {}", {
    f"{how} {kind} command": (function, task_attr)
    for how, function in (("an abort of", iu.ABORT_TASK),
                          ("another initiator's reset of", iu.LUN_RESET))
    for kind, task_attr in (("a simple", iu.SIMPLE), ("an ordered", iu.ORDERED),
                            ("a head-of-queue", iu.HEAD_OF_QUEUE))})
def order_survives(bench: Bench, row: tuple[int, int]) -> None:
    function, task_attr = row
    victim = bench.route.login()
    manager = bench.route.login() if function == iu.LUN_RESET else victim
    victim.complete(TEST_UNIT_READY)
    with backend_held():
        read = victim.read_command(0, scsi.BLOCK)._replace(task_attr=task_attr)
        held = victim.submit(read)
        assert not answered(victim, held)
        tag = manager.submit(iu.TaskManagement(function, held))
        assert not answered(manager, tag)
    same(manager.wait(tag).code, iu.TMF_COMPLETE)
    for task_attr in iu.ORDERED, iu.SIMPLE, iu.ORDERED:
        victim.complete(TEST_UNIT_READY._replace(task_attr=task_attr))


@cases("SYNCHRONIZE CACHE({}) with IMMED is not answered while its backend has it",
       {"10": struct.pack(">BB8x", 0x35, IMMED), "16": struct.pack(">BB14x", 0x91, IMMED)})
def immediate_flush(bench: Bench, cdb: bytes) -> None:
    with with_every_lun(bench, HELD_FILE_LUN) as channel:
        with backend_held():
            write = channel.submit(write_page(channel, 0, HELD_FILE_LUN))
            asleep(1)
            flush = channel.submit(iu.Command(cdb, lun=HELD_FILE_LUN))
            assert not answered(channel, flush), "the flush was answered early"
        good(channel, [write, flush])


@case("a command sent after a LUN RESET is answered")
def command_after_reset(bench: Bench) -> None:
    """Another initiator's reset delays this one until LIO has the command."""
    other, channel = ready(bench), bench.route.login(receive=False)
    assert not answered(channel, stall(channel))
    with backend_held():
        assert not answered(other, other.submit(other.read_command(0, PAGE)))
        first = other.submit(iu.TaskManagement(iu.LUN_RESET))
        assert not answered(other, first)
        second = channel.submit(iu.TaskManagement(iu.LUN_RESET))
        write = channel.submit(channel.write_command(0, os.urandom(PAGE)))
        assert not answered(channel, write)
    same(other.wait(first).code, iu.TMF_COMPLETE)
    assert not answered(channel, second)
    channel.post_recv(4)
    same(channel.wait(second).code, iu.TMF_COMPLETE)
    # On a slow machine the write ends before the reset runs, with another status.
    channel.wait(write)


@cases("a PREEMPT AND ABORT finishes between LUN resets and {} command",
       {"a simple": iu.SIMPLE, "an ordered": iu.ORDERED})
def preempt_behind_resets(bench: Bench, task_attr: int) -> None:
    victim, fencer, *managers = (bench.route.login() for _ in range(4))
    for key, channel in enumerate((victim, fencer), 1):
        channel.complete(reserve_out(channel, scsi.REGISTER, 0, key))
    preempt = reserve_out(fencer, scsi.PREEMPT_AND_ABORT, 2, 1)
    with backend_held():
        victim.submit(victim.write_command(0, os.urandom(2 * scsi.BLOCK)))
        barrier(victim)
        resets = []
        for manager in managers:
            resets.append(manager.submit(iu.TaskManagement(iu.LUN_RESET)))
            assert not answered(manager, resets[-1])
        tag = fencer.submit(preempt)
        assert not answered(fencer, tag)
        follower = fencer.submit(TEST_UNIT_READY._replace(task_attr=task_attr))
        fencer.drain(QUIET)
    for manager, reset in zip(managers, resets):
        same(manager.wait(reset).code, iu.TMF_COMPLETE)
    # Which of them a reset meets, with an abort or an attention, is open.
    fencer.wait(follower)
    if fencer.wait(tag).sense_key == scsi.UNIT_ATTENTION:
        fencer.complete(preempt)
    victim.complete(TEST_UNIT_READY)
    preempt_back = reserve_out(victim, scsi.PREEMPT_AND_ABORT, 1, 2)
    same(victim.execute(preempt_back).status, scsi.RESERVATION_CONFLICT)
    all_credits(fencer)
