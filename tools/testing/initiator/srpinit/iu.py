# SPDX-License-Identifier: GPL-2.0
"""SRP information units, after the kernel's include/scsi/srp.h.

The builders check nothing, so that tests can make malformed IUs with them.
"""

import struct
from typing import NamedTuple, Optional, Sequence

LOGIN_REQ, TSK_MGMT, CMD, I_LOGOUT = 0x00, 0x01, 0x02, 0x03
CRED_RSP, CRED_REQ = 0x41, 0x81
LOGIN_RSP, RSP, LOGIN_REJ = 0xC0, 0xC1, 0xC2

FORMAT_DIRECT, FORMAT_INDIRECT = 1 << 1, 1 << 2
DESC_NONE, DESC_DIRECT, DESC_INDIRECT, DESC_IMMEDIATE = range(4)

MULTICHANNEL, IMMEDIATE = 0x01, 0x80
CHANNELS_NONE, CHANNELS_TERMINATED, CHANNELS_MAINTAINED = range(3)

(REJ_UNABLE, REJ_RESOURCES, REJ_IU_LENGTH, REJ_ASSOCIATE, REJ_FORMAT,
 REJ_MULTICHANNEL, REJ_CHANNEL_LIMIT) = range(0x10000, 0x10007)

SIMPLE, HEAD_OF_QUEUE, ORDERED, ACA = 0, 1, 2, 4

ABORT_TASK, ABORT_TASK_SET, CLEAR_TASK_SET = 0x01, 0x02, 0x04
LUN_RESET, CLEAR_ACA = 0x08, 0x40
TMF_COMPLETE, TMF_NOT_SUPPORTED, TMF_FAILED = 0, 4, 5

RSPVALID, SNSVALID, DOOVER, DOUNDER, DIOVER, DIUNDER = (
    1 << bit for bit in range(6))

# Bits of sol_not: notify on success or on failure; a solicited response.
SCSOLNT, UCSOLNT, SOLNT = 1 << 1, 1 << 2, 1 << 0

# ib_srp's SRP_IMM_DATA_OFFSET
IMMEDIATE_OFFSET = 68

CMD_SIZE = 48
RSP_SIZE = 36


class Login(NamedTuple):
    """The fields of struct srp_login_req."""

    port_id: bytes
    target_id: bytes
    iu_length: int = 996
    flags: int = 0
    formats: int = FORMAT_DIRECT | FORMAT_INDIRECT
    immediate_offset: int = 0
    opcode: int = LOGIN_REQ
    tag: int = 0x1122334455667788

    def for_ib_cm(self) -> bytes:
        return struct.pack(">B7xQI4xHBxH2x16s16s", self.opcode, self.tag,
                           self.iu_length, self.formats, self.flags,
                           self.immediate_offset, self.port_id, self.target_id)

    def for_rdma_cm(self) -> bytes:
        return struct.pack(">QHBBI16s16sH6x", self.tag, self.formats,
                           self.flags, self.opcode, self.iu_length,
                           self.port_id, self.target_id, self.immediate_offset)


class LoginResponse(NamedTuple):
    """struct srp_login_rsp"""

    opcode: int
    credits: int
    tag: int
    max_it_iu_length: int
    max_ti_iu_length: int
    formats: int
    flags: int

    @classmethod
    def parse(cls, data: bytes) -> "LoginResponse":
        return cls(*struct.unpack_from(">B3xIQIIHB", data))


class LoginReject(NamedTuple):
    """struct srp_login_rej"""

    opcode: int
    reason: int
    tag: int
    formats: int

    @classmethod
    def parse(cls, data: bytes) -> "LoginReject":
        return cls(*struct.unpack_from(">B3xIQ8xH", data))


class Region(NamedTuple):
    """struct srp_direct_buf"""

    va: int
    key: int
    length: int

    def pack(self) -> bytes:
        return struct.pack(">QII", *self)


class Buffer(NamedTuple):
    """One direction's part of an SRP_CMD."""

    format: int = DESC_NONE
    descriptors: int = 0
    body: bytes = b""


NO_BUFFER = Buffer()


def direct(region: Region) -> Buffer:
    return Buffer(DESC_DIRECT, 1, region.pack())


def table(regions: Sequence[Region]) -> bytes:
    return b"".join(region.pack() for region in regions)


def indirect(where: Region, total: int, partial: Sequence[Region]) -> Buffer:
    """A table at @where, with a copy of its first entries in the IU."""
    body = where.pack() + struct.pack(">I", total) + table(partial)
    return Buffer(DESC_INDIRECT, len(partial), body)


def immediate(data: bytes, length: Optional[int] = None,
              cdb_length: int = 16) -> Buffer:
    """Data-Out within the IU, whose header claims @length bytes."""
    header = struct.pack(">I", len(data) if length is None else length)
    space = IMMEDIATE_OFFSET - CMD_SIZE - (cdb_length - 16)
    return Buffer(DESC_IMMEDIATE, 0, header.ljust(space, b"\0") + data)


def _lun(lun: int) -> bytes:
    return struct.pack(">H6x", lun)


class Command(NamedTuple):
    """struct srp_cmd. By default add_cdb_len follows from the CDB."""

    cdb: bytes
    data_in: Buffer = NO_BUFFER
    data_out: Buffer = NO_BUFFER
    lun: int = 0
    sol_not: int = 0
    task_attr: int = SIMPLE
    add_cdb_len: Optional[int] = None

    def pack(self, tag: int) -> bytes:
        extra = self.cdb[16:]
        return struct.pack(
            ">BB3xBBBQ4x8sxBxB16s", CMD, self.sol_not,
            self.data_out.format << 4 | self.data_in.format,
            self.data_out.descriptors, self.data_in.descriptors, tag,
            _lun(self.lun), self.task_attr,
            len(extra) if self.add_cdb_len is None else self.add_cdb_len,
            self.cdb) + extra + self.data_out.body + self.data_in.body


class TaskManagement(NamedTuple):
    """struct srp_tsk_mgmt"""

    function: int
    task_tag: int = 0
    lun: int = 0
    sol_not: int = 0

    def pack(self, tag: int) -> bytes:
        return struct.pack(">BB6xQ4x8s2xBxQ8x", TSK_MGMT, self.sol_not, tag,
                           _lun(self.lun), self.function, self.task_tag)


def bare(opcode: int, tag: int) -> bytes:
    """struct srp_i_logout and struct srp_cred_rsp"""
    return struct.pack(">B7xQ", opcode, tag)


def credits_and_tag(iu: bytes) -> tuple[int, int]:
    """The fields that struct srp_rsp and struct srp_cred_req share."""
    return struct.unpack_from(">4xiQ", iu)


class Response(NamedTuple):
    """struct srp_rsp, with the length of the whole IU"""

    sol_not: int
    tag: int
    flags: int
    status: int
    out_residual: int
    in_residual: int
    data: bytes
    sense: bytes
    length: int

    @classmethod
    def parse(cls, iu: bytes) -> "Response":
        *head, sense_length, data_length = struct.unpack_from(
            ">xB6xQ2xBB4I", iu)
        sense_at = RSP_SIZE + data_length
        if sense_at + sense_length > len(iu):
            raise ValueError(f"SRP_RSP is cut short: {iu.hex()}")
        return cls(*head, iu[RSP_SIZE:sense_at],
                   iu[sense_at:sense_at + sense_length], len(iu))

    @property
    def code(self) -> Optional[int]:
        """The result of a task management function."""
        return self.data[3] if self.flags & RSPVALID else None

    @property
    def sense_key(self) -> Optional[int]:
        if not self.flags & SNSVALID:
            return None
        descriptor_format = self.sense[0] & 0x7F >= 0x72
        return self.sense[1 if descriptor_format else 2] & 0x0F
