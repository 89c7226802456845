# SPDX-License-Identifier: GPL-2.0
"""What a write puts in a block, so that a read can name that write."""

import struct

import record

BLOCK = 512
_STAMP = struct.Struct(">HHI")


def stamp(disk: int, block: int, write: int) -> bytes:
    """Each word of a block names its place and its write, so that any mixture shows."""
    return _STAMP.pack(disk, block, write) * (BLOCK // _STAMP.size)


def _value(disk: int, block: int, data: bytes) -> int:
    if data != data[:_STAMP.size] * (BLOCK // _STAMP.size):
        return record.TORN
    *place, write = _STAMP.unpack_from(data)
    return write if place == [disk, block] else record.FOREIGN


def values(disk: int, blocks: range, data: bytes) -> list[int]:
    return [_value(disk, block, data[index * BLOCK:][:BLOCK]) for index, block in enumerate(blocks)]
