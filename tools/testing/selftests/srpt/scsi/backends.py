# SPDX-License-Identifier: GPL-2.0
"""What a host is told about a disk is true of that disk."""

import contextlib
import glob
import mmap
import os
import struct
from typing import Callable, Iterator

from bench import Bench, case, cases
from fixture import FREE_LUN, answered, barrier, dmsetup, same, setting, store, total, until
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.path import read_line
from srpinit.scsi import BLOCK
from volumes import LUN, backstore, disk, dm_device, link
from waits import with_data

LOOP, IMAGE = os.environ["SRPT_LOOP"], os.environ["SRPT_IMAGE"]
# This is also the size of the thin pool's chunks.
BLOCKS = 128
THIN = {"emulate_tpu": 1, "emulate_tpws": 1}
UNMAP_BIT = 0x08
# A disk's NAA name ends with 25 hex digits of its serial number.
SERIAL = "0123456789abcdef012345678"
SEGMENT = 28
Ring = Callable[[], bytes]


@contextlib.contextmanager
def thin_volume(bench: Bench, fileio: bool = False, **attributes: int) -> Iterator[Channel]:
    with open(LOOP, "wb") as metadata:
        metadata.write(bytes(4096))
    with (dm_device("meta", f"0 8192 linear {LOOP} 0") as meta,
          dm_device("data", f"0 16384 linear {LOOP} 8192") as data,
          dm_device("pool", f"0 16384 thin-pool {meta} {data} {BLOCKS} 0") as pool):
        dmsetup("message", "pool", "0", "create_thin 0")
        with (dm_device("thin", f"0 8192 thin {pool} 0") as device,
              disk(bench, "fileio_0/thin" if fileio else "iblock_0/thin",
                   f"fd_dev_name={device}" if fileio else f"udev_path={device}",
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


@case("a WRITE SAME that is refused leaves the page cache of a device as it was")
def refused_trim(bench: Bench) -> None:
    with thin_volume(bench, fileio=True, emulate_tpu=0) as channel:
        data = os.urandom(8 * BLOCK)
        channel.write(0, data, LUN)
        same(channel.execute(write_same(channel, bytes(BLOCK), 1)).sense_key, scsi.ILLEGAL_REQUEST)
        same(channel.read(0, len(data), LUN), data)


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
            same(channel.execute(swap).sense_key, scsi.MEDIUM_ERROR)


@case("a gateway takes an I/O error with no cause for a lost way to its storage")
def cut_off(bench: Bench) -> None:
    with setting(f"{bench.route.tpg}/role", "active"):
        try:
            with failing(bench) as channel:
                same(channel.execute(channel.read_command(0, BLOCK, LUN)).sense_key, scsi.NOT_READY)
        finally:
            bench.settle()


@contextlib.contextmanager
def no_daemon(bench: Bench, channels: list[Channel], **attributes: int) -> Iterator[Ring]:
    """Give the hosts a tcmu disk whose commands stay in its ring, and return a reader of that."""
    control = "dev_config=none/slow,dev_size=16777216,nl_reply_supported=-1"
    with contextlib.ExitStack() as stack:
        path = stack.enter_context(backstore("user_0/slow", control, SERIAL, **attributes))
        lun = stack.enter_context(link(f"{bench.route.tpg}/lun/lun_{LUN}", path))
        for channel in channels:
            stack.enter_context(link(f"{bench.route.acl_of(channel.login)}/lun_{LUN}", lun))

        def is_empty() -> bool:
            store(f"{path}/action/reset_ring", 2)
            return not total("luns", "in_flight", backstore="user_0/slow")

        stack.callback(until, is_empty, "every command has been failed")
        device = stack.enter_context(open(glob.glob("/dev/uio*")[0], "r+b", buffering=0))
        size = int(read_line(glob.glob("/sys/class/uio/*/maps/map0/size")[0]), 16)
        memory = stack.enter_context(mmap.mmap(device.fileno(), size))
        yield lambda: memory[:1 << 14]


def into_ring(ring: Ring, channel: Channel, command: iu.Command) -> None:
    """Send a command until no unit attention ends it."""
    before, tags = ring().count(command.cdb), [channel.submit(command)]

    def has_arrived() -> bool:
        channel.drain()
        if tags[-1] not in channel.outstanding:
            same(channel.wait(tags[-1]).sense_key, scsi.UNIT_ATTENTION)
            tags.append(channel.submit(command))
        return ring().count(command.cdb) > before

    until(has_arrived, f"the daemon could see {command.cdb.hex()}")


def slow_daemon(bench: Bench) -> None:
    channel, seconds = bench.route.login(), 1
    with no_daemon(bench, [channel], cmd_time_out=seconds) as ring:
        into_ring(ring, channel, channel.write_command(0, bytes(BLOCK), LUN))
        reset = channel.submit(iu.TaskManagement(iu.LUN_RESET, lun=LUN))
        channel.drain(3 * seconds)
        assert reset in channel.outstanding, "the write could still land after the reset"
    same(channel.wait(reset).code, iu.TMF_COMPLETE)


def copy_to(channel: Channel, lbas: list[int]) -> iu.Command:
    """A copy within the tcmu disk, with a segment for each place. LIO itself takes only one."""
    name = bytes.fromhex("010300106001405" + SERIAL)
    copies = [scsi.copy(name, 16384, name, lba, BLOCKS) for lba in lbas]
    segments = b"".join(data[-SEGMENT:] for _, data in copies)
    cdb, data = copies[0]
    data = data[:8] + struct.pack(">I", len(segments)) + data[12:-SEGMENT] + segments
    return with_data(channel, cdb[:10] + struct.pack(">I2x", len(data)), data, LUN)


def passed_copies(bench: Bench) -> None:
    copier, other = bench.route.login(), bench.route.login()
    with no_daemon(bench, [copier, other]) as ring:
        into_ring(ring, copier, copy_to(copier, [1024]))
        into_ring(ring, other, with_data(other, scsi.compare_and_write(8), bytes(2 * BLOCK), LUN))
        into_ring(ring, copier, copy_to(copier, [4096, 2048]))
        into_ring(ring, other, other.write_command(4096 + BLOCKS, bytes(BLOCK), LUN))
        for lba in 1024, 2048, 4096 + BLOCKS - 1:
            write = other.write_command(lba, bytes(BLOCK), LUN)
            tag = other.submit(write)
            barrier(other)
            assert not answered(other, tag) and write.cdb not in ring(), f"block {lba} is not held"


if os.path.exists("/sys/module/target_core_user"):
    case("a write that tcmu's daemon still has outlasts cmd_time_out, and holds up a reset")(
        slow_daemon)
    case("a copy that tcmu's daemon has holds up writes to its blocks, and no others")(
        passed_copies)
