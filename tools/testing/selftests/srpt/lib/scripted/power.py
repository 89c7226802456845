# SPDX-License-Identifier: GPL-2.0
"""Send one kind of command to each of some LUNs, and cut each one's power at its answer.

lib/power.sh runs this, and afterwards compares each disk with what it should hold.
"""

import argparse
import functools
import os
import struct
from pathlib import Path
from typing import Callable

from fixture import TEST_UNIT_READY, Route, setting, store
from srpinit import iu, scsi
from srpinit.channel import Channel, local_login
from srpinit.device import Transport
from srpinit.scsi import BLOCK
from waits import name_of, with_data

OTHER_LUN = 0
FLUSH_MS = "/sys/module/volatile_disk/parameters/flush_ms"
FUA = UNMAP = 0x08

# A change starts and ends inside a page, and spans more than one block of ZFS or dm-thin.
FIRST, COUNT = 3, 300


class Region:
    """Some blocks of a LUN, and what they must hold after the cut.

    Each public method is a kind of command.
    """

    def __init__(self, channel: Channel, lun: int, offset: int, size: int) -> None:
        self._channel, self._lun, self._lba = channel, lun, offset // BLOCK + FIRST
        self.read = functools.partial(channel.read, offset // BLOCK, size, lun)
        channel.complete(TEST_UNIT_READY._replace(lun=lun))
        self.old = self.read()
        self.expected = bytearray(self.old)

    def _expect(self, data: bytes) -> None:
        self.expected[FIRST * BLOCK:FIRST * BLOCK + len(data)] = data

    def _send(self, cdb: bytes, data: bytes) -> None:
        self._channel.complete(with_data(self._channel, cdb, data, self._lun))

    def write(self, flags: int = 0) -> None:
        data = os.urandom(COUNT * BLOCK)
        self._send(struct.pack(">BBQI2x", 0x8A, flags, self._lba, COUNT), data)
        self._expect(data)

    def _write_same(self, block: bytes, flags: int) -> None:
        self._send(struct.pack(">BBQI2x", 0x93, flags, self._lba, COUNT), block)
        self._expect(block * COUNT)

    def write_same(self) -> None:
        self._write_same(os.urandom(BLOCK), 0)

    def write_same_unmap(self) -> None:
        self._write_same(os.urandom(BLOCK), UNMAP)

    def write_zeros(self) -> None:
        self._write_same(bytes(BLOCK), 0)

    def write_zeros_unmap(self) -> None:
        self._write_same(bytes(BLOCK), UNMAP)

    def unmap(self) -> None:
        self._send(*scsi.unmap(self._lba, COUNT))

    def compare_and_write(self) -> None:
        data = os.urandom(BLOCK)
        self._send(scsi.compare_and_write(self._lba), self.old[FIRST * BLOCK:][:BLOCK] + data)
        self._expect(data)

    def _copy(self, source: int, sent_to: int) -> None:
        channel = self._channel
        self._expect(channel.read(0, COUNT * BLOCK, source))
        request = scsi.copy(name_of(channel, source), 0, name_of(channel, self._lun), self._lba,
                            COUNT)
        channel.complete(with_data(channel, *request, sent_to))

    def copy_within(self) -> None:
        self._copy(self._lun, self._lun)

    def copy_sent_to_destination(self) -> None:
        self._copy(OTHER_LUN, self._lun)

    def copy_sent_to_source(self) -> None:
        self._copy(OTHER_LUN, OTHER_LUN)

    def _has_cache(self) -> bool:
        caching = struct.pack(">BBBxBx", 0x1A, 0x08, 0x08, 24)
        self._channel.complete(iu.Command(caching, self._channel.direct(0, 24), lun=self._lun))
        return bool(self._channel.peek(6, 1)[0] & 0x04)

    def _plain_write_over_it(self) -> None:
        """The cut must lose this one, unless the disk says that it has no write cache."""
        has_cache, kept = self._has_cache(), self.expected.copy()
        self.write()
        if has_cache:
            self.expected = kept

    def fua_then_plain(self) -> None:
        # LIO refuses FUA on a disk that has no cache.
        self.write(FUA if self._has_cache() else 0)
        self._plain_write_over_it()

    def flushed_then_plain(self) -> None:
        self.write()
        self._channel.complete(iu.Command(b"\x35" + bytes(9), lun=self._lun))
        self._plain_write_over_it()


# Filling a hole also changes the metadata of what is under the LUN, so most commands do
# that. Zeros would not show there, and dm-thin flushes each second while it has such changes.
OVER_DATA: tuple[Callable, ...] = (Region.write_zeros, Region.write_zeros_unmap, Region.unmap,
                                   Region.fua_then_plain, Region.flushed_then_plain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("route", type=Route)
    parser.add_argument("port_id", type=bytes.fromhex)
    parser.add_argument("command", type=lambda name: getattr(Region, name))
    parser.add_argument("offset", type=int, help="of the region of data")
    parser.add_argument("hole", type=int, help="how far beyond that the hole is")
    parser.add_argument("size", type=int, help="of each")
    parser.add_argument("luns", nargs="+", metavar="LUN,POWER-FILE,EXPECTED-FILE")
    arguments = parser.parse_args()
    offset = arguments.offset + (0 if arguments.command in OVER_DATA else arguments.hole)
    channel = arguments.route.login(local_login(arguments.port_id),
                                    Transport(memory_size=arguments.size))
    # With slow flushes, the cut also catches an answer that did not wait for its flush.
    with channel, setting(FLUSH_MS, 40):
        channel.write(0, os.urandom(COUNT * BLOCK), OTHER_LUN)
        for lun, power, expected in (text.split(",") for text in arguments.luns):
            region = Region(channel, int(lun), offset, arguments.size)
            arguments.command(region)
            store(power, 0)
            # A thin volume frees only whole blocks of its own, so its cache must say which.
            if arguments.command is Region.unmap:
                region.expected[:] = region.read()
            assert region.expected != region.old, "the command would change nothing"
            Path(expected).write_bytes(region.expected)
            store(f"{expected}.offset", f"{offset}\n")


if __name__ == "__main__":
    main()
