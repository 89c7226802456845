# SPDX-License-Identifier: GPL-2.0
"""A host's view of the disks that one case exports, with each answer as a short string."""

import contextlib
import os
import struct
from typing import Iterator

from bench import Bench
from fixture import same
from reserve_model import CONFLICT, GOOD
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.device import Transport
from srpinit.scsi import BLOCK
from volumes import LUN, MIB, THIN, file_backstore, link, settle, sparse_file
from waits import name_of

# These are the sense key, the additional sense code and its qualifier.
NO_SPACE, READ_ERROR, WRITE_ERROR, GONE = "07/27/07", "03/11/00", "03/0c/00", "02/08/00"
OUT_OF_RANGE, BAD_FIELD, BAD_LIST = "05/21/00", "05/24/00", "05/26/00"
UNREACHABLE, MISCOMPARE = "0a/0d/02", "0e/1d/00"
MAPPED, HOLE = 0, 1
_MEMORY = 2 * MIB


def outcome_of(response: iu.Response) -> str:
    """LIO takes a device that has gone for a huge one, whose sense data has descriptors."""
    if response.status != scsi.CHECK_CONDITION:
        return {scsi.GOOD: GOOD, scsi.RESERVATION_CONFLICT: CONFLICT}[response.status]
    codes = response.sense[2:4] if response.sense[0] & 0x7F >= 0x72 else response.sense[12:14]
    return bytes([response.sense_key or 0, *codes]).hex("/")


class Unit:
    """One LUN of one host."""

    def __init__(self, channel: Channel, lun: int) -> None:
        self.channel, self.lun = channel, lun
        self.name = name_of(channel, lun)
        self.blocks = int.from_bytes(self.fetch(scsi.read_capacity(32), 32)[:8], "big") + 1

    def command(self, cdb: bytes, data: bytes = b"", length: int = 0,
                offset: int = 0) -> iu.Command:
        """@data is the Data-Out, and @length the room for Data-In."""
        command = iu.Command(cdb, lun=self.lun)
        if data:
            self.channel.poke(offset, data)
            command = command._replace(data_out=self.channel.direct(offset, len(data)))
        if length:
            # Zeros would hide a read of a hole that transfers nothing.
            self.channel.poke(offset, b"\xEE" * length)
            command = command._replace(data_in=self.channel.direct(offset, length))
        return command

    def send(self, cdb: bytes, data: bytes = b"", length: int = 0) -> str:
        self.response = self.channel.execute(self.command(cdb, data, length))
        return outcome_of(self.response)

    def must(self, cdb: bytes, data: bytes = b"") -> None:
        same(self.send(cdb, data), GOOD)

    def fetch(self, cdb: bytes, length: int) -> bytes:
        same(self.send(cdb, length=length), GOOD)
        return self.channel.peek(0, length - self.response.in_residual)

    def try_read(self, lba: int, length: int = BLOCK) -> str:
        return self.send(scsi.read(lba, length), length=length)

    def try_write(self, lba: int, data: bytes) -> str:
        return self.send(scsi.write(lba, len(data)), data)

    def try_copy(self, source: "Unit", destination: "Unit", *ranges: tuple[int, int, int]) -> str:
        """Each range has the source's LBA, the destination's, and the number of blocks."""
        return self.send(*scsi.copy_segments([source.name, destination.name],
                                             [scsi.segment(*each) for each in ranges]))

    def fill(self, lba: int, length: int) -> bytes:
        """Write random bytes, and return them."""
        data = os.urandom(length)
        for at in range(0, length, MIB):
            same(self.try_write(lba + at // BLOCK, data[at:at + MIB]), GOOD)
        return data

    def holds(self, lba: int, data: bytes) -> None:
        for at in range(0, len(data), MIB):
            part, start = data[at:at + MIB], lba + at // BLOCK
            found = self.fetch(scsi.read(start, len(part)), len(part))
            assert found == part, f"block {start + first_difference(found, part)} is wrong"

    def vpd(self, page: int) -> bytes:
        return self.fetch(scsi.vpd(page, 255), 255)

    def lba_status(self, lba: int, room: int) -> list[tuple[int, int, int]]:
        """The LBA, the blocks and the state of each descriptor of GET LBA STATUS."""
        length = 8 + 16 * room
        reply = self.fetch(scsi.get_lba_status(lba, length), length)
        stated = 4 + int.from_bytes(reply[:4], "big")
        same(len(reply), min(stated, length))
        return list(struct.iter_unpack(">QIB3x", reply[8:]))

    def extents(self, lba: int) -> list[tuple[int, int, int]]:
        """All from @lba on. A reply ends early if its search is slow, so this asks again."""
        found: list[tuple[int, int, int]] = []
        while lba < self.blocks:
            found += self.lba_status(lba, 100)
            assert sum(found[-1][:2]) > lba, "the reply has no blocks"
            lba = sum(found[-1][:2])
        return found


def first_difference(one: bytes, other: bytes) -> int:
    return next(at // BLOCK for at in range(0, max(len(one), len(other)), BLOCK)
                if one[at:at + BLOCK] != other[at:at + BLOCK])


@contextlib.contextmanager
def new_host(bench: Bench, count: int) -> Iterator[list[Unit]]:
    """Another host for the first @count disks of served()."""
    channel = bench.route.login(transport=Transport(memory_size=_MEMORY))
    luns = range(LUN, LUN + count)
    with contextlib.ExitStack() as stack:
        for lun in luns:
            stack.enter_context(link(f"{bench.route.acl_of(channel.login)}/lun_{lun}",
                                     f"{bench.route.tpg}/lun/lun_{lun}"))
        settle(channel, *luns)
        yield [Unit(channel, lun) for lun in luns]


@contextlib.contextmanager
def served(bench: Bench, *backstores: contextlib.AbstractContextManager) -> Iterator[list[Unit]]:
    """Make the backstores, and give them to a new host."""
    with contextlib.ExitStack() as stack:
        for lun, backstore in enumerate(backstores, LUN):
            stack.enter_context(link(f"{bench.route.tpg}/lun/lun_{lun}",
                                     stack.enter_context(backstore)))
        yield stack.enter_context(new_host(bench, len(backstores)))


@contextlib.contextmanager
def served_image(bench: Bench, directory: str, size: int, options: str = "fd_buffered_io=1",
                 **attributes: int) -> Iterator[tuple[Unit, str]]:
    """A thin disk in a new sparse file, and that file's path."""
    with (sparse_file(directory, size) as path,
          served(bench, file_backstore(path, options, **THIN | attributes)) as (unit,)):
        yield unit, path
