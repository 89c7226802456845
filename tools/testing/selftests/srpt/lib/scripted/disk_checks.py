# SPDX-License-Identifier: GPL-2.0
"""Checks that are the same for a disk on ZFS and for any other."""

import random
import struct
from typing import Callable

from fixture import good, same
from reserve_model import GOOD
from srpinit import scsi
from srpinit.scsi import BLOCK
from units import HOLE, MAPPED, NO_SPACE, OUT_OF_RANGE, Unit
from volumes import MIB, uncache

# The blocks in a record of ZFS, which is the largest unit in which any of them has holes
RECORD = 256
_THIN_TYPE = 2


def runs_out(attempt: Callable[[int], str], lbas: range) -> int:
    """Try each LBA until a command fails, which must be for space. Return its LBA."""
    for lba in lbas:
        if (outcome := attempt(lba)) != GOOD:
            same(outcome, NO_SPACE)
            return lba
    raise AssertionError("the space never ran out")


def fills_up(unit: Unit) -> int:
    """Write until the space runs out, and return an LBA from which nothing is allocated."""
    first = unit.fill(0, RECORD * BLOCK)
    lba = runs_out(lambda lba: unit.try_write(lba, first), range(RECORD, unit.blocks, RECORD))
    unit.must(scsi.TEST_UNIT_READY)
    unit.holds(0, first)
    return lba + RECORD


def reports_thin(unit: Unit, zeros: bool, physical_block: int) -> None:
    capacity, provisioning = unit.fetch(scsi.read_capacity(32), 32), unit.vpd(0xB2)
    most, optimal = struct.unpack_from(">II", unit.vpd(0xB0), 8)
    same({"type": provisioning[6] & 7, "LBPME": capacity[14] >> 7, "LBPRZ": capacity[14] >> 6 & 1,
          "LBPRZ in B2": provisioning[5] >> 2 & 7, "physical": BLOCK << (capacity[13] & 15)},
         {"type": _THIN_TYPE, "LBPME": 1, "LBPRZ": int(zeros), "LBPRZ in B2": int(zeros),
          "physical": physical_block})
    assert optimal <= most, f"the optimal transfer of {optimal} blocks is above {most}"


def all_mapped(unit: Unit) -> None:
    for lba in 0, 9, unit.blocks - 1:
        same(unit.extents(lba), [(lba, unit.blocks - lba, MAPPED)])
    same(unit.send(scsi.get_lba_status(unit.blocks, 24), length=24), OUT_OF_RANGE)


def shows_holes(unit: Unit) -> None:
    """@unit is an image that was never written."""
    same(unit.extents(0), [(0, unit.blocks, HOLE)])
    data = unit.fill(RECORD, 3 * RECORD * BLOCK)
    tail = (4 * RECORD, unit.blocks - 4 * RECORD, HOLE)
    same(unit.extents(0), [(0, RECORD, HOLE), (RECORD, 3 * RECORD, MAPPED), tail])
    same(unit.extents(RECORD + 3), [(RECORD + 3, 3 * RECORD - 3, MAPPED), tail])
    same(unit.lba_status(5, room=1), [(5, RECORD - 5, HOLE)])
    unit.must(*scsi.unmap(2 * RECORD, RECORD))
    same(unit.extents(RECORD), [(RECORD, RECORD, MAPPED), (2 * RECORD, RECORD, HOLE),
                                (3 * RECORD, RECORD, MAPPED), tail])
    size = RECORD * BLOCK
    unit.holds(RECORD, data[:size] + bytes(size) + data[-size:])
    same(unit.send(scsi.get_lba_status(unit.blocks, 24), length=24), OUT_OF_RANGE)


def _neighbours(rng: random.Random, lba: int) -> list[tuple[int, int]]:
    """Ranges that are disjoint, and of which many share a page with the next."""
    ranges = []
    for _ in range(10):
        if rng.random() < 0.5:
            lba, blocks = lba + -lba % 8, rng.choice((8, 8, 32, 256, 264))
        else:
            blocks = rng.choice((1, 3, 7, 8, 13, 257))
        ranges.append((lba, blocks))
        lba += blocks
    rng.shuffle(ranges)
    return ranges


def survives_mix(unit: Unit, path: str, rounds: int = 12) -> None:
    """Run reads and writes side by side, on a sparse image of 2 MiB that is partly cached."""
    rng, channel, model = random.Random(23), unit.channel, bytearray(2 * MIB)
    for turn in range(rounds):
        if turn % 2:
            uncache(path)
        commands, reads = [], []
        for lba, blocks in _neighbours(rng, rng.randrange(1024)):
            at, length = lba * BLOCK, blocks * BLOCK
            if rng.random() < 0.6:
                model[at:at + length] = data = rng.randbytes(length)
                commands.append(unit.command(scsi.write(lba, length), data, offset=at))
            else:
                reads.append((at, length))
                commands.append(unit.command(scsi.read(lba, length), length=length, offset=at))
        good(channel, [channel.submit(command) for command in commands])
        for at, length in reads:
            assert channel.peek(at, length) == model[at:at + length], \
                f"round {turn} read {length} wrong bytes at {at}"
    # The page cache and the device must each have it all.
    for _ in range(2):
        unit.holds(0, bytes(model))
        with open(path, "rb") as file:
            assert file.read() == model, "the image differs from what the host reads"
        uncache(path)
