# SPDX-License-Identifier: GPL-2.0
"""Copies, zeroing, comparisons, and the two ways in which an image is read and written."""

import contextlib
import os
from typing import Callable, Iterator

from bench import Bench, case, cases
from disk_checks import survives_mix
from fixture import FREE_LUN, answered, backend_held, same
from reserve_model import CONFLICT, GOOD
from srpinit import scsi
from srpinit.path import read_line
from srpinit.scsi import BLOCK, UNMAP_BIT
from units import (BAD_FIELD, BAD_LIST, HOLE, MISCOMPARE, OUT_OF_RANGE, UNREACHABLE, Unit,
                   new_host, outcome_of, served, served_image)
from volumes import (MIB, THIN, backstore, block_backstore, device_under, dm_device,
                     file_backstore, file_systems, loop_over, place_of, reload_table,
                     sparse_file, uncache)

EXT4 = file_systems()["ext4"]
MOST_SEGMENTS = 32
PATTERN = b"pattern!" * (BLOCK // 8)
KEY = 0x23
PAGE = 4096


@contextlib.contextmanager
def image(directory: str = EXT4, size: int = MIB, **attributes: int) -> Iterator[str]:
    with sparse_file(directory, size) as path, file_backstore(path, **THIN | attributes) as made:
        yield made


@contextlib.contextmanager
def device(directory: str = EXT4, size: int = MIB, **attributes: int) -> Iterator[str]:
    with (sparse_file(directory, size) as path, loop_over(path) as loop,
          block_backstore(loop, **THIN | attributes) as made):
        yield made


TWO_KINDS = {"a block backstore": device, "an image": image}
KINDS = dict(TWO_KINDS)
if "XFS" in file_systems():
    KINDS["an image on XFS"] = lambda **options: image(file_systems()["XFS"], **options)


def copied(source: bytearray, destination: bytearray, *ranges: tuple[int, int, int]) -> bytes:
    for source_lba, lba, blocks in ranges:
        destination[lba * BLOCK:(lba + blocks) * BLOCK] = \
            source[source_lba * BLOCK:(source_lba + blocks) * BLOCK]
    return bytes(destination)


def clone(bench: Bench) -> None:
    directory = file_systems()["XFS"]
    with (sparse_file(directory, MIB) as first, sparse_file(directory, MIB) as second,
          served(bench, file_backstore(first), file_backstore(second)) as (source, destination)):
        data = source.fill(0, MIB // 2)
        same(destination.try_copy(source, destination, (0, 512, 1024)), GOOD)
        for at in 0, len(data) - 1:
            same(place_of(second, 512 * BLOCK + at), place_of(first, at))
        destination.holds(0, bytes(MIB // 4) + data + bytes(MIB // 4))
        # A write to either image must not show in the other.
        in_source, in_clone = source.fill(0, BLOCK), destination.fill(512 + 1023, BLOCK)
        source.holds(0, in_source + data[BLOCK:])
        destination.holds(512, data[:-BLOCK] + in_clone)


if "XFS" in file_systems():
    case("a copy between images on XFS shares its source's blocks")(clone)


@cases("a copy within {} takes 32 segments, each of which sees those before it", KINDS)
def segments(bench: Bench, kind: Callable) -> None:
    # Each segment reads what the last one wrote, and some are not aligned.
    starts = [32 * number + 3 * (number % 4 == 3) for number in range(MOST_SEGMENTS + 2)]
    chain = [(start, after, 16) for start, after in zip(starts, starts[1:])]
    with served(bench, kind()) as (unit,):
        same(int.from_bytes(unit.fetch(scsi.copy_limits(64), 64)[10:12], "big"), MOST_SEGMENTS)
        model = bytearray(unit.fill(0, MIB))
        same(unit.try_copy(unit, unit, *chain)[:5], BAD_LIST[:5])
        unit.holds(0, bytes(model))
        same(unit.try_copy(unit, unit, *chain[:-1]), GOOD)
        unit.holds(0, copied(model, model, *chain[:-1]))


@cases("a copy within {} may overlap its source, in either direction", KINDS)
def overlap(bench: Bench, kind: Callable) -> None:
    with served(bench, kind(size=3 * MIB)) as (unit,):
        model = bytearray(unit.fill(0, 3 * MIB))
        # The long ones are more than a driver is likely to move in one piece.
        # A file system would clone the first page of the last, since that alone doesn't overlap.
        for each in (0, 8, 5000), (13, 2, 5000), (64, 65, 100), (7, 7, 9), (5600, 5608, 9):
            same(unit.try_copy(unit, unit, each), GOOD)
            copied(model, model, each)
        unit.holds(0, bytes(model))


@case("a copy runs between a block backstore and an image, whichever it is sent to")
def between_kinds(bench: Bench) -> None:
    ranges = (0, 64, 64), (129, 3, 7)
    with served(bench, device(), image()) as units:
        for source, destination in units, units[::-1]:
            for via in units:
                models = [bytearray(unit.fill(0, MIB // 8)) for unit in (source, destination)]
                same(via.try_copy(source, destination, *ranges), GOOD)
                destination.holds(0, copied(*models, *ranges))


@case("a copy with mixed ends, mixed block sizes or a range beyond a disk changes nothing")
def refused_copies(bench: Bench) -> None:
    with served(bench, image(), device(), image(block_size=4096)) as (one, other, large):
        data = [unit.fill(0, 16 * BLOCK) for unit in (one, other)]
        for ends in (1, 0), (0, 0), (1, 1):
            same(one.send(*scsi.copy_segments([one.name, other.name], [
                scsi.segment(0, 0, 8), scsi.segment(8, 8, 8, *ends)])), BAD_LIST)
        same(one.try_copy(large, one, (0, 0, 8)), BAD_LIST)
        for beyond in (one.blocks - 7, 0, 8), (0, other.blocks - 7, 8), (0, 2**64 - 1, 8):
            same(one.try_copy(one, other, beyond), UNREACHABLE)
        one.holds(0, data[0])
        other.holds(0, data[1])


@case("a copy with a ramdisk at either end still works, with one segment")
def ramdisk(bench: Bench) -> None:
    with served(bench, backstore("rd_mcp_0/ram", "rd_pages=256")) as (ram,):
        units = ram, Unit(ram.channel, FREE_LUN)
        for source, destination in units, units[::-1]:
            for via in units:
                data = source.fill(0, 8 * BLOCK)
                same(via.try_copy(source, destination, (0, 8, 8)), GOOD)
                destination.holds(8, data)
                same(via.try_copy(source, destination, (0, 8, 4), (4, 12, 4))[:5], BAD_LIST[:5])


@contextlib.contextmanager
def reserved(unit: Unit, kind: int) -> Iterator[None]:
    """The type 0 stands for RESERVE(6)."""
    if kind:
        unit.must(*scsi.reserve_out(scsi.REGISTER, 0, KEY))
        unit.must(*scsi.reserve_out(scsi.RESERVE, KEY, 0, kind))
        yield
        unit.must(*scsi.reserve_out(scsi.REGISTER, KEY, 0))
    else:
        unit.must(scsi.RESERVE_6)
        yield
        unit.must(scsi.RELEASE_6)


@cases("{} on either disk lets its holder copy, and refuses what it excludes", {
    "RESERVE(6)": 0, "Write Exclusive": scsi.WRITE_EXCLUSIVE,
    "Exclusive Access": scsi.EXCLUSIVE_ACCESS})
def reservations(bench: Bench, kind: int) -> None:
    with served(bench, image(), device()) as holder, new_host(bench, 2) as other:
        for end in 0, 1:
            data = holder[0].fill(0, BLOCK)
            holder[1].must(scsi.write_same(0, 8), bytes(BLOCK))
            with reserved(holder[end], kind):
                for via in 0, 1:
                    same(holder[via].try_copy(*holder, (0, via, 1)), GOOD)
                # This one is sent to the disk that is not reserved, so LIO's check passes it.
                may_read = (end, kind) == (0, scsi.WRITE_EXCLUSIVE)
                same(other[1 - end].try_copy(*other, (0, 2, 1)), GOOD if may_read else CONFLICT)
                if not may_read:
                    same(other[end].try_copy(*other, (0, 2, 1)), CONFLICT)
            holder[1].holds(0, 2 * data + (data if may_read else bytes(BLOCK)))


def bytes_written(directory: str) -> int:
    os.sync()
    return BLOCK * int(read_line(f"{device_under(directory)}/stat").split()[6])


@cases("WRITE SAME of zeros writes no data to {}", {
    **{f"an image on {name}": (image, path) for name, path in file_systems().items()},
    "a device that can zero": (device, EXT4)})
def zeroing(bench: Bench, row: tuple[Callable, str]) -> None:
    kind, directory = row
    with served(bench, kind(directory, 2 * MIB)) as (unit,):
        for flags in 0, UNMAP_BIT:
            data = unit.fill(0, 2 * MIB)
            before = bytes_written(directory)
            unit.must(scsi.write_same(3, unit.blocks - 8, flags), bytes(BLOCK))
            written = bytes_written(directory) - before
            assert written < MIB // 2, f"{written} bytes were written, with flags {flags}"
            unit.holds(0, data[:3 * BLOCK] + bytes(2 * MIB - 8 * BLOCK) + data[-5 * BLOCK:])


@cases("zeroing an image on {} keeps its space, unless the UNMAP bit is set", file_systems())
def zeroed_space(bench: Bench, directory: str) -> None:
    with served_image(bench, directory, MIB) as (unit, path):
        unit.must(scsi.write_same(0, unit.blocks), bytes(BLOCK))
        assert os.stat(path).st_blocks >= unit.blocks, "the zeros have no space"
        unit.must(scsi.write_same(0, unit.blocks, UNMAP_BIT), bytes(BLOCK))
        same((os.stat(path).st_blocks, unit.extents(0)), (0, [(0, unit.blocks, HOLE)]))


@cases("an UNMAP whose last range is beyond {} unmaps nothing", TWO_KINDS)
def unmap_checks_first(bench: Bench, kind: Callable) -> None:
    with served(bench, kind(max_unmap_block_desc_count=2)) as (unit,):
        data = unit.fill(0, 64 * BLOCK)
        same(unit.send(*scsi.unmap_ranges([(0, 64), (unit.blocks - 1, 2)])), OUT_OF_RANGE)
        unit.holds(0, data)


@cases("VERIFY compares with {}, and says where the first difference is", TWO_KINDS)
def verify(bench: Bench, kind: Callable) -> None:
    with served(bench, kind()) as (unit,):
        data = unit.fill(5, 600 * BLOCK)
        unit.must(scsi.verify(5, 600, 1), data)
        for offset in 0, 4097, len(data) - 1:
            wrong = bytearray(data)
            for at in {offset, len(data) - 1}:
                wrong[at] ^= 1
            same(unit.send(scsi.verify(5, 600, 1), bytes(wrong)), MISCOMPARE)
            sense = unit.response.sense
            same((sense[0] >> 7, int.from_bytes(sense[3:7], "big")), (1, offset))
        same(unit.send(scsi.verify(5, 600, 2), data), BAD_FIELD)
        unit.holds(5, data)


@cases("under {}, a COMPARE AND WRITE passes one that is held, unless they share a block", {
    "a block backstore": block_backstore, "fileio": file_backstore})
def side_by_side(bench: Bench, kind: Callable) -> None:
    """Only the first half of the disk is held. A RAM disk needs no flush, which would be too."""
    half = 8192
    with (dm_device("half", f"0 {half} linear /dev/ram0 0") as held,
          dm_device("halves", f"0 {half} linear {held} 0") as halves):
        reload_table("halves", f"0 {half} linear {held} 0\n{half} {half} linear /dev/ram0 {half}")
        with served(bench, kind(halves)) as (unit,), new_host(bench, 1) as (rival,):
            near, far = unit.fill(0, BLOCK), unit.fill(half, BLOCK)
            uncache(halves)
            with backend_held("half"):
                tags = []
                for host in unit, rival:
                    tags.append(host.channel.submit(host.command(
                        scsi.compare_and_write(0), near + os.urandom(BLOCK), offset=MIB)))
                    assert not answered(host.channel, tags[-1])
                unit.must(scsi.compare_and_write(half), far + PATTERN)
            same(sorted(outcome_of(host.channel.wait(tag))
                        for host, tag in zip((unit, rival), tags)), [MISCOMPARE, GOOD])
            unit.holds(half, PATTERN)


@cases("aligned and unaligned I/O side by side keeps its data in {}", {
    f"{mode} on {name}": (directory, options) for name, directory in file_systems().items()
    for mode, options in (("a buffered image", "fd_buffered_io=1"),
                          ("an image with aio", "fd_async_io=1"))})
def mix(bench: Bench, row: tuple[str, str]) -> None:
    directory, options = row
    with served_image(bench, directory, 2 * MIB, options) as (unit, path):
        survives_mix(unit, path)


@case("an image with T10 protection can be read after each kind of change")
def protected(bench: Bench) -> None:
    old, zeros = os.urandom(3 * PAGE), bytes(PAGE)
    before, middle, after = old[:PAGE], old[PAGE:-PAGE], old[-PAGE:]
    with served(bench, image(pi_prot_type=1, pi_prot_format=1), image()) as (unit, plain):
        foreign = plain.fill(0, PAGE)
        for command, result in (
                ((scsi.write_same(8, 8), PATTERN), 8 * PATTERN),
                ((scsi.write_same(8, 8), bytes(BLOCK)), zeros),
                ((scsi.write_same(8, 8, UNMAP_BIT), bytes(BLOCK)), zeros),
                (scsi.unmap(8, 8), zeros),
                ((scsi.compare_and_write(8), middle[:BLOCK] + PATTERN), PATTERN + middle[BLOCK:]),
                (scsi.copy(unit.name, 0, unit.name, 8, 8), before),
                (scsi.copy(plain.name, 0, unit.name, 8, 8), foreign)):
            same(unit.try_write(0, old), GOOD)
            unit.must(*command)
            unit.holds(0, before + result + after)
