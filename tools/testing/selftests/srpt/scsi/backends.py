# SPDX-License-Identifier: GPL-2.0
"""What a host is told about a disk is true of that disk."""

import contextlib
import os
import struct
from typing import Callable, Iterator

from bench import Bench, case, cases
from fixture import FREE_LUN, answered, dmsetup, same, store, total, until
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.scsi import BLOCK
from volumes import LUN, backstore, disk, dm_device, exported
from waits import with_data

LOOP, IMAGE = os.environ["SRPT_LOOP"], os.environ["SRPT_IMAGE"]
# This is also the size of the thin pool's chunks.
BLOCKS = 128
THIN = {"emulate_tpu": 1, "emulate_tpws": 1}
UNMAP_BIT = 0x08


@contextlib.contextmanager
def thin_volume(bench: Bench, **attributes: int) -> Iterator[Channel]:
    with open(LOOP, "wb") as metadata:
        metadata.write(bytes(4096))
    with (dm_device("meta", f"0 8192 linear {LOOP} 0") as meta,
          dm_device("data", f"0 16384 linear {LOOP} 8192") as data,
          dm_device("pool", f"0 16384 thin-pool {meta} {data} {BLOCKS} 0") as pool):
        dmsetup("message", "pool", "0", "create_thin 0")
        with (dm_device("thin", f"0 8192 thin {pool} 0") as device,
              disk(bench, "iblock_0/thin", f"udev_path={device}",
                   **THIN | attributes) as channel):
            yield channel


def loop_device(bench: Bench) -> contextlib.AbstractContextManager:
    return disk(bench, "iblock_0/loop", f"udev_path={LOOP}", **THIN)


def image(bench: Bench) -> contextlib.AbstractContextManager:
    return disk(bench, "fileio_0/image", f"fd_dev_name={IMAGE},fd_dev_size=16777216", **THIN)


def file_device(bench: Bench) -> contextlib.AbstractContextManager:
    return disk(bench, "fileio_0/loop", f"fd_dev_name={LOOP}", **THIN)


def write_same(channel: Channel, pattern: bytes, blocks: int, size: int = 16) -> iu.Command:
    cdb = {10: struct.pack(">BBIxHx", 0x41, UNMAP_BIT, 0, blocks),
           16: struct.pack(">BBQI2x", 0x93, UNMAP_BIT, 0, blocks),
           32: struct.pack(">B6xBHBxQ8xI", 0x7F, 24, 0x0D, UNMAP_BIT, 0, blocks)}[size]
    return with_data(channel, cdb, pattern, LUN)


@cases("WRITE SAME with the UNMAP bit leaves its pattern on {}", {
    "a thin volume": thin_volume, "a device that can zero": loop_device, "an image": image,
    "a device under fileio": file_device})
def patterns(bench: Bench, export: Callable) -> None:
    with export(bench) as channel:
        for size in 10, 16, 32:
            for pattern in bytes(BLOCK), bytes(BLOCK - 1) + b"\1":
                old = os.urandom(BLOCKS * BLOCK)
                channel.write(0, old, LUN)
                channel.complete(write_same(channel, pattern, BLOCKS - 1, size))
                same(channel.read(0, len(old), LUN), pattern * (BLOCKS - 1) + old[-BLOCK:])


@cases("WRITE SAME with the UNMAP bit gives the space of zeros back on {}", {
    "a device that can zero": loop_device, "an image": image})
def space(bench: Bench, export: Callable) -> None:
    with export(bench) as channel:
        channel.write(0, os.urandom(BLOCKS * BLOCK), LUN)
        before = os.stat(IMAGE).st_blocks
        channel.complete(write_same(channel, bytes(BLOCK), BLOCKS))
        same(before - os.stat(IMAGE).st_blocks, BLOCKS)


@case("a host that trims by WRITE SAME with the UNMAP bit does not fill a thin pool")
def trim(bench: Bench) -> None:
    with thin_volume(bench, emulate_tpu=0) as channel:
        same(channel.execute(write_same(channel, bytes(BLOCK), BLOCKS)).sense_key,
             scsi.ILLEGAL_REQUEST)
        same(dmsetup("status", "thin").split()[3], "0")


@contextlib.contextmanager
def failing(bench: Bench) -> Iterator[Channel]:
    with (dm_device("failing", "0 8192 error") as device,
          disk(bench, "iblock_0/failing", f"udev_path={device}") as channel):
        yield channel


@case("failed reads are counted as such, though writes follow them closely")
def counted(bench: Bench) -> None:
    with failing(bench) as channel:
        reads = 0
        for _ in range(8):
            for command in (channel.read_command(0, BLOCK, LUN),
                            channel.write_command(0, bytes(BLOCK), FREE_LUN)):
                for _ in range(channel.accepted.credits):
                    while not channel.credits:
                        channel.process()
                    channel.submit(command)
                    reads += command.lun == LUN
        while channel.outstanding:
            channel.process()
        account = {"backstore": "iblock_0/failing"}
        until(lambda: not total("luns", "in_flight", **account), "all are counted")
        same([total("luns", key, **account) for key in ("failed_read", "failed_write")], [reads, 0])


@case("a COMPARE AND WRITE whose read fails logs no WARNING, and lets the next one run")
def failed_swap(bench: Bench) -> None:
    with failing(bench) as channel:
        swap = with_data(channel, scsi.compare_and_write(0), bytes(2 * BLOCK), LUN)
        for _ in range(2):
            same(channel.execute(swap).sense_key, scsi.NOT_READY)


def slow_daemon(bench: Bench) -> None:
    channel, seconds = bench.route.login(), 1
    with (backstore("user_0/slow", "dev_config=none/slow,dev_size=1048576,nl_reply_supported=-1",
                    cmd_time_out=seconds) as path,
          exported(bench.route, channel.login, path, LUN)):
        try:
            # No daemon runs, so a command stays in the ring. Only a unit attention ends one.
            write = channel.write_command(0, bytes(BLOCK), LUN)
            while answered(channel, tag := channel.submit(write)):
                same(channel.wait(tag).sense_key, scsi.UNIT_ATTENTION)
            reset = channel.submit(iu.TaskManagement(iu.LUN_RESET, lun=LUN))
            channel.drain(3 * seconds)
            assert reset in channel.outstanding, "the write could still land after the reset"
        finally:
            store(f"{path}/action/reset_ring", 2)
        same(channel.wait(reset).code, iu.TMF_COMPLETE)


if os.path.exists("/sys/module/target_core_user"):
    case("a write that tcmu's daemon still has outlasts cmd_time_out, and holds up a reset")(
        slow_daemon)
