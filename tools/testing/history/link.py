# SPDX-License-Identifier: GPL-2.0
"""One SRP connection, on which every request and result is recorded."""

import functools
import struct
from typing import Any, NamedTuple, Optional

import record
import stamps
from record import Event, Recorder
from srpinit import iu, scsi
from srpinit.channel import Channel, Rejected, local_login
from srpinit.device import Transport
from srpinit.path import Path, read_line

# The disks, by LUN. LUN 0 is left out because LIO makes one up while it is unmapped.
LUNS = {"iblock": 1, "fileio": 2}
RECEIVES = 4
# No write has more blocks than this.
LONGEST = 3

_SLOTS, _SLOT_SIZE = 32, 4096
_BULK_LBA, _BULK_SIZE = 2048, 512 << 10
# No request lives to see so many events that another's staging takes the same blocks.
_STAGING_LBA, _STAGINGS = 4096, 20000

_REGISTRANTS_ONLY = 5
_ACTIONS = {record.RESERVE: 1, record.PREEMPT: 4, record.PREEMPT_AND_ABORT: 5, record.REGISTER: 6}
_FUNCTIONS = {record.ABORT_TASK: iu.ABORT_TASK, record.ABORT_TASK_SET: iu.ABORT_TASK_SET,
              record.CLEAR_TASK_SET: iu.CLEAR_TASK_SET, record.LUN_RESET: iu.LUN_RESET}

_BUSY, _TASK_SET_FULL, _DATA_PROTECT, _MISCOMPARE = 0x08, 0x28, 0x7, 0xE
_BY_STATUS = {scsi.GOOD: record.GOOD, scsi.RESERVATION_CONFLICT: record.CONFLICT,
              _BUSY: record.REFUSED, _TASK_SET_FULL: record.REFUSED}
_BY_SENSE_KEY = {scsi.UNIT_ATTENTION: record.REFUSED, scsi.ILLEGAL_REQUEST: record.REFUSED,
                 _DATA_PROTECT: record.REFUSED, _MISCOMPARE: record.MISCOMPARE}


def _key(host: str) -> int:
    return int.from_bytes(host.encode(), "big")


def _staging_lba(stage: int) -> int:
    return _STAGING_LBA + stage % _STAGINGS * LONGEST


def _stamps(disk: str, write: Event) -> bytes:
    return b"".join(stamps.stamp(LUNS[disk], block, write.id) for block in write.blocks)


@functools.cache
def _designator(disk: str) -> bytes:
    """LIO makes it from the first digits of the serial number."""
    serial = read_line(f"/sys/kernel/config/target/core/{disk}_0/{disk}/wwn/vpd_unit_serial")
    return bytes.fromhex("010300106001405" + serial.split()[-1].replace("-", "")[:25])


def _writing(event: Event) -> tuple[bytes, bytes]:
    """The CDB and the Data-Out of a request that writes blocks."""
    lba, length = event.first_block, event.block_count * scsi.BLOCK
    if event.kind == record.STAGE:
        return scsi.write(_staging_lba(event.id), length), _stamps(event.other_disk, event)
    if event.kind == record.COPY:
        return scsi.copy(_designator(event.other_disk), _staging_lba(event.subject),
                         _designator(event.disk), lba, event.block_count)
    if event.kind == record.SWAP:
        old = stamps.stamp(LUNS[event.disk], lba, event.subject)
        return scsi.compare_and_write(lba), old + _stamps(event.disk, event)
    return scsi.write(lba, length), _stamps(event.disk, event)


def _outcome(response: iu.Response) -> tuple[str, str]:
    if response.code is not None:
        return ((record.GOOD, "") if response.code == iu.TMF_COMPLETE
                else (record.FAILED, f"(code {response.code})"))
    if response.sense_key is not None:
        return (_BY_SENSE_KEY.get(response.sense_key, record.FAILED),
                f"(sense key {response.sense_key:#x})")
    outcome = _BY_STATUS.get(response.status, record.FAILED)
    named = outcome in (record.GOOD, record.CONFLICT)
    return outcome, "" if named else f"(status {response.status:#x})"


class Nexus(NamedTuple):
    """One of a host's ways to the target."""

    host: str
    number: int
    path: Path

    @property
    def port_id(self) -> bytes:
        return _key(self.host).to_bytes(8, "big") + self.path.src[8:]

    def __str__(self) -> str:
        return f"{self.host}/{self.number}"


class Link:
    """Logs in, or raises Rejected. Only one thread may use it."""

    def __init__(self, nexus: Nexus, recorder: Recorder) -> None:
        self._recorder = recorder
        self._origin: dict[str, Any] = {"host": nexus.host, "path": nexus.number}
        event = recorder.begin(record.LOGIN, **self._origin)
        login = local_login(nexus.port_id)._replace(
            flags=iu.IMMEDIATE, iu_length=2 * _SLOT_SIZE, immediate_offset=iu.IMMEDIATE_OFFSET)
        transport = Transport(memory_size=_SLOTS * _SLOT_SIZE + _BULK_SIZE, depth=2 * _SLOTS)
        try:
            self.channel = Channel(nexus.path, login, transport, receive=False)
        except Rejected:
            recorder.end(event, record.REFUSED)
            raise
        self.channel.post_recv(RECEIVES)
        recorder.end(event)
        self._origin["connection"] = event.id
        self._free = [slot * _SLOT_SIZE for slot in range(_SLOTS)]
        self._offsets: dict[int, int] = {}
        # An event's ID is also its tag.
        self.pending: dict[int, Event] = {}

    @property
    def has_room(self) -> bool:
        return bool(self._free) and self.channel.credits > 0

    def _data_out(self, data: bytes, offset: int, immediate: bool) -> iu.Buffer:
        if immediate:
            return iu.immediate(data)
        self.channel.poke(offset, data)
        return self.channel.direct(offset, len(data))

    def _reserve_out(self, event: Event, offset: int) -> iu.Command:
        other = event.host if event.kind == record.REGISTER else event.victim
        data = struct.pack(">QQ8x", _key(event.host), _key(other))
        cdb = struct.pack(">BBB2xIx", 0x5F, _ACTIONS[event.kind], _REGISTRANTS_ONLY, len(data))
        return iu.Command(cdb, data_out=self._data_out(data, offset, False))

    def _command(self, event: Event, offset: int, immediate: bool) -> iu.Command:
        lba, length = event.first_block, event.block_count * scsi.BLOCK
        if event.kind == record.READ:
            self.channel.poke(offset, bytes(length))
            return self.channel.read_command(lba, length, offset=offset)
        if event.kind == record.BULK_READ:
            return self.channel.read_command(_BULK_LBA, _BULK_SIZE, offset=_SLOTS * _SLOT_SIZE)
        if event.kind == record.PROBE:
            return iu.Command(scsi.TEST_UNIT_READY)
        if event.kind in _ACTIONS:
            return self._reserve_out(event, offset)
        cdb, data = _writing(event)
        return iu.Command(cdb, data_out=self._data_out(data, offset, immediate))

    def send(self, kind: str, disk: str, immediate: bool = False, **fields: Any) -> Event:
        """@fields are those of the event."""
        event = self._recorder.begin(kind, disk=disk, **self._origin, **fields)
        self.pending[event.id] = event
        offset = self._offsets[event.id] = self._free.pop()
        request = (iu.TaskManagement(_FUNCTIONS[kind], event.subject or 0) if kind in _FUNCTIONS
                   else self._command(event, offset, immediate))
        self.channel.submit(request._replace(lun=LUNS[disk]), event.id)
        return event

    def _retire(self, event: Event) -> None:
        del self.pending[event.id]
        self._free.append(self._offsets.pop(event.id))

    def _retire_aborted(self, function: Event) -> None:
        """The channel takes a later answer to one of these for a protocol error."""
        for event in list(self.pending.values()):
            in_set = (function.kind in record.SET_ABORTS and event.kind not in _FUNCTIONS
                      and event.disk == function.disk and event.id < function.id)
            if in_set or event.id == function.subject:
                self.channel.outstanding.remove(event.id)
                self._retire(event)

    def _read_values(self, read: Event) -> list[int]:
        data = self.channel.peek(self._offsets[read.id], read.block_count * scsi.BLOCK)
        return stamps.values(LUNS[read.disk], read.blocks, data)

    def receive(self, timeout: float) -> Optional[Event]:
        """Return the next request to be answered, if there is one in time."""
        try:
            self.channel.process(timeout)
        except TimeoutError:
            return None
        if not self.channel.responses:
            return None
        response = self.channel.responses.pop()
        event = self.pending[response.tag]
        outcome, event.detail = _outcome(response)
        self._recorder.end(event, outcome)
        if outcome == record.GOOD and event.kind == record.READ:
            event.values = self._read_values(event)
        self._retire(event)
        if outcome == record.GOOD and event.kind in _FUNCTIONS:
            self._retire_aborted(event)
        return event
