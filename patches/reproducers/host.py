# SPDX-License-Identifier: GPL-2.0
"""An initiator: a target of tcm_loop with its one nexus, driven through /dev/sg."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import select
import struct
import threading
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from case import LIMIT, same
from disks import BLOCK, LIO, new_name

# An answer is one of these statuses, or the sense key, ASC and ASCQ.
GOOD, BUSY, CONFLICT, ABORTED = "GOOD", "BUSY", "RESERVATION CONFLICT", "TASK ABORTED"
STATUSES = {0x00: GOOD, 0x08: BUSY, 0x18: CONFLICT, 0x40: ABORTED}
IO_ERROR, BAD_IU, BAD_CDB, COPY_ABORTED = "2/08/00", "5/0e/03", "5/24/00", "a/0d/02"

REGISTER, RESERVE, PREEMPT, PREEMPT_AND_ABORT, REGISTER_ANYWAY, REGISTER_AND_MOVE = 0, 1, 4, 5, 6, 7
WRITE_EXCLUSIVE_REGISTRANTS_ONLY = 5
READ_RESERVATION, READ_FULL_STATUS = 1, 3
APTPL, ALL_TG_PT, SPEC_I_PT = 0x01, 0x04, 0x08
FUA = 0x08
ONES, TWOS, ZEROS = b"\1" * BLOCK, b"\2" * BLOCK, bytes(BLOCK)
UNTOUCHED = b"\xa5"

SG_IO_HDR = struct.Struct("iiBBHIPPPIIiPBBBBHHiII0P")
SG_DXFER_NONE, SG_DXFER_TO_DEV, SG_DXFER_FROM_DEV = -1, -2, -3
SG_FLAG_DIRECT_IO = 1
SG_SCSI_RESET, SG_SCSI_RESET_DEVICE, SG_SCSI_RESET_NO_ESCALATE = 0x2284, 1, 0x100
# The kernel's error handler must not step in.
TIMEOUT_MS = 3600_000
SENSE_AT, SENSE_SIZE, DATA_AT = 256, 96, mmap.PAGESIZE


class Command(NamedTuple):
    cdb: bytes
    data_out: bytes = b""
    data_in: int = 0


TEST_UNIT_READY = Command(bytes(6))


def read(lba: int = 0) -> Command:
    return Command(struct.pack(">BxQI2x", 0x88, lba, 1), data_in=BLOCK)


def write(data: bytes, lba: int = 0, flags: int = 0, blocks: int = 1) -> Command:
    return Command(struct.pack(">BBQI2x", 0x8A, flags, lba, blocks), data)


def write_same(pattern: bytes, flags: int = 0) -> Command:
    return Command(struct.pack(">BBQI2x", 0x93, flags, 0, 1), pattern)


def flush(flags: int = 0) -> Command:
    return Command(struct.pack(">BB8x", 0x35, flags))


def compare_and_write(old: bytes, new: bytes) -> Command:
    return Command(struct.pack(">B12xB2x", 0x89, 1), old + new)


def copy(source: bytes, destination: bytes) -> Command:
    """EXTENDED COPY from block 0 to block 1, of the disks with these designators"""
    disks = b"".join(struct.pack(">B3x20s8x", 0xE4, name) for name in (source, destination))
    data = (struct.pack(">xBH4xI4x", 0x18, len(disks), 28) + disks +
            struct.pack(">BxHHH2xHQQ", 2, 24, 0, 1, 1, 0, 1))
    return Command(struct.pack(">B9xI2x", 0x83, len(data)), data)


def reserve_in(action: int, length: int) -> Command:
    return Command(struct.pack(">BB5xHx", 0x5E, action, length), data_in=length)


def reserve_out_with(action: int, data: bytes) -> Command:
    return Command(struct.pack(">BBB2xIx", 0x5F, action, WRITE_EXCLUSIVE_REGISTRANTS_ONLY,
                               len(data)), data)


def reserve_out(action: int, key: int, action_key: int = 0, flags: int = 0,
                more: bytes = b"") -> Command:
    return reserve_out_with(action, struct.pack(">QQ4xB3x", key, action_key, flags) + more)


def in_background(function: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread


@contextlib.contextmanager
def parameter(name: str, value: int) -> Iterator[None]:
    """Set one of tcm_loop's parameters for a while."""
    file = Path("/sys/module/tcm_loop/parameters", name)
    before = file.read_text()
    file.write_text(str(value))
    try:
        yield
    finally:
        file.write_text(before)


class Request:
    """A command that has been sent. LIO works directly on its memory."""

    def __init__(self, device: str, command: Command) -> None:
        self.length = len(command.data_out) or command.data_in
        self.memory = mmap.mmap(-1, DATA_AT + mmap.PAGESIZE)
        self.memory[:len(command.cdb)] = command.cdb
        self.memory[DATA_AT:] = command.data_out.ljust(mmap.PAGESIZE, UNTOUCHED)
        base = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        direction = (SG_DXFER_TO_DEV if command.data_out else
                     SG_DXFER_FROM_DEV if command.data_in else SG_DXFER_NONE)
        self.file = os.open(device, os.O_RDWR)
        os.write(self.file, SG_IO_HDR.pack(
            ord("S"), direction, len(command.cdb), SENSE_SIZE, 0, self.length, base + DATA_AT,
            base, base + SENSE_AT, TIMEOUT_MS, SG_FLAG_DIRECT_IO, *[0] * 11))

    def answered(self, seconds: float = 0) -> bool:
        return bool(select.select([self.file], [], [], seconds)[0])

    def answer(self) -> str:
        assert self.answered(LIMIT), "no answer"
        status, _, _, _, host_status = SG_IO_HDR.unpack(os.read(self.file, SG_IO_HDR.size))[13:18]
        os.close(self.file)
        assert status or not host_status, f"host status {host_status}"
        sense = self.memory[SENSE_AT:SENSE_AT + SENSE_SIZE]
        return STATUSES.get(status, f"{sense[2] & 15:x}/{sense[12]:02x}/{sense[13]:02x}")

    def data(self) -> bytes:
        return self.memory[DATA_AT:DATA_AT + self.length]

    def overrun(self) -> bool:
        return bool(self.memory[DATA_AT + self.length:].strip(UNTOUCHED))


class Host:
    def __init__(self, *disks: Path, name: str = "") -> None:
        self.name = name or f"iqn.2003-01.test:{new_name()}"
        self.target = f"iqn.2003-01.test:{new_name()}"
        self.tpg = LIO / "loopback" / self.target / "tpgt_1"
        self.tpg.mkdir(parents=True)
        self.log_in()
        for lun, disk in enumerate(disks):
            self.add_lun(disk, lun)

    def log_in(self) -> None:
        (self.tpg / "nexus").write_text(self.name)

    def log_out(self) -> None:
        """tcm_loop allows this only once the LUNs have gone."""
        self.remove_lun()
        (self.tpg / "nexus").write_text("NULL")

    def add_lun(self, disk: Path, lun: int = 0) -> None:
        (self.tpg / f"lun/lun_{lun}").mkdir()
        (self.tpg / f"lun/lun_{lun}/disk").symlink_to(disk)

    def remove_lun(self) -> None:
        (self.tpg / "lun/lun_0/disk").unlink()
        (self.tpg / "lun/lun_0").rmdir()

    def map(self, lun: int = 0, tpg_lun: int = 0) -> Path:
        """Make the ACL and its mapping explicit. Returns the mapping's link."""
        link = self.tpg / "acls" / self.name / f"lun_{lun}/lun"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(self.tpg / f"lun/lun_{tpg_lun}")
        return link

    def device(self, lun: int) -> str:
        address = (self.tpg / "address").read_text().strip()
        name, = os.listdir(f"/sys/class/scsi_device/{address}:{lun}/device/scsi_generic")
        return f"/dev/{name}"

    def start(self, command: Command, lun: int = 0) -> Request:
        return Request(self.device(lun), command)

    def start_in_backend(self, command: Command) -> Request:
        """On one CPU, LIO starts a device's commands in order."""
        request = self.start(command)
        self.must(TEST_UNIT_READY)
        return request

    def send(self, command: Command, lun: int = 0) -> str:
        """Returns the first answer that is not a unit attention."""
        while (answer := self.start(command, lun).answer()).startswith("6/"):
            pass
        return answer

    def must(self, command: Command, lun: int = 0) -> None:
        same(self.send(command, lun), GOOD)

    def fetch(self, command: Command, lun: int = 0) -> Request:
        self.must(TEST_UNIT_READY, lun)
        request = self.start(command, lun)
        same(request.answer(), GOOD)
        return request

    def start_reset(self) -> threading.Thread:
        file = os.open(self.device(0), os.O_RDWR)
        how = struct.pack("i", SG_SCSI_RESET_DEVICE | SG_SCSI_RESET_NO_ESCALATE)
        return in_background(lambda: fcntl.ioctl(file, SG_SCSI_RESET, how))

    def designator(self, lun: int = 0, kind: int = 3) -> bytes:
        """A descriptor of VPD page 0x83. The default kind is the disk's NAA name."""
        rest = self.fetch(Command(b"\x12\x01\x83\x02\0\0", data_in=512), lun).data()[4:]
        while rest[1] & 15 != kind:
            rest = rest[4 + rest[3]:]
        return rest[:4 + rest[3]]

    def transport_id(self) -> bytes:
        return struct.pack(">BxH28s", 5, 28, self.name.encode())

    def register(self, key: int, flags: int = 0, lun: int = 0) -> None:
        self.must(reserve_out(REGISTER, 0, key, flags), lun)

    def reserve(self, key: int, flags: int = 0, lun: int = 0) -> None:
        """From now on, only registrants may write."""
        self.register(key, flags, lun)
        self.must(reserve_out(RESERVE, key), lun)

    def holder_key(self) -> int:
        return int.from_bytes(self.fetch(reserve_in(READ_RESERVATION, 24)).data()[8:16], "big")
