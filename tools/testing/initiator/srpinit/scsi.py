# SPDX-License-Identifier: GPL-2.0
"""The few SCSI commands and codes that the tests need."""

import struct

BLOCK = 512

GOOD, CHECK_CONDITION, BUSY = 0x00, 0x02, 0x08
RESERVATION_CONFLICT, TASK_ABORTED = 0x18, 0x40
ILLEGAL_REQUEST, UNIT_ATTENTION, DATA_PROTECT = 0x5, 0x6, 0x7
NOT_READY, COPY_ABORTED = 0x2, 0xA
REGISTER, RESERVE, PREEMPT_AND_ABORT = 0x0, 0x1, 0x5
WRITE_EXCLUSIVE = 1

TEST_UNIT_READY = bytes(6)
RESERVE_6, RELEASE_6 = b"\x16" + bytes(5), b"\x17" + bytes(5)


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
