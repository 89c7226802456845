# SPDX-License-Identifier: GPL-2.0
"""Aborts, resets and relogins while commands are held, across channels."""

import os

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, QUIET, TEST_UNIT_READY, all_credits,
                     answered, backend_held, barrier, good, on_disk, same,
                     stall, status, until, verify_io, with_parameter)
from srpinit import iu, scsi
from srpinit.channel import Channel
from waits import commands_in_lio, name_of, ready, with_data

FUNCTIONS = {"an abort": iu.ABORT_TASK, "a LUN reset": iu.LUN_RESET}


class Overwrite:
    """A write of two blocks, and a retry of the first with other data.

    The second block shows whether the original ever reached the disk.
    """

    def __init__(self) -> None:
        self.old = os.urandom(2 * scsi.BLOCK)
        self.new = os.urandom(scsi.BLOCK)

    def original(self, channel: Channel, lun: int = HELD_LUN) -> iu.Command:
        return channel.write_command(0, self.old, lun)

    def hold(self, channel: Channel) -> int:
        tag = channel.submit(self.original(channel))
        barrier(channel)
        return tag

    def retry(self, channel: Channel, lun: int = FREE_LUN) -> iu.Command:
        return channel.write_command(0, self.new, lun, offset=4096)

    def both_landed_in_order(self) -> None:
        same(on_disk(0, len(self.old)), self.new + self.old[scsi.BLOCK:])

    def retry_stands(self) -> None:
        same(on_disk(0, scsi.BLOCK), self.new)


def two_channels(bench: Bench, **first: bool) -> tuple[Channel, Channel]:
    login = bench.route.initiator(flags=iu.MULTICHANNEL)
    second = bench.route.login(login)
    for lun in HELD_LUN, FREE_LUN:
        second.complete(TEST_UNIT_READY._replace(lun=lun))
    return bench.route.login(login, **first), second


def credits_return(channel: Channel) -> None:
    def full() -> bool:
        channel.drain()
        return channel.credits == channel.accepted.credits
    until(full, "every credit has returned")


def abort_held_write(victim: Channel, manager: Channel, function: int) -> None:
    """Retry as soon as the target says that the original is gone."""
    writes = Overwrite()
    with backend_held():
        held = writes.hold(victim)
        tag = manager.submit(iu.TaskManagement(function, held))
        early = answered(manager, tag)
        if early:
            manager.complete(writes.retry(manager))
    same(manager.wait(tag).code, iu.TMF_COMPLETE)
    if not early:
        manager.complete(writes.retry(manager))

    assert not answered(victim, held), "an aborted command was answered"
    writes.both_landed_in_order()
    credits_return(victim)
    all_credits(manager)


@cases("a write held across {} never overwrites its retry", FUNCTIONS)
def same_channel(bench: Bench, function: int) -> None:
    channel, idle = two_channels(bench)
    abort_held_write(channel, channel, function)
    idle.drain()
    same((channel.credit_requests, idle.credit_requests), (0, 0))


@cases("nor does one held across {} from another channel", FUNCTIONS)
def other_channel(bench: Bench, function: int) -> None:
    victim, manager = two_channels(bench)
    abort_held_write(victim, manager, function)
    same((victim.credit_requests, manager.credit_requests), (1, 0))


@case("a LUN reset returns every credit of an exhausted channel")
def exhausted_channel(bench: Bench) -> None:
    victim, manager = two_channels(bench)
    for _ in range(2):
        victim.complete(TEST_UNIT_READY)
        with backend_held():
            read = victim.read_command(0, scsi.BLOCK)
            while victim.credits > 1:
                victim.submit(read)
            barrier(victim)
            tag = manager.submit(iu.TaskManagement(iu.LUN_RESET))
            assert not answered(manager, tag)
        same(manager.wait(tag).code, iu.TMF_COMPLETE)
        credits_return(victim)
    same(victim.responses, [])
    verify_io(victim)


@case("another initiator's LUN reset brings a status, not an SRP_CRED_REQ")
def foreign_reset(bench: Bench) -> None:
    victim, manager = bench.route.login(), bench.route.login()
    victim.complete(TEST_UNIT_READY)
    with backend_held():
        held = Overwrite().hold(victim)
        tag = manager.submit(iu.TaskManagement(iu.LUN_RESET))
        assert not answered(manager, tag)
    same(manager.wait(tag).code, iu.TMF_COMPLETE)
    same(victim.wait(held).status, scsi.TASK_ABORTED)
    same(victim.credit_requests, 0)
    all_credits(victim)


@cases("{} waits for a response that is still being sent", FUNCTIONS)
def response_in_flight(bench: Bench, function: int) -> None:
    victim, manager = two_channels(bench, receive=False)
    stuck = stall(victim)
    assert not answered(victim, stuck)
    tag = manager.submit(iu.TaskManagement(function, stuck, FREE_LUN))
    assert not answered(manager, tag)
    victim.post_recv(4)
    same(manager.wait(tag).code, iu.TMF_COMPLETE)
    credits_return(victim)


@cases("a write stopped by {}", {
    f"{name} while its {part} is fetched stays stopped": (function, in_iu)
    for name, function in FUNCTIONS.items()
    for part, in_iu in (("table", 0), ("data", 1))})
def transfer_in_flight(bench: Bench, row: tuple[int, int]) -> None:
    function, in_iu = row
    victim, manager = two_channels(bench, receive=False)
    writes = Overwrite()
    assert not answered(victim, stall(victim))
    table = victim.indirect([victim.region(0, len(writes.old))], 8192, in_iu)
    stuck = victim.submit(writes.original(victim)._replace(data_out=table))
    assert not answered(victim, stuck)

    tag = manager.submit(iu.TaskManagement(function, stuck))
    assert not answered(manager, tag), "the target still uses the buffer"
    victim.post_recv(4)
    same(manager.wait(tag).code, iu.TMF_COMPLETE)
    manager.complete(writes.retry(manager))
    assert not answered(victim, stuck), "an aborted command was answered"
    writes.retry_stands()
    credits_return(victim)


def stays_out_of_lio(bench: Bench, channel: Channel, command: iu.Command) -> int:
    """Submit @command to HELD_LUN, where the backend could put it before an older one."""
    before = commands_in_lio(bench)
    tag = channel.submit(command)
    barrier(channel)
    channel.drain(QUIET)
    same(commands_in_lio(bench), before)
    return tag


@cases("a write held across {} never overwrites its retry", {
    "a disconnect and a login": (Channel.close, 0),
    "a disconnect and a multichannel login": (Channel.close, iu.MULTICHANNEL),
    "a login over a dead channel": (Channel.vanish, 0),
    "a login over a live channel": (Channel.drain, 0),
})
def relogin(bench: Bench, row: tuple) -> None:
    leave, flags = row
    login = bench.route.initiator()
    old, writes = bench.route.login(login), Overwrite()
    old.complete(TEST_UNIT_READY)
    with backend_held():
        writes.hold(old)
        leave(old)
        if flags:
            until(lambda: status("sessions", state="closing"),
                  "the target has seen the disconnect")
        new = bench.route.login(login._replace(flags=flags))
        new.complete(TEST_UNIT_READY)
        tag = stays_out_of_lio(bench, new, writes.retry(new, HELD_LUN))
    good(new, [tag])
    new.drain(QUIET)
    writes.both_landed_in_order()


@case("a write stays parked through a second relogin, and can be aborted")
def parked(bench: Bench) -> None:
    login = bench.route.initiator()
    old, writes = bench.route.login(login), Overwrite()
    old.complete(TEST_UNIT_READY)
    with backend_held():
        writes.hold(old)
        bench.route.login(login)
        new = bench.route.login(login)
        junk = os.urandom(scsi.BLOCK)
        doomed = stays_out_of_lio(bench, new, new.write_command(1, junk))
        same(new.execute(iu.TaskManagement(iu.ABORT_TASK, doomed)).code, iu.TMF_COMPLETE)
        retry = stays_out_of_lio(bench, new, writes.retry(new, HELD_LUN))
    good(new, [retry])
    assert not answered(new, doomed), "an aborted command was answered"
    writes.both_landed_in_order()
    same(new.credit_requests, 0)
    all_credits(new)


@cases("relogins that each leave a read in a stalled disk reach no limit, with use_srq={}",
       {"0": 0, "1": 1})
def lingering(bench: Bench, use_srq: int) -> None:
    login = bench.route.initiator()
    with with_parameter("max_initiator_channels", 4), bench.route.attribute("use_srq", use_srq):
        with backend_held():
            for _ in range(12):
                channel = bench.route.login(login)
                channel.complete(TEST_UNIT_READY)
                tag = channel.submit(channel.read_command(0, scsi.BLOCK))
                barrier(channel)
            same(channel.accepted.credits, 128)
        good(channel, [tag])


@cases("relogins that each leave {} waiting for a stalled disk reach no limit",
       {**FUNCTIONS, "a CLEAR TASK SET": iu.CLEAR_TASK_SET})
def lingering_functions(bench: Bench, function: int) -> None:
    """A host's error handler goes round like this for as long as the disk is dead."""
    channel = ready(bench.route.login())
    with with_parameter("max_initiator_channels", 4), backend_held():
        for lba in range(12):
            channel = bench.route.login(channel.login)
            write = channel.submit(channel.write_command(lba, bytes(scsi.BLOCK)))
            barrier(channel)
            tag = channel.submit(iu.TaskManagement(function, write))
            barrier(channel)
    same(channel.wait(tag).code, iu.TMF_COMPLETE)


@case("a closed channel's copy holds the blocks that it writes, on that disk alone")
def closed_copy(bench: Bench) -> None:
    old, other = ready(bench.route.login()), ready(bench.other.login())
    name, block = name_of(old, HELD_LUN), os.urandom(scsi.BLOCK)
    with backend_held():
        assert not answered(old, old.submit(with_data(old, *scsi.copy(name, 4096, name, 8, 2))))
        new = ready(bench.route.login(old.login))
        for channel in other, new:
            verify_io(channel, 8)
        tag = stays_out_of_lio(bench, new, new.write_command(9, block))
    good(new, [tag])
    same(on_disk(9, scsi.BLOCK), block)
