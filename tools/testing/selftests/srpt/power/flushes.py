# SPDX-License-Identifier: GPL-2.0
"""A change is flushed before its answer, unless its disk is write-back."""

import contextlib
import os
from typing import Iterator

from bench import Bench, case, cases
from fixture import answered, backend_held, same, store, total, until
from long_io import LARGE, MIB, PERIOD, long_write
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.path import read_line
from volumes import LUN, backstore, disk, dm_device, exported, link, settle

# A loop device has a write cache, and no FUA.
CACHED = os.environ["SRPT_CACHED_DISK"]
# Its first blocks fail, and its flushes succeed.
FAILING = f"0 16384 error\n16384 16384 linear {CACHED} 0"
PAGE, FUA = 4096, 0x08


def flushes() -> int:
    return int(read_line(f"/sys/block/{os.path.basename(CACHED)}/stat").split()[15])


def write(channel: Channel, page: int = 0, flags: int = 0) -> iu.Command:
    command = channel.write_command(page * 8, os.urandom(PAGE), LUN)
    return command._replace(cdb=command.cdb[:1] + bytes([flags]) + command.cdb[2:])


def is_flushed(channel: Channel, flags: int = 0) -> bool:
    before = flushes()
    channel.complete(write(channel, 0, flags))
    return flushes() > before


def block(bench: Bench, name: str = "cached") -> contextlib.AbstractContextManager:
    return disk(bench, f"iblock_0/{name}", f"udev_path={CACHED}")


def image(bench: Bench, device: str, options: str) -> contextlib.AbstractContextManager:
    return disk(bench, "fileio_0/cached", f"fd_dev_name={device}{options}")


def attribute(bench: Bench) -> str:
    return f"{bench.route.tpg}/attrib/write_back"


@contextlib.contextmanager
def write_back(bench: Bench, text: str) -> Iterator[None]:
    store(attribute(bench), text)
    try:
        yield
    finally:
        store(attribute(bench), "none")


@case("a write to a device without FUA is flushed, with FUA or not, and is counted")
def no_fua(bench: Bench) -> None:
    with block(bench) as channel:
        assert is_flushed(channel) and is_flushed(channel, FUA)
        until(lambda: total("luns", "stable_writes") == 2, "both are counted")
        assert total("luns", "stable_us")


@case("a write to a device without FUA is whole and flushed, though it needs several bios")
def large(bench: Bench) -> None:
    """A buffer has chunks of 64 KiB, and a bio takes 256."""
    pattern, length = os.urandom(PERIOD), 17 * MIB
    channel = bench.route.login(transport=LARGE)
    with (backstore("iblock_0/large", f"udev_path={CACHED}") as path,
          exported(bench.route, channel.login, path, LUN)):
        settle(channel, LUN)
        channel.poke(0, pattern)
        before = flushes()
        channel.complete(long_write(channel, 3, length)._replace(lun=LUN))
        assert flushes() > before
    with open(CACHED, "rb") as device:
        device.seek(3 * scsi.BLOCK)
        assert device.read(length) == (pattern * (length // PERIOD + 1))[:length]


@case("a write to a device without FUA fails if the disk fails it")
def failed(bench: Bench) -> None:
    with (dm_device("failing", FAILING) as device,
          disk(bench, "iblock_0/failing", f"udev_path={device}") as channel):
        same(channel.execute(write(channel)).sense_key, scsi.MEDIUM_ERROR)


MODES = {"buffered": ",fd_buffered_io=1", "synchronous": "", "aio": ",fd_async_io=1"}


@cases("a write to a {} fileio backstore is flushed", MODES)
def files(bench: Bench, options: str) -> None:
    with image(bench, CACHED, options) as channel:
        assert is_flushed(channel)


@cases("of many writes to a {} fileio backstore that the disk fails, none gets GOOD", MODES)
def failures(bench: Bench, options: str) -> None:
    with dm_device("failing", FAILING) as device, image(bench, device, options) as channel:
        for flags in 0, FUA if "buffered" in options else 0:
            with backend_held("failing"):
                tags = [channel.submit(write(channel, page, flags)) for page in range(32)]
                assert not answered(channel, tags[0])
            same({channel.wait(tag).sense_key for tag in tags}, {scsi.MEDIUM_ERROR})


@case("an abort waits for a write's flush")
def held_flush(bench: Bench) -> None:
    with (dm_device("slow", f"0 32768 linear {CACHED} 0") as device,
          image(bench, device, MODES["buffered"]) as channel):
        with backend_held("slow"):
            tag = channel.submit(write(channel))
            assert not answered(channel, tag)
            abort = channel.submit(iu.TaskManagement(iu.ABORT_TASK, tag, LUN))
            assert not answered(channel, abort)
        same(channel.wait(abort).code, iu.TMF_COMPLETE)
        assert not answered(channel, tag), "an aborted command was answered"
        settle(channel, LUN)


@cases("with write_back={}, only a write with FUA is flushed", {
    text: text for text in ("all", "block/cached", "fileio/other,block/cached")})
def opted_out(bench: Bench, text: str) -> None:
    with write_back(bench, text), block(bench) as channel:
        assert not is_flushed(channel) and is_flushed(channel, FUA)
        store(attribute(bench), "none")
        assert is_flushed(channel)
        store(attribute(bench), text)
        assert not is_flushed(channel)


@case("write_back covers no disk whose name is only similar")
def similar(bench: Bench) -> None:
    with write_back(bench, "block/cache,block/cached2,fileio/cached"), block(bench) as channel:
        assert is_flushed(channel)


@case("write_back has no effect on a disk that tells hosts of no cache")
def no_cache(bench: Bench) -> None:
    with write_back(bench, "all"), image(bench, CACHED, MODES["aio"]) as channel:
        assert is_flushed(channel)


@case("a disk's name leaves write_back with its last LUN, so the next of that name is safe")
def inherited(bench: Bench) -> None:
    with write_back(bench, "block/a,block/cached,block/z,block/cached"):
        with block(bench):
            with link(f"{bench.route.tpg}/lun/lun_9", os.path.realpath(
                    f"{bench.route.tpg}/lun/lun_{LUN}/link")):
                pass
            assert "block/cached" in read_line(attribute(bench))
        same(read_line(attribute(bench)), "block/a,block/z")
        with block(bench) as channel:
            assert is_flushed(channel)


@case("write_back takes names as targetcli prints them, and keeps its value after bad ones")
def spelling(bench: Bench) -> None:
    with write_back(bench, " /backstores/block/a, fileio/b\r\n"):
        for text in "1", "vm1", "block/", "ramdisk/a", "all,block/a", "block/" + "a" * 4000:
            with contextlib.suppress(OSError):
                store(attribute(bench), text)
                raise AssertionError(f"{text} was taken")
        same(read_line(attribute(bench)), "block/a,fileio/b")


@case("a gateway refuses write_back")
def gateway(bench: Bench) -> None:
    store(f"{bench.route.tpg}/role", "active")
    try:
        store(attribute(bench), "none")
        with contextlib.suppress(PermissionError):
            store(attribute(bench), "all")
        same(read_line(attribute(bench)), "none")
    finally:
        store(f"{bench.route.tpg}/role", "single")
