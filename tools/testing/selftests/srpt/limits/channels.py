# SPDX-License-Identifier: GPL-2.0
"""Who gives way near a limit on channels, and receives that come as they are needed."""

import subprocess

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, TEST_UNIT_READY, Route, all_credits, backend_held, good,
                     parameter, same, setting, total, until, verify_io, with_parameter)
from linux_host import LinuxHost
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.device import Transport
from srpinit.path import read_line
from sweep import CARD, card_objects

LIMITS = {name: name for name in ("max_channels", "max_initiator_channels")}
INITIATOR_REFUSALS = "/sys/kernel/debug/softib/softib1/counters/rnr_waits"


@cases("near {}, hosts lose extra channels before any is refused", LIMITS)
def extras_go_first(bench: Bench, limit: str) -> None:
    hosts = [LinuxHost(bench.route) for _ in range(5)]
    with with_parameter(limit, 16):
        same([host.log_in(8) for host in hosts], [8, 6, 1, 1, 0])
        report = subprocess.run(["srptctl", "doctor"], capture_output=True, text=True).stdout
        assert "fewer channels than it asked for" in report and limit in report, report
        for host in hosts[:4]:
            assert host.reconnect()
    for host in hosts:
        host.log_out()


@cases("under {}, a host's channels are kept for it through an outage", LIMITS)
def channels_are_kept(bench: Bench, limit: str) -> None:
    absent, newcomer = LinuxHost(bench.route), LinuxHost(bench.route)
    with with_parameter(limit, 16):
        same(absent.log_in(10), 10)
        absent.log_out()
        until(lambda: not total("devices", "channels"), "the host has gone")
        same(newcomer.log_in(16), 4)
        assert absent.reconnect()
    absent.log_out()
    newcomer.log_out()


def spend_credits(channel: Channel) -> list[int]:
    """One credit is left for task management."""
    return [channel.submit(channel.read_command(0, scsi.BLOCK))
            for _ in range(channel.credits - 1)]


def fill_and_abort(channels: list[Channel]) -> None:
    """The abort needs a receive, while every other one waits for the disk."""
    for channel in channels:
        channel.complete(TEST_UNIT_READY)
    with backend_held():
        tags = [spend_credits(channel) for channel in channels]
        for channel in channels:
            same(channel.execute(iu.TaskManagement(iu.ABORT_TASK, 0)).code, iu.TMF_COMPLETE)
    for channel, own in zip(channels, tags):
        good(channel, own)
        all_credits(channel)
        verify_io(channel)


@case("an extra channel can spend all of its credits at once")
def lean_channel(bench: Bench) -> None:
    host = LinuxHost(bench.route, transport=Transport())
    host.log_in(2)
    same(host.depth, 127)
    fill_and_abort(host.channels[1:])
    host.log_out()


@case("a stalled disk can't drain a shared receive queue")
def shared_queue(bench: Bench) -> None:
    with bench.route.attribute("use_srq", 1):
        channels = [bench.route.login() for _ in range(4)]
        same({channel.credits for channel in channels}, {parameter("srpt_srq_size") - 1})
        fill_and_abort(channels)


def leave_one_command(route: Route) -> None:
    """A dozen others end after the queue pair. They are too few to make a shared queue grow."""
    queue_pairs = card_objects()[0]
    channel = route.login()
    channel.complete(TEST_UNIT_READY)
    channel.complete(TEST_UNIT_READY._replace(lun=FREE_LUN))
    with backend_held(FREE_LUN):
        for lun in HELD_LUN, *[FREE_LUN] * 12:
            channel.submit(channel.read_command(0, scsi.BLOCK, lun))
        until(lambda: read_line(f"{route.tpg}/backend_commands") == "13", "the disks have all")
        channel.close()
        until(lambda: card_objects()[0] == queue_pairs, "the queue pair has gone")
    until(lambda: total("luns", "in_flight") == 1, "one command is left")


@case("a closed channel keeps no shared receive but that of its stuck command")
def shared_queue_after_close(bench: Bench) -> None:
    with bench.route.attribute("use_srq", 1), backend_held():
        channel = bench.route.login()
        leave_one_command(bench.route)
        refusals = read_line(INITIATOR_REFUSALS)
        with setting(f"{CARD}event_delay_us", 500_000):
            good(channel, [channel.submit(TEST_UNIT_READY._replace(lun=FREE_LUN))
                           for _ in range(parameter("srpt_srq_size") - 4)])
        same(read_line(INITIATOR_REFUSALS), refusals)
