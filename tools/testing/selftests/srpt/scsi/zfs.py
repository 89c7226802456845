# SPDX-License-Identifier: GPL-2.0
"""The zvols and datasets of the pool that scsi/zfs.sh makes."""

import contextlib
import os
from typing import Iterator

from bench import Bench, case, cases
from disk_checks import RECORD, all_mapped, fills_up, reports_thin, shows_holes, survives_mix
from fixture import good, same
from reserve_model import GOOD
from srpinit import scsi
from srpinit.scsi import BLOCK
from units import served, served_image
from volumes import MIB, THIN, block_backstore, file_backstore, run, sparse_file

ONE, OTHER = (f"{os.environ['SRPT_TANK']}/{name}" for name in ("one", "other"))
PAGE = 4096


def zvol(name: str) -> contextlib.AbstractContextManager:
    return block_backstore(f"/dev/zvol/tank/{name}", **THIN)


def synced(tool: str, name: str) -> int:
    """A property of the pool, once all that is pending has been counted."""
    run("zpool", "sync", "tank")
    return int(run(tool, "get", "-Hpo", "value", name, "tank"))


@cases("a zvol with blocks of {} is thin and all mapped, and reports 4 KiB",
       {"16 KiB": "16K", "64 KiB": "64K"})
def zvol_reports(bench: Bench, name: str) -> None:
    with served(bench, zvol(name)) as (unit,):
        reports_thin(unit, zeros=False, physical_block=PAGE)
        all_mapped(unit)


@case("an image on ZFS is thin, does not rotate, and says where its holes are")
def image_reports(bench: Bench) -> None:
    with served_image(bench, ONE, 4 * MIB) as (unit, _):
        reports_thin(unit, zeros=True, physical_block=PAGE)
        same(unit.vpd(0xB1)[4:6], b"\0\1")
        shows_holes(unit)


@cases("a copy to an image in {} shares its source's blocks",
       {"the same dataset": ONE, "another dataset": OTHER})
def clone(bench: Bench, directory: str) -> None:
    with (sparse_file(ONE, 2 * MIB) as first, sparse_file(directory, 2 * MIB) as second,
          served(bench, file_backstore(first), file_backstore(second)) as (source, destination)):
        data = source.fill(0, MIB)
        # ZFS clones only the blocks that it has synced.
        before = synced("zpool", "bclonesaved")
        same(destination.try_copy(source, destination, (0, RECORD, MIB // BLOCK)), GOOD)
        same(synced("zpool", "bclonesaved") - before, MIB)
        destination.holds(0, bytes(RECORD * BLOCK) + data + bytes(BLOCK))
        changed = source.fill(0, BLOCK)
        source.holds(0, changed + data[BLOCK:])
        destination.holds(RECORD, data)
        # ZFS frees a deleted file in the background, which would upset the next case's count.
        for path in first, second:
            os.truncate(path, 0)


@case("a copy on ZFS is right where it can't be a clone: unsynced, unaligned or overlapping")
def no_clone(bench: Bench) -> None:
    with served_image(bench, ONE, MIB) as (unit, _):
        model = bytearray(unit.fill(0, MIB))
        for source, lba, blocks in (0, 4 * RECORD, 2 * RECORD), (3, 700, 300), (0, RECORD, 1024):
            same(unit.try_copy(unit, unit, (source, lba, blocks)), GOOD)
            model[lba * BLOCK:(lba + blocks) * BLOCK] = \
                model[source * BLOCK:(source + blocks) * BLOCK]
        unit.holds(0, bytes(model))


@case("a copy on ZFS from blocks that were just unmapped brings none of their old data")
def after_punch(bench: Bench) -> None:
    with served_image(bench, ONE, MIB) as (unit, _):
        unit.fill(0, MIB)
        run("zpool", "sync", "tank")
        # The first clone syncs the pool, which would hide the fault.
        same(unit.try_copy(unit, unit, (2 * RECORD, 3 * RECORD, RECORD)), GOOD)
        run("zpool", "sync", "tank")
        unit.must(*scsi.unmap(0, RECORD))
        same(unit.try_copy(unit, unit, (0, 4 * RECORD, RECORD)), GOOD)
        unit.holds(4 * RECORD, bytes(RECORD * BLOCK))


@case("opposite copies between two images on ZFS all end")
def opposite(bench: Bench) -> None:
    with (sparse_file(ONE, 16 * MIB) as first, sparse_file(ONE, 16 * MIB) as second,
          served(bench, file_backstore(first), file_backstore(second)) as units):
        data = [unit.fill(0, RECORD * BLOCK) for unit in units]
        run("zpool", "sync", "tank")
        channel = units[0].channel
        good(channel, [
            channel.submit(to.command(*scsi.copy_segments(
                [source.name, to.name], [scsi.segment(0, (place + 1) * RECORD, RECORD)] * 32),
                offset=(2 * place + way) * PAGE))
            for place in range(16) for way, (source, to) in enumerate((units, units[::-1]))])
        for unit, expected in zip(units, data[::-1]):
            unit.holds(16 * RECORD, expected)


@cases("WRITE SAME leaves exactly its zeros on {}", {"a zvol": False, "an image on ZFS": True})
def zeroing(bench: Bench, in_image: bool) -> None:
    with (sparse_file(ONE, MIB) as path,
          served(bench, file_backstore(path, **THIN) if in_image else zvol("16K")) as (unit,)):
        for flags in 0, scsi.UNMAP_BIT:
            data = unit.fill(0, 3 * RECORD * BLOCK)
            unit.must(scsi.write_same(3, 3 * RECORD - 8, flags), bytes(BLOCK))
            unit.holds(0, data[:3 * BLOCK] + bytes(len(data) - 8 * BLOCK) + data[-5 * BLOCK:])


@case("an image on ZFS with fd_async_io takes aligned and unaligned I/O side by side")
def aio(bench: Bench) -> None:
    with served_image(bench, ONE, 2 * MIB, "fd_async_io=1") as (unit, path):
        survives_mix(unit, path, rounds=6)


@contextlib.contextmanager
def zfs_setting(dataset: str, name: str, value: int) -> Iterator[None]:
    run("zfs", "set", f"{name}={value}", dataset)
    try:
        yield
    finally:
        run("zfs", "set", f"{name}=none", dataset)


def nearly_full() -> contextlib.AbstractContextManager:
    """A reservation takes the pool's space much faster than data would."""
    run("zpool", "wait", "-t", "free", "tank")
    return zfs_setting("tank/other", "reservation", synced("zfs", "available") - MIB)


@case("a zvol in a full pool is out of space, and can be read")
def full_zvol(bench: Bench) -> None:
    with served(bench, zvol("64K")) as (unit,), nearly_full():
        fills_up(unit)


@case("an image in a full pool is out of space, and can be read")
def full_image(bench: Bench) -> None:
    with served_image(bench, ONE, 16 * MIB) as (unit, _), nearly_full():
        fills_up(unit)


@case("an image in a dataset that has reached its quota is out of space, and can be read")
def quota(bench: Bench) -> None:
    with (served_image(bench, OTHER, 16 * MIB) as (unit, _),
          zfs_setting("tank/other", "quota", 2 * MIB)):
        fills_up(unit)
