# SPDX-License-Identifier: GPL-2.0
"""The few SCSI commands and codes that the tests need."""

import struct

BLOCK = 512

GOOD, CHECK_CONDITION = 0x00, 0x02
RESERVATION_CONFLICT, TASK_ABORTED = 0x18, 0x40
ILLEGAL_REQUEST, UNIT_ATTENTION = 0x5, 0x6
REGISTER, PREEMPT_AND_ABORT = 0x0, 0x5

TEST_UNIT_READY = bytes(6)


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


def reserve_out(action: int, key: int, action_key: int) -> tuple[bytes, bytes]:
    """PERSISTENT RESERVE OUT of type WRITE EXCLUSIVE, and its Data-Out"""
    data = struct.pack(">QQ8x", key, action_key)
    return struct.pack(">BBB2xIx", 0x5F, action, 1, len(data)), data
