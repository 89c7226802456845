# SPDX-License-Identifier: GPL-2.0
"""The few SCSI commands and codes that the tests need."""

import struct

BLOCK = 512

GOOD, CHECK_CONDITION, BUSY = 0x00, 0x02, 0x08
RESERVATION_CONFLICT, TASK_ABORTED = 0x18, 0x40
ILLEGAL_REQUEST, UNIT_ATTENTION, DATA_PROTECT = 0x5, 0x6, 0x7
NOT_READY, MEDIUM_ERROR, COPY_ABORTED = 0x2, 0x3, 0xA
REGISTER, RESERVE, PREEMPT_AND_ABORT = 0x0, 0x1, 0x5
WRITE_EXCLUSIVE = 1
EXCLUSIVE_ACCESS, RELEASE = 3, 0x2
UNMAP_BIT = 0x08

TEST_UNIT_READY = bytes(6)
RESERVE_6, RELEASE_6 = b"\x16" + bytes(5), b"\x17" + bytes(5)
READ_CAPACITY_10, SYNCHRONIZE_CACHE = b"\x25" + bytes(9), b"\x35" + bytes(9)


def read(lba: int, length: int) -> bytes:
    """READ(16) of @length bytes"""
    return struct.pack(">BxQI2x", 0x88, lba, length // BLOCK)


def write(lba: int, length: int) -> bytes:
    """WRITE(16) of @length bytes"""
    return struct.pack(">BxQI2x", 0x8A, lba, length // BLOCK)


def inquiry(length: int) -> bytes:
    """INQUIRY for the standard data"""
    return struct.pack(">B2xHx", 0x12, length)


def vpd(page: int, length: int) -> bytes:
    """INQUIRY for a page of vital product data"""
    return struct.pack(">BBBHx", 0x12, 1, page, length)


def compare_and_write(lba: int) -> bytes:
    """COMPARE AND WRITE of one block, which takes two as Data-Out"""
    return struct.pack(">BxQ3xB2x", 0x89, lba, 1)


def unmap(lba: int, blocks: int) -> tuple[bytes, bytes]:
    """UNMAP of one range, and its Data-Out"""
    data = struct.pack(">HH4xQI4x", 22, 16, lba, blocks)
    return struct.pack(">B6xHx", 0x42, len(data)), data


def copy(source: bytes, source_lba: int, destination: bytes, lba: int,
         blocks: int) -> tuple[bytes, bytes]:
    """EXTENDED COPY between the disks with these designators, and its Data-Out"""
    disks = b"".join(struct.pack(">B3x20s8x", 0xE4, name) for name in (source, destination))
    data = (struct.pack(">BBH4xI4x", 0, 0x18, len(disks), 28) + disks +
            struct.pack(">BxHHH2xHQQ", 2, 24, 0, 1, blocks, source_lba, lba))
    return struct.pack(">B9xI2x", 0x83, len(data)), data


def reserve_out(action: int, key: int, action_key: int,
                kind: int = WRITE_EXCLUSIVE) -> tuple[bytes, bytes]:
    """PERSISTENT RESERVE OUT, and its Data-Out"""
    data = struct.pack(">QQ8x", key, action_key)
    return struct.pack(">BBB2xIx", 0x5F, action, kind, len(data)), data


def read_capacity(length: int) -> bytes:
    """READ CAPACITY(16)"""
    return struct.pack(">BB8xI2x", 0x9E, 0x10, length)


def get_lba_status(lba: int, length: int) -> bytes:
    """GET LBA STATUS(16)"""
    return struct.pack(">BBQI2x", 0x9E, 0x12, lba, length)


def copy_limits(length: int) -> bytes:
    """RECEIVE COPY RESULTS for the operating parameters"""
    return struct.pack(">BB8xI2x", 0x84, 3, length)


def write_same(lba: int, blocks: int, flags: int = 0) -> bytes:
    """WRITE SAME(16), which takes one block as Data-Out"""
    return struct.pack(">BBQI2x", 0x93, flags, lba, blocks)


def verify(lba: int, blocks: int, byte_check: int) -> bytes:
    """VERIFY(16)"""
    return struct.pack(">BBQI2x", 0x8F, byte_check << 1, lba, blocks)


def unmap_ranges(ranges: list[tuple[int, int]]) -> tuple[bytes, bytes]:
    """UNMAP of each (LBA, blocks), and its Data-Out"""
    descriptors = b"".join(struct.pack(">QI4x", *each) for each in ranges)
    data = struct.pack(">HH4x", len(descriptors) + 6, len(descriptors)) + descriptors
    return struct.pack(">B6xHx", 0x42, len(data)), data


def segment(source_lba: int, lba: int, blocks: int, source: int = 0,
            destination: int = 1) -> bytes:
    """A segment of an EXTENDED COPY, between the disks at these places in its list"""
    return struct.pack(">BxHHH2xHQQ", 2, 24, source, destination, blocks, source_lba, lba)


def copy_segments(names: list[bytes], segments: list[bytes]) -> tuple[bytes, bytes]:
    """EXTENDED COPY among the disks with these designators, and its Data-Out"""
    disks = b"".join(struct.pack(">B3x20s8x", 0xE4, name) for name in names)
    body = b"".join(segments)
    data = struct.pack(">BBH4xI4x", 0, 0x18, len(disks), len(body)) + disks + body
    return struct.pack(">B9xI2x", 0x83, len(data)), data
