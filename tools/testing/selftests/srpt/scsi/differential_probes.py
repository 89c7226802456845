# SPDX-License-Identifier: GPL-2.0
"""The seeded commands of scsi/differential.sh, and what is observed of each.

Every command finds both disks as they were at the start, so one difference can't cause
another. A malformed command has one flaw, which its name gives. SRPT_SEED picks other
commands. None has a flush's IMMED bit, which can crash stock; see flush-immed in
patches/defects.ini.
"""

import contextlib
import os
import random
import struct
import zlib
from typing import Iterator, NamedTuple

from bench import Bench
from srpinit import iu, scsi
from srpinit.scsi import BLOCK, UNMAP_BIT
from units import Unit, outcome_of, served
from volumes import (THIN, block_backstore, file_backstore, file_systems, loop_over, sparse_file,
                     uncache)

SEED = int(os.environ.get("SRPT_SEED", 23))
BLOCKS = 512
DEVICE, IMAGE = DISKS = range(2)
# A third disk is only asked about itself. Its physical block and optimal transfer are large.
WIDE = 2
DISK_NAMES = "the block backstore", "the image", "scsi_debug's disk"
# A disk's NAA name ends with 25 hex digits of its serial number.
SERIALS = [digit * 25 for digit in "12"]
NAMES = [bytes.fromhex("010300106001405" + serial) for serial in SERIALS]
CONTENTS = [random.Random(disk).randbytes(BLOCKS * BLOCK) for disk in DISKS]
MOST_RANGES, MOST_UNMAPPED = 4, 300
ATTRIBUTES = THIN | {"max_unmap_block_desc_count": MOST_RANGES,
                     "max_unmap_lba_count": MOST_UNMAPPED, "max_write_same_len": 400}
FUA, DPO, PROTECT = 0x08, 0x10, 0x20
PAGES = 0xB0, 0xB1, 0xB2

READS = {"READ(6)": 0x08, "READ(10)": 0x28, "READ(12)": 0xA8, "READ(16)": 0x88}
WRITES = {"WRITE(6)": 0x0A, "WRITE(10)": 0x2A, "WRITE(12)": 0xAA, "WRITE(16)": 0x8A,
          "WRITE AND VERIFY(10)": 0x2E, "WRITE AND VERIFY(16)": 0x8E}
FLUSHES = {"SYNCHRONIZE CACHE(10)": 0x35, "SYNCHRONIZE CACHE(16)": 0x91}
WRITE_SAMES = {"WRITE SAME(10)": 0x41, "WRITE SAME(16)": 0x93, "WRITE SAME(32)": 0x7F}
VERIFIES = {"VERIFY(10)": 0x2F, "VERIFY(16)": 0x8F}

# This is a disk, an LBA, and what is written there.
Change = tuple[int, int, bytes]


class Probe(NamedTuple):
    """@room is for Data-In.

    Where the drivers differ, @changes are what the command should do if it succeeds, and
    @asked is the data that its CDB describes.
    """

    name: str
    cdb: bytes
    data: bytes = b""
    room: int = 0
    changes: tuple[Change, ...] = ()
    asked: bytes = b""
    disk: int = DEVICE


class Result(NamedTuple):
    """An overflow is a negative residual. @media has a checksum of each disk."""

    outcome: str
    sense: bytes
    residual_in: int
    residual_out: int
    data: bytes
    media: tuple[int, ...]


def media_after(changes: tuple[Change, ...]) -> tuple[int, ...]:
    media = [bytearray(each) for each in CONTENTS]
    for disk, lba, data in changes:
        media[disk][lba * BLOCK:lba * BLOCK + len(data)] = data
    return tuple(map(zlib.crc32, media))


UNCHANGED = media_after(())


def contents(disk: int, lba: int, blocks: int) -> bytes:
    return CONTENTS[disk][lba * BLOCK:(lba + blocks) * BLOCK]


def make_cdb(opcode: int, lba: int, blocks: int, flags: int = 0) -> bytes:
    """An LBA that is too wide for its field becomes the largest that fits."""
    if opcode == 0x7F:
        return struct.pack(">B6xBHBxQ8xI", opcode, 24, 0x0D, flags, lba, blocks)
    if opcode < 0x20:
        return struct.pack(">IBx", opcode << 24 | min(lba, 0x1FFFFF), blocks % 256)
    layout = {4: ">BBQI2x", 5: ">BBII2x"}.get(opcode >> 5, ">BBIxHx")
    return struct.pack(layout, opcode, flags, lba if "Q" in layout else min(lba, 2**32 - 1), blocks)


def patched(data: bytes, offset: int, patch: bytes) -> bytes:
    return data[:offset] + patch + data[offset + len(patch):]


class Generator:
    """Makes the commands for one disk."""

    def __init__(self, disk: int) -> None:
        self.disk, self.rng = disk, random.Random(2 * SEED + disk)

    def extent(self, least: int = 1) -> tuple[int, int]:
        blocks = max(least, self.rng.choice((1, 2, 7, 8, 16, 33, 64, 256)))
        lba = self.rng.randrange(BLOCKS - blocks + 1)
        return self.rng.choice((lba, lba - lba % 8, BLOCKS - blocks)), blocks

    def beyond(self) -> Iterator[tuple[int, int]]:
        blocks = self.rng.randrange(2, 9)
        yield BLOCKS - blocks + 1, blocks
        yield self.rng.choice((BLOCKS, 2**31, 2**55, 2**63, 2**64 - 1)), blocks

    def reads(self) -> Iterator[Probe]:
        for name, opcode in READS.items():
            for flags in 0, 0, self.rng.choice((FUA, DPO)):
                lba, blocks = self.extent()
                yield Probe(name, make_cdb(opcode, lba, blocks, flags), room=blocks * BLOCK)
            for lba, blocks in self.beyond():
                yield Probe(f"{name} beyond the disk", make_cdb(opcode, lba, blocks),
                            room=blocks * BLOCK)
            lba, blocks = self.extent(2)
            cdb, size = make_cdb(opcode, lba, blocks), blocks * BLOCK
            for what, more in {"long": 4096, "slightly long": 1, "short": -BLOCK,
                               "slightly short": -1}.items():
                yield Probe(f"{name} with a {what} buffer", cdb, room=size + more,
                            asked=contents(self.disk, lba, blocks))
            yield Probe(f"{name} with a buffer of the wrong direction", cdb, bytes(size))
            if opcode >= 0x20:
                yield Probe(f"{name} of no blocks", make_cdb(opcode, lba, 0))
                yield Probe(f"{name} with PROTECT", make_cdb(opcode, lba, blocks, PROTECT),
                            room=size)

    def writes(self) -> Iterator[Probe]:
        for name, opcode in WRITES.items():
            for flags in 0, 0, self.rng.choice((FUA, DPO)):
                lba, blocks = self.extent()
                yield Probe(name, make_cdb(opcode, lba, blocks, flags),
                            self.rng.randbytes(blocks * BLOCK))
            for lba, blocks in self.beyond():
                yield Probe(f"{name} beyond the disk", make_cdb(opcode, lba, blocks),
                            bytes(blocks * BLOCK))
            lba, blocks = self.extent(2)
            cdb, size = make_cdb(opcode, lba, blocks), blocks * BLOCK
            yield Probe(f"{name} with a long buffer", cdb, bytes(size + BLOCK))
            yield Probe(f"{name} with a short buffer", cdb, bytes(size - BLOCK))
            yield Probe(f"{name} with no buffer", cdb, asked=bytes(size))
            yield Probe(f"{name} with a buffer of the wrong direction", cdb, room=size)
            if opcode >= 0x20:
                yield Probe(f"{name} of no blocks", make_cdb(opcode, lba, 0))
                yield Probe(f"{name} with PROTECT", make_cdb(opcode, lba, blocks, PROTECT),
                            bytes(size))

    def flushes(self) -> Iterator[Probe]:
        for name, opcode in FLUSHES.items():
            yield Probe(f"{name} of the whole disk", make_cdb(opcode, 0, 0))
            yield Probe(f"{name} of a range", make_cdb(opcode, *self.extent()))
            for extent in self.beyond():
                yield Probe(f"{name} beyond the disk", make_cdb(opcode, *extent))

    def write_sames(self) -> Iterator[Probe]:
        for name, opcode in WRITE_SAMES.items():
            for what, block in ("zeros", bytes(BLOCK)), ("a pattern", self.rng.randbytes(BLOCK)):
                for bit, flags in 2 * (("", 0), (" with the UNMAP bit", UNMAP_BIT)):
                    lba, blocks = self.extent()
                    yield Probe(f"{name} of {what}{bit}", make_cdb(opcode, lba, blocks, flags),
                                block, changes=((self.disk, lba, block * blocks),))
            for extent in self.beyond():
                yield Probe(f"{name} beyond the disk", make_cdb(opcode, *extent), block)
            yield Probe(f"{name} of no blocks", make_cdb(opcode, 0, 0), block)
            yield Probe(f"{name} of too many blocks", make_cdb(opcode, 0, 401), block)
            for bit, flags in {"NDOB": 1, "LBDATA": 2, "PBDATA": 4, "ANCHOR": 0x10,
                               "PROTECT": PROTECT}.items():
                yield Probe(f"{name} with {bit}", make_cdb(opcode, *self.extent(), flags), block)
            cdb = make_cdb(opcode, *self.extent())
            yield Probe(f"{name} with a long buffer", cdb, 2 * block)
            yield Probe(f"{name} with a short buffer", cdb, block[:-1])
            yield Probe(f"{name} with no buffer", cdb, asked=block)
            name, extent = f"{name} with the UNMAP bit and", self.extent()
            cdb = make_cdb(opcode, *extent, UNMAP_BIT)
            yield Probe(f"{name} with a long buffer", cdb, bytes(2 * BLOCK))
            yield Probe(f"{name} with no buffer", cdb, asked=block)
            yield Probe(f"{name} with PROTECT", make_cdb(opcode, *extent, UNMAP_BIT | PROTECT),
                        bytes(BLOCK))

    def unmaps(self) -> Iterator[Probe]:
        for count in range(MOST_RANGES + 1):
            yield Probe("UNMAP", *scsi.unmap_ranges([self.extent() for _ in range(count)]))
        yield Probe("UNMAP of no blocks", *scsi.unmap(self.rng.randrange(BLOCKS), 0))
        yield Probe("UNMAP of no blocks at the end", *scsi.unmap(BLOCKS, 0))
        yield Probe("UNMAP of too many blocks", *scsi.unmap(0, MOST_UNMAPPED + 1))
        yield Probe("UNMAP of too many ranges",
                    *scsi.unmap_ranges([self.extent() for _ in range(MOST_RANGES + 1)]))
        yield Probe("UNMAP beyond the disk", *scsi.unmap(BLOCKS - 1, 2))
        yield Probe("UNMAP beyond the disk", *scsi.unmap(2**63, 2))
        for bad in (BLOCKS - 1, 2), (0, MOST_UNMAPPED + 1):
            yield Probe("UNMAP with a bad second range", *scsi.unmap_ranges([self.extent(), bad]))
        cdb, data = scsi.unmap_ranges([self.extent(), self.extent()])
        yield Probe("UNMAP with ANCHOR", patched(cdb, 1, b"\1"), data)
        yield Probe("UNMAP with a short buffer", cdb, data[:-1])
        for length in 0, 7, 8, 23, 24, 39:
            yield Probe("UNMAP with a list that is cut short", patched(cdb, 8, bytes([length])),
                        data[:length])
        for length in 0, 17, 0xFFFF:
            yield Probe("UNMAP with a wrong length in its list", cdb,
                        patched(data, 2, length.to_bytes(2, "big")))

    def swaps(self) -> Iterator[Probe]:
        name = "COMPARE AND WRITE"
        for flags in 0, 0, FUA, DPO:
            lba = self.rng.randrange(BLOCKS)
            cdb = make_cdb(0x89, lba, 1, flags)
            data = contents(self.disk, lba, 1) + self.rng.randbytes(BLOCK)
            yield Probe(name, cdb, data)
            at = self.rng.randrange(BLOCK)
            yield Probe(f"{name} that differs", cdb, patched(data, at, bytes([data[at] ^ 1])))
        yield Probe(f"{name} of no blocks", make_cdb(0x89, lba, 0))
        yield Probe(f"{name} of two blocks", make_cdb(0x89, 0, 2), 2 * contents(self.disk, 0, 2))
        for far in BLOCKS, 2**64 - 1:
            yield Probe(f"{name} beyond the disk", make_cdb(0x89, far, 1), data)
        yield Probe(f"{name} with a short buffer", make_cdb(0x89, lba, 1), data[:BLOCK])
        yield Probe(f"{name} with a long buffer", make_cdb(0x89, lba, 1), 2 * data)

    def verifies(self) -> Iterator[Probe]:
        for name, opcode in VERIFIES.items():
            lba, blocks = self.extent(2)
            cdb, data = make_cdb(opcode, lba, blocks, 2), contents(self.disk, lba, blocks)
            yield Probe(f"{name} without data", make_cdb(opcode, lba, blocks))
            yield Probe(f"{name} of equal data", cdb, data)
            yield Probe(f"{name} of data that differs", cdb, data[:-1] + bytes([data[-1] ^ 1]))
            yield Probe(f"{name} of no blocks", make_cdb(opcode, lba, 0, 2))
            yield Probe(f"{name} with a short buffer", cdb, data[:-BLOCK])
            yield Probe(f"{name} with no buffer", cdb, asked=data)
            yield Probe(f"{name} with BYTCHK=2", make_cdb(opcode, lba, blocks, 4), data)
            yield Probe(f"{name} with PROTECT", make_cdb(opcode, lba, blocks, 2 | PROTECT), data)
            yield Probe(f"{name} with PROTECT", make_cdb(opcode, lba, blocks, PROTECT))
            yield Probe(f"{name} with DPO", make_cdb(opcode, lba, blocks, 2 | DPO), data)
            for lba, blocks in self.beyond():
                yield Probe(f"{name} beyond the disk", make_cdb(opcode, lba, blocks, 2),
                            bytes(blocks * BLOCK))

    def copy(self, what: str, source: int, destination: int,
             *ranges: tuple[int, int, int]) -> Probe:
        return Probe(f"EXTENDED COPY{what}",
                     *scsi.copy_segments([NAMES[source], NAMES[destination]],
                                         [scsi.segment(*each) for each in ranges]),
                     changes=tuple((destination, lba, contents(source, source_lba, blocks))
                                   for source_lba, lba, blocks in ranges))

    def copies(self) -> Iterator[Probe]:
        here, there = self.disk, 1 - self.disk
        for ends in (here, here), (here, there), (there, here):
            for _ in range(3):
                lba, blocks = self.extent()
                yield self.copy("", *ends, (lba, self.rng.randrange(BLOCKS - blocks + 1), blocks))
            yield self.copy(" of no blocks", *ends, (1, 2, 0))
            for lba, blocks in self.beyond():
                yield self.copy(" from beyond a disk", *ends, (lba, 0, blocks))
                yield self.copy(" to beyond a disk", *ends, (0, lba, blocks))
            for count in self.rng.randrange(2, 32), 32, 33:
                yield self.copy(" of 33 segments" if count > 32 else " of several segments", *ends,
                                *((self.rng.randrange(248), 256 + self.rng.randrange(248), 8)
                                  for _ in range(count)))
        yield self.copy(" onto its own source", here, here, (8, 11, 64))
        yield self.copy(" within another disk", there, there, (0, 64, 8))
        yield self.copy(" of no segments", here, there)
        yield from self.bad_lists(self.copy("", here, there, (0, 8, 8)))

    def bad_lists(self, good: Probe) -> Iterator[Probe]:
        first, second, segment = 16, 48, 80
        for what, (offset, patch) in {
                "a list identifier": (0, b"\7\0"),
                "a ragged list of disks": (2, b"\0\x3F"),
                "a ragged list of segments": (8, b"\0\0\0\x1B"),
                "more segments than its list holds": (8, b"\0\0\0\x38"),
                "a huge list of segments": (8, b"\x7F\0\0\0"),
                "inline data": (12, b"\0\0\0\4"),
                "an unknown type of disk descriptor": (first, b"\xE0"),
                "a wrong code set": (second + 4, b"\2"),
                "a wrong association": (second + 5, b"\x13"),
                "a wrong type of designator": (first + 5, b"\2"),
                "a wrong length of designator": (second + 7, b"\x08"),
                "a wrong NAA format": (second + 8, b"\x50"),
                "an unknown source": (first + 23, b"\xFF"),
                "an unknown destination": (second + 23, b"\xFF"),
                "an unknown type of segment": (segment, b"\1"),
                "a wrong length of segment": (segment + 2, b"\0\x14"),
                "an index beyond its list": (segment + 6, b"\0\2"),
                "a reserved index": (segment + 4, b"\xC0\0")}.items():
            yield good._replace(name=f"{good.name} with {what}",
                                data=patched(good.data, offset, patch))
        yield Probe(f"{good.name} with three disks",
                    *scsi.copy_segments([*NAMES, NAMES[0]], [scsi.segment(0, 8, 8)]))
        yield Probe(f"{good.name} with another service action", patched(good.cdb, 1, b"\1"),
                    good.data)
        yield Probe(f"{good.name} with a short buffer", good.cdb, good.data[:-1])
        for length in 0, 15, 16, len(good.data) - 1:
            yield Probe(f"{good.name} with a list that is cut short",
                        patched(good.cdb, 13, bytes([length])), good.data[:length])

    def reports(self) -> Iterator[Probe]:
        yield Probe("READ CAPACITY(10)", scsi.READ_CAPACITY_10, room=8)
        yield Probe("READ CAPACITY(10) with an LBA", make_cdb(0x25, 1, 0), room=8)
        for length in 0, 8, 14, 32, 64:
            yield Probe("READ CAPACITY(16)", scsi.read_capacity(length), room=length)
        for page in PAGES:
            for length in 4, 6, 64, 255:
                yield Probe(f"VPD {page:X}", scsi.vpd(page, length), room=length)
        for length in 16, 64, 255:
            yield Probe("RECEIVE COPY RESULTS", scsi.copy_limits(length), room=length)
        for action in 0, 1, 4, 0x1F:
            yield Probe("RECEIVE COPY RESULTS with another service action",
                        patched(scsi.copy_limits(64), 1, bytes([action])), room=64)
        for length in 24, 64:
            yield Probe("GET LBA STATUS", scsi.get_lba_status(self.rng.randrange(BLOCKS), length),
                        room=length)
        for lba in BLOCKS, 2**64 - 1:
            yield Probe("GET LBA STATUS beyond the disk", scsi.get_lba_status(lba, 24), room=24)
        yield Probe("SERVICE ACTION IN(16) with an unknown action",
                    patched(scsi.read_capacity(32), 1, b"\x1F"), room=32)

    def all(self) -> list[Probe]:
        return [probe._replace(disk=self.disk)
                for make in (self.reads, self.writes, self.flushes, self.write_sames, self.unmaps,
                             self.swaps, self.verifies, self.copies, self.reports)
                for probe in make()]


PROBES = [probe for disk in DISKS for probe in Generator(disk).all()] + [
    Probe("READ CAPACITY(16)", scsi.read_capacity(32), room=32, disk=WIDE),
    *(Probe(f"VPD {page:X}", scsi.vpd(page, 64), room=64, disk=WIDE) for page in PAGES)]


def residual(response: iu.Response, count: int, under: int, over: int) -> int:
    return count if response.flags & under else -count if response.flags & over else 0


def restore(path: str, disk: int) -> int:
    """Return the checksum that the disk had."""
    with open(path, "r+b", buffering=0) as file:
        found = file.read()
        if found == CONTENTS[disk]:
            return UNCHANGED[disk]
        os.pwrite(file.fileno(), CONTENTS[disk], 0)
    return zlib.crc32(found)


def observe(unit: Unit, probe: Probe, paths: list[str]) -> Result:
    response = unit.channel.execute(unit.command(probe.cdb, probe.data, probe.room))
    residual_in = residual(response, response.in_residual, iu.DIUNDER, iu.DIOVER)
    received = probe.room - max(residual_in, 0) if response.status == scsi.GOOD else 0
    return Result(outcome_of(response), response.sense, residual_in,
                  residual(response, response.out_residual, iu.DOUNDER, iu.DOOVER),
                  unit.channel.peek(0, received) if received else b"",
                  tuple(restore(path, disk) for disk, path in enumerate(paths)))


def run_probes(bench: Bench) -> list[Result]:
    with contextlib.ExitStack() as stack:
        paths = [stack.enter_context(sparse_file(file_systems()["ext4"], 0)) for _ in DISKS]
        for disk, path in enumerate(paths):
            restore(path, disk)
        units = stack.enter_context(served(
            bench, block_backstore(stack.enter_context(loop_over(paths[DEVICE])), SERIALS[DEVICE],
                                   **ATTRIBUTES),
            file_backstore(paths[IMAGE], serial=SERIALS[IMAGE], **ATTRIBUTES),
            block_backstore(os.environ["SRPT_DEBUG_DISK"], **THIN, unmap_zeroes_data=1)))
        results = []
        for number, probe in enumerate(PROBES):
            # What the driver does with an image depends on what is cached.
            if probe.disk == IMAGE and number % 2:
                uncache(paths[IMAGE])
            results.append(observe(units[probe.disk], probe, paths))
        return results
