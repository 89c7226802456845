# SPDX-License-Identifier: GPL-2.0
"""Hundreds of channels write to one stalled disk, and one host to hundreds of them."""

import contextlib
import os
import subprocess
from typing import Iterator

from bench import Bench, case
from fixture import (FREE_LUN, HELD_LUN, TEST_UNIT_READY, backend_held, good, on_disk, same,
                     setting, status, total, until, with_parameter)
from sleepers import (MOST_THREADS, PAGE, SPARES_OF_ONE_DISK, asleep, lba_of, sleepers, warm,
                      write_page)
from srpinit import iu, scsi
from srpinit.channel import Channel, local_login
from srpinit.device import Transport
from volumes import LUN, backstore, exported
from waits import name_of, with_data

HOSTS, CHANNELS_EACH = 20, 30
LIMIT_MB, WRITE_PAGES = 32, 16
TINY = Transport(memory_size=2 * PAGE, depth=1)
IMAGES, IMAGES_EACH, WRITES_EACH = 500, 25, 4
COPIES_IN_LIO, COPIES_EACH = 256, 64


def long_write(channel: Channel, number: int, lun: int = 0) -> iu.Command:
    """The channel's first page over and over, in a place of its own."""
    regions = [channel.region(0, PAGE)] * WRITE_PAGES
    return iu.Command(scsi.write(lba_of(number * WRITE_PAGES), WRITE_PAGES * PAGE), lun=lun,
                      data_out=channel.indirect(regions, PAGE))


def log_in_crowd(bench: Bench) -> list[Channel]:
    route = bench.route
    route.admit(route.source.gid)
    logins = [local_login(route.new_id())._replace(flags=iu.MULTICHANNEL) for _ in range(HOSTS)]
    channels = [route.login(login, TINY) for login in logins * CHANNELS_EACH]
    warm(channels[0])
    return channels


@case("600 channels on a stalled disk leave threads and buffers for another")
def crowd(bench: Bench) -> None:
    channels, neighbour = log_in_crowd(bench), bench.route.login()
    data = warm(neighbour)
    assert len(channels) * WRITE_PAGES * PAGE > LIMIT_MB << 20
    with with_parameter("max_buffer_mb", LIMIT_MB):
        with backend_held():
            for channel in channels:
                channel.poke(0, data)
            tags = [channel.submit(long_write(channel, number))
                    for number, channel in enumerate(channels)]
            asleep(SPARES_OF_ONE_DISK)
            until(lambda: total("sessions", "buffer_waits") >= len(channels) // 2, "most wait")
            assert sleepers() <= MOST_THREADS
            assert total("devices", "busy_bytes") <= (LIMIT_MB << 20) // 2

            good(neighbour, [neighbour.submit(long_write(neighbour, 700 + each, FREE_LUN))
                             for each in range(32)])
            same(total("sessions", "buffer_waits",
                       initiator_id=neighbour.login.port_id.hex()), 0)
            channels[-1].complete(long_write(channels[-1], 800, FREE_LUN))
        for channel, tag in zip(channels, tags):
            good(channel, [tag])
    for number in range(0, len(channels), 50):
        same(on_disk(lba_of(number * WRITE_PAGES), PAGE), data)


@contextlib.contextmanager
def images(bench: Bench, login: iu.Login, luns: range) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for lun in luns:
            control = f"fd_dev_name={os.environ['SRPT_POOL']}/{lun},fd_dev_size={1 << 20}"
            path = stack.enter_context(backstore(f"fileio_1/image{lun}", control))
            stack.enter_context(exported(bench.route, login, path, lun))
        yield


@contextlib.contextmanager
def pool_frozen() -> Iterator[None]:
    subprocess.run(["fsfreeze", "--freeze", os.environ["SRPT_POOL"]], check=True)
    try:
        yield
    finally:
        subprocess.run(["fsfreeze", "--unfreeze", os.environ["SRPT_POOL"]], check=True)


def write_to_each(channel: Channel, luns: range) -> list[int]:
    for lun in luns:
        channel.complete(TEST_UNIT_READY._replace(lun=lun))
    channel.poke(PAGE, bytes(2 * scsi.BLOCK))
    heartbeat = iu.Command(scsi.compare_and_write(0), data_out=channel.direct(PAGE, 2 * scsi.BLOCK))
    return [channel.submit(write_page(channel, page, lun) if page else heartbeat._replace(lun=lun))
            for lun in luns for page in range(WRITES_EACH)]


@case("500 stalled disks leave threads for a healthy one, on one CPU")
def stalled_pool(bench: Bench) -> None:
    login, luns = bench.route.initiator(flags=iu.MULTICHANNEL), range(LUN, LUN + IMAGES)
    with images(bench, login, luns), setting("/sys/devices/system/cpu/cpu1/online", 0):
        neighbour, writes = bench.route.login(), []
        with pool_frozen():
            for first in range(0, IMAGES, IMAGES_EACH):
                channel = bench.route.login(login)
                writes.append((channel, write_to_each(channel, luns[first:first + IMAGES_EACH])))
                neighbour.complete(write_page(neighbour, 0, FREE_LUN))
            until(lambda: len(status("luns", oldest_in="backend")) == IMAGES, "each has a write")
            for host in neighbour, channel:
                for lun in HELD_LUN, FREE_LUN:
                    host.complete(write_page(host, 0, lun))
            until(lambda: total("luns", "in_flight") == IMAGES * WRITES_EACH, "only they are left")
        for channel, tags in writes:
            good(channel, tags)


@case("beside 256 stalled copies, a healthy disk's copy is left to the host at once")
def stalled_copies(bench: Bench) -> None:
    def copies(lun: int, numbers: range) -> tuple[Channel, list[int]]:
        channel = bench.route.login()
        warm(channel)
        name = name_of(channel, lun)
        return channel, [channel.submit(with_data(
            channel, *scsi.copy(name, 0, name, lba_of(each + 1), 1), lun, slot * scsi.BLOCK))
            for slot, each in enumerate(numbers)]

    with setting("/sys/devices/system/cpu/cpu1/online", 0):
        with backend_held():
            stalled = [copies(HELD_LUN, range(first, first + COPIES_EACH))
                       for first in range(0, COPIES_IN_LIO, COPIES_EACH)]
            asleep(COPIES_IN_LIO)
            neighbour, (tag,) = copies(FREE_LUN, range(1))
            same(neighbour.wait(tag).sense_key, scsi.COPY_ABORTED)
        for each in stalled:
            good(*each)
        good(*copies(FREE_LUN, range(1)))
