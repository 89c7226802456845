# SPDX-License-Identifier: GPL-2.0
"""An ACL's limits and its block, and the news of a disk's size. The benchmark has the rates."""

import os
import struct
import time

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, TEST_UNIT_READY, Route, all_credits, answered,
                     backend_held, gone, good, same, status, store, total, until, verify_io)
from long_io import MIB
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.device import Transport
from srpinit.path import read_line

LONGEST_WAIT = 8
TASK_SET_FULL = 0x28
COMPARE_AND_WRITE = struct.pack(">BxQ3xBxx", 0x89, 2048, 1)


def host(route: Route, tag: str = "", **attributes: int) -> tuple[Channel, str]:
    """Log in, and return the channel and its ACL."""
    login = route.initiator()
    acl = route.acl_of(login)
    store(f"{acl}/tag", tag or "NULL")
    for name, value in attributes.items():
        store(f"{acl}/attrib/{name}", value)
    channel = route.login(login)
    for lun in HELD_LUN, FREE_LUN:
        channel.complete(TEST_UNIT_READY._replace(lun=lun))
    return channel, acl


def read(channel: Channel, lun: int) -> int:
    return channel.submit(channel.read_command(0, 512, lun))


def fill_depth(channel: Channel) -> int:
    tag = read(channel, HELD_LUN)
    until(lambda: status("luns", oldest_in="backend"), "the disk has the command")
    return tag


def wait_in_line(channel: Channel) -> int:
    tag = read(channel, FREE_LUN)
    until(lambda: total("luns", "limited"), "the command waits for the limit")
    return tag


def is_refused(path: str, value: object) -> bool:
    try:
        store(path, value)
    except OSError:
        return True
    return False


@case("a limit on one ACL covers the other paths of its tag, and no other host")
def shared(bench: Bench) -> None:
    first, _ = host(bench.route, "web", limit_depth=1)
    second, _ = host(bench.other, "web")
    stranger, _ = host(bench.other, "db")
    with backend_held():
        held, waiting = fill_depth(first), wait_in_line(second)
        verify_io(stranger)
        assert not answered(second, waiting)
    good(first, [held])
    good(second, [waiting])


@case("task management, probes and locks pass the commands that wait for a limit")
def not_delayed(bench: Bench) -> None:
    channel, _ = host(bench.route, limit_depth=1)
    with backend_held():
        held = fill_depth(channel)
        for function in iu.ABORT_TASK, iu.LUN_RESET:
            victim = wait_in_line(channel)
            channel.complete(TEST_UNIT_READY._replace(lun=FREE_LUN))
            channel.execute(iu.Command(COMPARE_AND_WRITE, lun=FREE_LUN,
                                       data_out=channel.direct(4096, 1024)))
            response = channel.execute(iu.TaskManagement(function, victim, lun=FREE_LUN))
            same(response.code, iu.TMF_COMPLETE)
            assert not answered(channel, victim)
    good(channel, [held])
    verify_io(channel)
    all_credits(channel)


@case("a command starts anyway after 8 seconds, if a stalled disk fills its host's depth")
def stalled_depth(bench: Bench) -> None:
    channel, _ = host(bench.route, limit_depth=1)
    with backend_held():
        held, began = fill_depth(channel), time.monotonic()
        same(channel.wait(wait_in_line(channel), 28).status, scsi.GOOD)
        assert time.monotonic() - began >= LONGEST_WAIT
    good(channel, [held])


@cases("a long wait for a rate ends in TASK SET FULL and fewer credits, {}",
       {"for a while": 0, "also while a stalled disk fills the depth": 1})
def overdue(bench: Bench, depth: int) -> None:
    """The reads are worth 13 seconds of the limit."""
    first, _ = host(bench.route, limit_mbps=10, limit_depth=depth)
    channel = bench.route.login(first.login, Transport(memory_size=MIB, depth=128))
    command = channel.read_command(0, MIB, FREE_LUN)
    channel.complete(command)
    channel.complete(TEST_UNIT_READY)
    with backend_held():
        held, began = fill_depth(channel), time.monotonic()
        tags = [channel.submit(command) for _ in range(125)]
        outcomes = [channel.wait(tag).status for tag in tags]
        elapsed = time.monotonic() - began
    good(channel, [held])
    same(set(outcomes), {scsi.GOOD, TASK_SET_FULL})
    assert elapsed >= LONGEST_WAIT and outcomes.count(scsi.GOOD) * MIB <= 11e6 * elapsed
    assert channel.credits < channel.accepted.credits, "the host could send them all again"

    def all_have_returned() -> bool:
        good(channel, [read(channel, FREE_LUN)])
        return channel.credits == channel.accepted.credits

    until(all_have_returned, "every credit has returned")


@case("the rates hold commands back")
def rates(bench: Bench) -> None:
    """Either host's commands take 1.5 seconds or more to pay for."""
    for limit, count in ({"limit_iops": 20}, 32), ({"limit_mbps": 10}, 240):
        channel, _ = host(bench.route, **limit)
        began = time.monotonic()
        for _ in range(count // 16):
            good(channel, [channel.submit(channel.read_command(0, 65536, FREE_LUN))
                           for _ in range(16)])
        assert time.monotonic() - began >= 1.45


@cases("a command that waits starts when {}", {
    "the limit is lifted": ("attrib/limit_depth", 0),
    "the limited ACL goes to another host": ("tag", "db")})
def lifted(bench: Bench, change: tuple[str, object]) -> None:
    first, acl = host(bench.route, "web", limit_depth=1)
    second, _ = host(bench.other, "web")
    with backend_held():
        held, waiting = fill_depth(first), wait_in_line(second)
        store(f"{acl}/{change[0]}", change[1])
        same(second.wait(waiting, LONGEST_WAIT - 2).status, scsi.GOOD)
    good(first, [held])


@case("a connection that ends while its commands wait for a limit leaves nothing behind")
def closed(bench: Bench) -> None:
    first, _ = host(bench.route, "web", limit_depth=1)
    second, _ = host(bench.other, "web")
    with backend_held():
        held = fill_depth(first)
        wait_in_line(second)
        second.close()
        gone(second.login)
    good(first, [held])
    verify_io(first)


@case("a limit that can't be kept, or is no number, is refused")
def ranges(bench: Bench) -> None:
    acl = bench.route.acl_of(bench.route.initiator())
    for name, least, most in (("limit_iops", 20, 10**7), ("limit_mbps", 10, 10**7),
                              ("limit_depth", 1, 10**7), ("blocked", 1, 1)):
        path = f"{acl}/attrib/{name}"
        for value in 0, least, most:
            store(path, f"{value}\n")
        for value in least - 1 or -1, most + 1, "many", 1 << 32:
            assert is_refused(path, value), (name, value)
        same(read_line(path), str(most))


@case("a blocked ACL loses its session, and demo mode doesn't admit its host")
def blocked(bench: Bench) -> None:
    channel, acl = host(bench.route)
    store(f"{acl}/attrib/blocked", 1)
    channel.wait_closed()
    with bench.route.attribute("generate_node_acls", 1):
        same(bench.route.refusal(channel.login), iu.REJ_CHANNEL_LIMIT)
    assert status("refusals", reason="blocked", now="blocked")
    store(f"{acl}/attrib/blocked", 0)
    verify_io(bench.route.login(channel.login))


@case("each host hears once of a new size, on that LUN alone, and not through INQUIRY")
def resized(bench: Bench) -> None:
    channels = [host(bench.route)[0] for _ in range(2)]
    assert is_refused(f"{bench.route.tpg}/lun_resized", 9)
    store(f"{bench.route.tpg}/lun_resized", FREE_LUN)
    for channel in channels:
        good(channel, [read(channel, HELD_LUN), channel.submit(
            iu.Command(scsi.inquiry(36), channel.direct(0, 36), lun=FREE_LUN))])
        response = channel.execute(channel.write_command(0, os.urandom(8192), FREE_LUN))
        same((response.sense_key, response.sense[12:14]), (scsi.UNIT_ATTENTION, b"\x2a\x09"))
        good(channel, [read(channel, FREE_LUN)])
        all_credits(channel)
