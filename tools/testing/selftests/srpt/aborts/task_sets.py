# SPDX-License-Identifier: GPL-2.0
"""Whose commands the task set functions, LUN RESET and PREEMPT AND ABORT end, and when."""

import os
import struct
import time
from typing import Callable

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, TEST_UNIT_READY, all_credits, answered, backend_held,
                     barrier, good, on_disk, same, stall, status, total, until)
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.scsi import BLOCK
from waits import (FAR_LBA, OUTSIDE_BACKEND, for_buffer, for_data, for_table, host,
                   in_backend, name_of, ready, with_data, writes)

REGISTER_ANYWAY = 6
REGISTRANTS_ONLY, ALL_REGISTRANTS = 5, 7
VICTIM, FENCER, INNOCENT = 1, 2, 3
HEALTH_PERIOD = 15
TASK_SETS = {"ABORT TASK SET": iu.ABORT_TASK_SET, "CLEAR TASK SET": iu.CLEAR_TASK_SET}


def reserve_out(channel: Channel, *fields: int) -> iu.Command:
    return with_data(channel, *scsi.reserve_out(*fields))


def read_keys(channel: Channel) -> iu.Command:
    return iu.Command(struct.pack(">B6xHx", 0x5E, 64), channel.direct(0, 64))


def registered(channel: Channel, key: int) -> Channel:
    ready(channel).complete(reserve_out(channel, scsi.REGISTER, 0, key))
    return channel


def preempt(fencer: Channel, key: int = VICTIM, kind: int = REGISTRANTS_ONLY) -> iu.Command:
    return reserve_out(fencer, scsi.PREEMPT_AND_ABORT, FENCER, key, kind)


@cases("{} ends its session's commands for one LUN, and waits for the backend", TASK_SETS)
def own_commands(bench: Bench, function: int) -> None:
    login, before = host(bench), on_disk(0, 2 * BLOCK)
    manager = ready(bench.route.login(login))
    with in_backend(bench, login, writes(0, os.urandom(BLOCK))) as old:
        parked = manager.submit(manager.write_command(0, os.urandom(2 * BLOCK)))
        elsewhere = manager.submit(manager.read_command(FAR_LBA, BLOCK, FREE_LUN, 4096))
        tag = manager.submit(iu.TaskManagement(function))
        later = manager.submit(manager.read_command(FAR_LBA, BLOCK, offset=8192))
        good(manager, [elsewhere])
        assert not answered(manager, tag)
    same(manager.wait(tag).code, iu.TMF_COMPLETE)
    good(manager, [later])
    assert not answered(manager, parked) and not answered(old.channel, old.tag)
    same(on_disk(1, BLOCK), before[BLOCK:])
    all_credits(manager)
    all_credits(old.channel)


@cases("{} fails for a LUN that is not mapped", TASK_SETS)
def no_such_lun(bench: Bench, function: int) -> None:
    same(bench.route.login().execute(iu.TaskManagement(function, lun=9)).code, iu.TMF_FAILED)


@cases("a write is answered unless its LUN RESET succeeds, though the LUN is unmapped {} that",
       {"before": True, "during": False})
def unmapped(bench: Bench, early: bool) -> None:
    channel = ready(bench.route.login())
    mapping = f"{bench.route.acl_of(channel.login)}/lun_{HELD_LUN}/map"
    try:
        with backend_held():
            write = channel.submit(channel.write_command(0, bytes(BLOCK)))
            assert not answered(channel, write)
            if early:
                os.unlink(mapping)
            reset = channel.submit(iu.TaskManagement(iu.LUN_RESET))
            if not early:
                assert not answered(channel, reset)
                os.unlink(mapping)
        same(channel.wait(reset).code, iu.TMF_FAILED if early else iu.TMF_COMPLETE)
        if early:
            good(channel, [write])
        else:
            assert not answered(channel, write), "an aborted command was answered"
    finally:
        os.symlink(f"{bench.route.tpg}/lun/lun_{HELD_LUN}", mapping)


@case("ABORT TASK SET leaves another host's commands alone")
def others_stay(bench: Bench) -> None:
    manager = ready(bench.other.login())
    with in_backend(bench, host(bench), writes(0, os.urandom(BLOCK))) as old:
        same(manager.execute(iu.TaskManagement(iu.ABORT_TASK_SET)).code, iu.TMF_COMPLETE)
    good(old.channel, [old.tag])


@case("CLEAR TASK SET waits for another host's write in the backend, and reports its abort")
def others_in_backend(bench: Bench) -> None:
    manager = ready(bench.other.login())
    with in_backend(bench, host(bench), writes(0, os.urandom(BLOCK))) as old:
        tag = manager.submit(iu.TaskManagement(iu.CLEAR_TASK_SET))
        assert not answered(manager, tag)
    same(manager.wait(tag).code, iu.TMF_COMPLETE)
    same(old.channel.wait(old.tag).status, scsi.TASK_ABORTED)
    same(old.channel.execute(TEST_UNIT_READY).status, scsi.GOOD)


def clear(bench: Bench, _: iu.Login, function: int = iu.CLEAR_TASK_SET) -> Callable[[], None]:
    manager = ready(bench.other.login())
    return lambda: same(manager.execute(iu.TaskManagement(function)).code, iu.TMF_COMPLETE)


def reset(bench: Bench, victim: iu.Login) -> Callable[[], None]:
    return clear(bench, victim, iu.LUN_RESET)


def fence(bench: Bench, victim: iu.Login) -> Callable[[], None]:
    """With no reservation, only the abort stands between a write and the disk."""
    sibling = registered(bench.route.login(victim), VICTIM)
    fencer = registered(bench.other.login(), FENCER)

    def strike() -> None:
        fencer.complete(preempt(fencer))
        sibling.complete(TEST_UNIT_READY)
    return strike


# LIO itself makes a LUN RESET wait for Data-Out.
@cases("{}", {
    **{f"{name} stops, without waiting for it, another host's write that waits {place}":
       (ender, wait)
       for name, ender in (("CLEAR TASK SET", clear), ("PREEMPT AND ABORT", fence))
       for place, wait in OUTSIDE_BACKEND.items()},
    "LUN RESET stops another host's write that waits for its descriptors": (reset, for_table),
    "LUN RESET stops another host's write that waits for a buffer": (reset, for_buffer)})
def others_waiting(bench: Bench, row: tuple[Callable, Callable]) -> None:
    ender, wait = row
    login, survivor, new = host(bench), ready(bench.other.login()), os.urandom(BLOCK)
    strike, before = ender(bench, login), on_disk(1, BLOCK)
    with wait(bench, login, writes(0, os.urandom(2 * BLOCK))) as old:
        strike()
        survivor.write(0, new)
    same(old.channel.wait(old.tag).status, scsi.TASK_ABORTED)
    same(on_disk(0, 2 * BLOCK), new + before)


@case("a cleared command whose status is never taken is freed with its channel")
def status_not_taken(bench: Bench) -> None:
    """Its LUN queue has been idle for long enough to be freed, but for this command."""
    manager = ready(bench.other.login())
    with in_backend(bench, host(bench), writes(0, bytes(BLOCK))):
        channel = bench.route.login(host(bench), receive=False)
        channel.submit(channel.write_command(0, bytes(BLOCK)))
        time.sleep(HEALTH_PERIOD + 1)
        manager.submit(iu.TaskManagement(iu.CLEAR_TASK_SET))
        until(lambda: total("devices", "channels") == 4, "the channel is closed", 90)


def register_hosts(bench: Bench, holder: int, kind: int) -> dict[int, Channel]:
    """Three registered hosts, by their keys."""
    hosts = {key: registered(bench.route.login(host(bench)), key)
             for key in (VICTIM, FENCER, INNOCENT)}
    hosts[holder].complete(reserve_out(hosts[holder], scsi.RESERVE, holder, 0, kind))
    return hosts


@cases("PREEMPT AND ABORT of {} waits for its write, and aborts no other host's", {
    "a registrant": (FENCER, REGISTRANTS_ONLY),
    "the holder": (VICTIM, REGISTRANTS_ONLY),
    "one of all registrants": (FENCER, ALL_REGISTRANTS),
})
def fence_waits(bench: Bench, row: tuple[int, int]) -> None:
    hosts = register_hosts(bench, *row)
    fencer, bystander = hosts[FENCER], hosts[INNOCENT]
    with in_backend(bench, hosts[VICTIM].login, writes(0, os.urandom(BLOCK))) as old:
        innocent = bystander.submit(bystander.write_command(8, os.urandom(BLOCK)))
        barrier(bystander)
        tag = fencer.submit(preempt(fencer, VICTIM, row[1]))
        assert not answered(fencer, tag), "the fenced host's write is still to land"
    good(fencer, [tag])
    good(bystander, [innocent])
    same(old.channel.wait(old.tag).status, scsi.TASK_ABORTED)


@case("PREEMPT AND ABORT of all registrants waits for the write of each")
def fence_all(bench: Bench) -> None:
    hosts = register_hosts(bench, FENCER, ALL_REGISTRANTS)
    with in_backend(bench, hosts[INNOCENT].login, writes(0, os.urandom(BLOCK))):
        tag = hosts[FENCER].submit(preempt(hosts[FENCER], 0, ALL_REGISTRANTS))
        assert not answered(hosts[FENCER], tag)
    good(hosts[FENCER], [tag])


@case("PREEMPT AND ABORT does not wait for a bystander's write")
def fence_is_prompt(bench: Bench) -> None:
    hosts = register_hosts(bench, VICTIM, REGISTRANTS_ONLY)
    with in_backend(bench, hosts[INNOCENT].login, writes(0, os.urandom(BLOCK))) as innocent:
        hosts[FENCER].complete(preempt(hosts[FENCER]))
    good(innocent.channel, [innocent.tag])


@case("PREEMPT AND ABORT waits for the write of a session that has closed")
def fence_orphan(bench: Bench) -> None:
    hosts = register_hosts(bench, FENCER, REGISTRANTS_ONLY)
    with in_backend(bench, hosts[VICTIM].login, writes(0, os.urandom(BLOCK))):
        bench.route.login(hosts[VICTIM].login._replace(flags=0))
        until(lambda: status("sessions", state="closing"), "the target has seen it")
        tag = hosts[FENCER].submit(preempt(hosts[FENCER]))
        assert not answered(hosts[FENCER], tag)
    good(hosts[FENCER], [tag])


@case("PREEMPT AND ABORT waits for a copy from another disk")
def fence_copy(bench: Bench) -> None:
    """LIO fails every copy to a disk that is reserved, so this one has only keys."""
    victim, fencer = (registered(bench.route.login(host(bench)), key) for key in (VICTIM, FENCER))
    copy = scsi.copy(name_of(victim, FREE_LUN), FAR_LBA, name_of(victim, HELD_LUN), 0, 8)
    with in_backend(bench, victim.login, lambda channel: with_data(channel, *copy, FREE_LUN)):
        tag = fencer.submit(preempt(fencer))
        assert not answered(fencer, tag)
    good(fencer, [tag])


@case("CLEAR TASK SET stops a change of reservations that waits for its turn")
def stale_registration(bench: Bench) -> None:
    """A LUN RESET keeps the turn meanwhile, since LIO waits for the write's data."""
    hosts = register_hosts(bench, FENCER, REGISTRANTS_ONLY)
    victim, fencer = hosts[VICTIM], hosts[FENCER]
    with for_data(bench, hosts[INNOCENT].login, writes(0, os.urandom(BLOCK))):
        hosts[INNOCENT].submit(iu.TaskManagement(iu.LUN_RESET))
        barrier(hosts[INNOCENT])
        again = victim.submit(reserve_out(victim, REGISTER_ANYWAY, 0, VICTIM + 10))
        assert not answered(victim, again)
        tag = fencer.submit(iu.TaskManagement(iu.CLEAR_TASK_SET))
        assert not answered(fencer, tag)
    same(fencer.wait(tag).code, iu.TMF_COMPLETE)
    same(victim.wait(again).status, scsi.TASK_ABORTED)
    fencer.complete(preempt(fencer))


@case("a LUN RESET that waits for a stalled disk holds up no change of reservations")
def register_beside_reset(bench: Bench) -> None:
    hosts = register_hosts(bench, FENCER, REGISTRANTS_ONLY)
    victim, innocent = hosts[VICTIM], hosts[INNOCENT]
    with in_backend(bench, innocent.login, writes(0, os.urandom(BLOCK))):
        reset = innocent.submit(iu.TaskManagement(iu.LUN_RESET))
        assert not answered(innocent, reset)
        good(victim, [victim.submit(reserve_out(victim, REGISTER_ANYWAY, 0, VICTIM + 10))])
    same(innocent.wait(reset).code, iu.TMF_COMPLETE)


@case("a PREEMPT AND ABORT that awaits its data holds up no other host's")
def stuck_fencer(bench: Bench) -> None:
    hosts = register_hosts(bench, FENCER, REGISTRANTS_ONLY)
    fencer = hosts[FENCER]
    with for_data(bench, hosts[VICTIM].login,
                  lambda channel: reserve_out(channel, scsi.PREEMPT_AND_ABORT, VICTIM, FENCER,
                                              REGISTRANTS_ONLY)) as rival:
        good(fencer, [fencer.submit(read_keys(fencer))])
        fencer.complete(preempt(fencer))
    same(rival.channel.wait(rival.tag).status, scsi.TASK_ABORTED)


@case("a change of reservations that is aborted does not wait for a fence's victims")
def aborted_beside_fence(bench: Bench) -> None:
    hosts = register_hosts(bench, FENCER, REGISTRANTS_ONLY)
    fencer = hosts[FENCER]
    with in_backend(bench, hosts[VICTIM].login, writes(0, os.urandom(BLOCK))):
        fence = fencer.submit(preempt(fencer))
        with for_data(bench, hosts[INNOCENT].login,
                      lambda channel: reserve_out(channel, REGISTER_ANYWAY, 0, INNOCENT)) as late:
            abort = late.channel.submit(iu.TaskManagement(iu.ABORT_TASK, late.tag))
            assert not answered(late.channel, abort)
        same(late.channel.wait(abort).code, iu.TMF_COMPLETE)
    good(fencer, [fence])


@case("nobody sees that a key has gone while PREEMPT AND ABORT waits")
def keys_wait(bench: Bench) -> None:
    hosts = register_hosts(bench, FENCER, REGISTRANTS_ONLY)
    fencer, reader = hosts[FENCER], hosts[INNOCENT]
    with in_backend(bench, hosts[VICTIM].login, writes(0, os.urandom(BLOCK))):
        assert not answered(fencer, fencer.submit(preempt(fencer)))
        fencer.close()
        tag = reader.submit(read_keys(reader))
        assert not answered(reader, tag)
    good(reader, [tag])
    same(reader.peek(4, 20), struct.pack(">IQQ", 16, FENCER, INNOCENT))


@case("a response that was never delivered is not counted as a command")
def cancelled_response(bench: Bench) -> None:
    login = bench.route.initiator(flags=iu.MULTICHANNEL)
    bench.route.login(login)
    lost = bench.route.login(login, receive=False)
    assert not answered(lost, stall(lost))
    lost.close()
    until(lambda: total("devices", "channels") == 1, "the channel has gone")
    same(total("sessions", "commands"), 0)
