# SPDX-License-Identifier: GPL-2.0
"""Each way in which a backstore fails has its own sense data."""

import contextlib
import glob
import os
from typing import Callable, Iterator

from bench import Bench, case, cases
from disk_checks import RECORD, fills_up, runs_out
from fixture import FREE_LUN, same, setting, store, until
from reserve_model import GOOD
from srpinit import scsi
from srpinit.scsi import BLOCK
from units import GONE, READ_ERROR, UNREACHABLE, WRITE_ERROR, Unit, served, served_image
from volumes import (CHUNK, MIB, THIN, block_backstore, dm_device, ext4_on, file_backstore,
                     place_of, reload_table, scratch_device, thin_device, uncache)

PAGE = 4096
PATTERN = b"pattern!" * (BLOCK // 8)
SIZE = 16 * MIB
SECTORS = SIZE // BLOCK
BAD_LBA = 4096
DEBUG_HOST = "/sys/bus/pseudo/drivers/scsi_debug/adapter0/host*"
DEBUG_PARAMETERS = "/sys/module/scsi_debug/parameters"
MODES = {"a buffered image": "fd_buffered_io=1", "a synchronous image": "",
         "an image with aio": "fd_buffered_io=1,fd_async_io=1"}


def every_change_runs_out(unit: Unit) -> None:
    """A command that fails can leave room for a smaller one, so each goes on until it fails."""
    lba = fills_up(unit)
    for attempt in (lambda lba: unit.send(scsi.write_same(lba, CHUNK), PATTERN),
                    lambda lba: unit.try_copy(unit, unit, (0, lba, CHUNK)),
                    lambda lba: unit.try_write(lba + 1, PATTERN),
                    lambda lba: unit.send(scsi.compare_and_write(lba), bytes(BLOCK) + PATTERN)):
        lba = runs_out(attempt, range(lba, unit.blocks, CHUNK)) + CHUNK
    unit.holds(0, unit.fill(0, PAGE))


@cases("a full thin pool is out of space to every change, under {}", {
    "a block backstore": block_backstore, "fileio": file_backstore})
def full_pool(bench: Bench, backstore: Callable) -> None:
    with thin_device(SIZE, MIB) as device, served(bench, backstore(device)) as (unit,):
        every_change_runs_out(unit)


@cases("a full file system is out of space to every change of {}, until it has room", MODES)
def full_file_system(bench: Bench, options: str) -> None:
    with (scratch_device(SIZE) as device, ext4_on(device) as directory,
          served_image(bench, directory, 2 * SIZE, options) as (unit, _)):
        with open(f"{directory}/filler", "wb") as filler:
            space = os.statvfs(directory)
            os.posix_fallocate(filler.fileno(), 0, space.f_bavail * space.f_bsize - MIB // 4)
        every_change_runs_out(unit)
        os.unlink(f"{directory}/filler")
        os.sync()
        unit.holds(unit.blocks - RECORD, unit.fill(unit.blocks - RECORD, RECORD * BLOCK))


def with_bad_page(device: str, sector: int) -> str:
    after = sector + PAGE // BLOCK
    return (f"0 {sector} linear {device} 0\n{sector} {PAGE // BLOCK} error\n"
            f"{after} {SECTORS - after} linear {device} {after}\n")


def all_are(expected: str, outcomes: dict[str, str]) -> None:
    same({name: outcome for name, outcome in outcomes.items() if outcome != expected}, {})


def reads_fail(unit: Unit) -> None:
    all_are(READ_ERROR, {
        "READ": unit.try_read(BAD_LBA),
        "a long READ": unit.try_read(BAD_LBA - RECORD, 2 * RECORD * BLOCK),
        "VERIFY of the medium": unit.send(scsi.verify(BAD_LBA - RECORD, 2 * RECORD, 0)),
        "VERIFY with data": unit.send(scsi.verify(BAD_LBA, 1, 1), PATTERN),
        "COMPARE AND WRITE": unit.send(scsi.compare_and_write(BAD_LBA), 2 * PATTERN),
        "a copy": unit.try_copy(unit, unit, (BAD_LBA, 1024, 8))})


def writes_fail(unit: Unit) -> None:
    same(unit.try_write(BAD_LBA, bytes(PAGE)), WRITE_ERROR)
    same(unit.send(scsi.write_same(BAD_LBA, 8), PATTERN), WRITE_ERROR)
    same(unit.try_copy(unit, unit, (0, BAD_LBA, 8)), WRITE_ERROR)


@cases("a bad sector is a medium error under {}, and other blocks can be read", {
    "a block backstore": block_backstore, "fileio": file_backstore})
def bad_sector(bench: Bench, backstore: Callable) -> None:
    with (scratch_device(SIZE) as loop, dm_device("bad", f"0 {SECTORS} linear {loop} 0") as device,
          served(bench, backstore(device)) as (unit,)):
        data = unit.fill(0, PAGE)
        reload_table("bad", with_bad_page(loop, BAD_LBA))
        reads_fail(unit)
        writes_fail(unit)
        unit.must(scsi.TEST_UNIT_READY)
        unit.holds(0, data)


@cases("a bad sector is a medium error under {}, and other blocks can be read", MODES)
def bad_sector_of_image(bench: Bench, options: str) -> None:
    with (scratch_device(SIZE) as loop, dm_device("bad", f"0 {SECTORS} linear {loop} 0") as device,
          ext4_on(device) as directory,
          served_image(bench, directory, 4 * MIB, options) as (unit, path)):
        data = unit.fill(0, PAGE)
        unit.fill(BAD_LBA, PAGE)
        uncache(path)
        reload_table("bad", with_bad_page(loop, place_of(path, BAD_LBA * BLOCK) // BLOCK))
        reads_fail(unit)
        writes_fail(unit)
        unit.must(scsi.TEST_UNIT_READY)
        unit.holds(0, data)


@case("on a device that only reads, a flush and the write of a COMPARE AND WRITE are write errors")
def failed_writes(bench: Bench) -> None:
    with (scratch_device(SIZE) as loop, dm_device("bad", f"0 {SECTORS} linear {loop} 0") as device,
          served(bench, block_backstore(device)) as (unit,)):
        reload_table("bad", f"0 {SECTORS} flakey {loop} 0 0 1 1 error_writes")
        same(unit.send(scsi.compare_and_write(0), bytes(BLOCK) + PATTERN), WRITE_ERROR)
        same(unit.send(scsi.SYNCHRONIZE_CACHE), WRITE_ERROR)
        unit.holds(0, bytes(BLOCK))


def opens(device: str) -> bool:
    with contextlib.suppress(OSError), open(device, "rb"):
        return True
    return False


def debug_disk() -> str:
    """Return scsi_debug's disk, which an earlier case may have deleted."""
    def nodes() -> list[str]:
        return ["/dev/" + os.path.basename(path)
                for path in glob.glob(f"{DEBUG_HOST}/target*/*/block/*")]

    store(glob.glob(f"{DEBUG_HOST}/scsi_host/*/scan")[0], "0 0 0")
    until(lambda: any(map(opens, nodes())), "scsi_debug has a disk")
    return nodes()[0]


@case("a disk's own MEDIUM ERROR reaches the host as one")
def medium_error(bench: Bench) -> None:
    with (served(bench, block_backstore(debug_disk())) as (unit,),
          setting(f"{DEBUG_PARAMETERS}/medium_error_start", BAD_LBA),
          setting("/sys/bus/pseudo/drivers/scsi_debug/opts", 2)):
        reads_fail(unit)
        same(unit.try_read(0), GOOD)


@contextlib.contextmanager
def image_on(device: str, **attributes: int) -> Iterator[str]:
    """The image is not deleted, since its file system will have lost its device."""
    with ext4_on(device) as directory:
        with open(f"{directory}/image", "wb") as file:
            file.truncate(4 * MIB)
        with file_backstore(file.name, **attributes) as backstore:
            yield backstore


@cases("a device that was deleted under {} is not ready, whatever the command", {
    "a block backstore": block_backstore, "fileio": file_backstore,
    "an image's file system": image_on})
def deleted(bench: Bench, backstore: Callable) -> None:
    device = debug_disk()
    with served(bench, backstore(device, **THIN)) as (unit,):
        other = Unit(unit.channel, FREE_LUN)
        data = unit.fill(0, BLOCK)
        store(f"/sys/block/{os.path.basename(device)}/device/delete", 1)
        all_are(GONE, {
            "TEST UNIT READY": unit.send(scsi.TEST_UNIT_READY),
            "READ CAPACITY(10)": unit.send(scsi.READ_CAPACITY_10, length=8),
            "READ CAPACITY(16)": unit.send(scsi.read_capacity(32), length=32),
            "READ of what may be cached": unit.try_read(0),
            "READ of the last block": unit.try_read(unit.blocks - 1),
            "WRITE": unit.try_write(8, bytes(PAGE)),
            "SYNCHRONIZE CACHE": unit.send(scsi.SYNCHRONIZE_CACHE),
            "WRITE SAME": unit.send(scsi.write_same(8, 8), bytes(BLOCK)),
            "UNMAP": unit.send(*scsi.unmap(8, 8)),
            "COMPARE AND WRITE": unit.send(scsi.compare_and_write(0), data + PATTERN)})
        same(other.try_copy(unit, other, (0, 0, 8)), UNREACHABLE)
        same(other.try_copy(other, unit, (0, 0, 8)), UNREACHABLE)
        same(unit.send(scsi.inquiry(36), length=36), GOOD)
