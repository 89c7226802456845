# SPDX-License-Identifier: GPL-2.0
"""What the scripted cases see of the export that lib/initiator.sh makes."""

import contextlib
import itertools
import mmap
import os
import subprocess
import time
from typing import Callable, Iterator, Optional

from srpinit import iu, scsi
from srpinit.channel import Channel, Rejected, local_login
from srpinit.device import TIMEOUT, Transport
from srpinit.path import Path, Port, ib_path, ip_path, read_line

# LUNs 0 and 1 are two devices over the same blocks, and LUN 0 is the one to
# hold. So a write to LUN 1 can overtake one to LUN 0, as a retry can overtake
# its original on a backend with several queues.
HELD_LUN, FREE_LUN = 0, 1
_DEVICES = {HELD_LUN: "srpt-held", FREE_LUN: "srpt-free"}
_BACKING = "/dev/ram0"

_STATUS = "/sys/kernel/debug/ib_srpt/"
_PARAMETERS = "/sys/module/ib_srpt/parameters/"

# How long to watch for something that must not happen. A slow machine can
# make a broken target pass, but never a correct one fail.
QUIET = 0.3

TEST_UNIT_READY = iu.Command(scsi.TEST_UNIT_READY)

# The RAM disk of Linux 6.1 can't discard, so LIO offers no UNMAP there.
CAN_UNMAP = os.path.exists(_BACKING) and read_line("/sys/block/ram0/queue/discard_max_bytes") != "0"

_extensions = itertools.count(os.getpid() << 16)


def same(actual: object, expected: object) -> None:
    assert actual == expected, f"{actual!r:.200}, not {expected!r:.200}"


def until(condition: Callable[[], object], what: str,
          timeout: float = TIMEOUT) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.01)


def store(path: str, value: object) -> None:
    with open(path, "w", encoding="ascii") as file:
        file.write(str(value))


@contextlib.contextmanager
def setting(path: str, value: object) -> Iterator[None]:
    before = read_line(path)
    store(path, value)
    try:
        yield
    finally:
        store(path, before)


def parameter(name: str) -> int:
    return int(read_line(_PARAMETERS + name))


def with_parameter(name: str, value: int) -> contextlib.AbstractContextManager:
    return setting(_PARAMETERS + name, value)


def status(name: str, **match: str) -> list[dict[str, str]]:
    """The records of a status file that have the given values."""
    with open(_STATUS + name, encoding="ascii") as file:
        records = [dict(field.split("=", 1) for field in line.split())
                   for line in file]
    return [record for record in records if match.items() <= record.items()]


def total(name: str, key: str, **match: str) -> int:
    return sum(int(record[key]) for record in status(name, **match))


def dmsetup(*words: str) -> str:
    return subprocess.check_output(["dmsetup", "--noudevsync", *words], text=True).strip()


@contextlib.contextmanager
def backend_held(lun: int | str = HELD_LUN) -> Iterator[None]:
    """Keep all I/O to a LUN, or to the dm device of that name, in the backend."""
    device = _DEVICES.get(lun, lun)
    dmsetup("suspend", "--nolockfs", device)
    try:
        yield
    finally:
        dmsetup("resume", device)


def on_disk(lba: int, length: int) -> bytes:
    """Read the backing store, without the target's help."""
    fd = os.open(_BACKING, os.O_RDONLY | os.O_DIRECT)
    with mmap.mmap(-1, length) as aligned:
        os.preadv(fd, [aligned], lba * scsi.BLOCK)
        os.close(fd)
        return aligned[:]


def verify_io(channel: Channel, lba: int = 0, length: int = 4096) -> None:
    data = os.urandom(length)
    channel.write(lba, data, FREE_LUN)
    same(on_disk(lba, length), data)
    same(channel.read(lba, length, FREE_LUN), data)


def all_credits(channel: Channel) -> None:
    """With nothing outstanding, the initiator holds what it began with."""
    same(channel.credits, channel.accepted.credits)


def good(channel: Channel, tags: list[int]) -> None:
    for tag in tags:
        same(channel.wait(tag).status, scsi.GOOD)


def answered(channel: Channel, tag: int) -> bool:
    channel.drain(QUIET)
    return tag not in channel.outstanding


def barrier(channel: Channel) -> None:
    """Return when the target has taken in all earlier writes and commands."""
    channel.complete(channel.write_command(1024, bytes(scsi.BLOCK), FREE_LUN,
                                           offset=channel.memory_size - 512))


def stall(channel: Channel) -> int:
    """Block the target's send queue, on a channel that posted no receive."""
    return channel.submit(TEST_UNIT_READY._replace(lun=FREE_LUN))


class Route:
    """A portal group and a way to it.

    It is written TPG,ib,DEVICE/PORT,DEVICE/PORT or TPG,ip,ADDRESS,PORT.
    """

    def __init__(self, text: str) -> None:
        self.tpg, kind, first, second = text.split(",")
        self.path: Path
        if kind == "ib":
            self.source, self.target = Port.parse(first), Port.parse(second)
            self.path = ib_path(self.source, self.target)
        else:
            self.path = ip_path(first, int(second))
        self._channels: list[Channel] = []
        self._acls: list[str] = []

    def admit(self, name: bytes) -> None:
        """Give a port ID or a GID an ACL with both LUNs."""
        acl = f"{self.tpg}/acls/0x{name.hex()}"
        os.mkdir(acl)
        self._acls.append(acl)
        for lun in HELD_LUN, FREE_LUN:
            os.mkdir(f"{acl}/lun_{lun}")
            os.symlink(f"{self.tpg}/lun/lun_{lun}", f"{acl}/lun_{lun}/map")

    def acl_of(self, login: iu.Login) -> str:
        return f"{self.tpg}/acls/0x{login.port_id.hex()}"

    def new_id(self) -> bytes:
        return next(_extensions).to_bytes(8, "big") + self.path.src[8:]

    def initiator(self, **fields: int) -> iu.Login:
        """The login of a new initiator that has an ACL."""
        login = local_login(self.new_id())._replace(**fields)
        self.admit(login.port_id)
        return login

    def login(self, login: Optional[iu.Login] = None,
              transport: Transport = Transport(), **options: bool) -> Channel:
        """A channel that lasts until disconnect()."""
        channel = Channel(self.path, login or self.initiator(), transport,
                          **options)
        self._channels.append(channel)
        return channel

    def refusal(self, login: iu.Login) -> Optional[int]:
        try:
            self.login(login)
        except Rejected as rejected:
            same(rejected.iu.tag, login.tag)
            return rejected.reason
        raise AssertionError("the login was accepted")

    def attribute(self, name: str,
                  value: int) -> contextlib.AbstractContextManager:
        return setting(f"{self.tpg}/attrib/{name}", value)

    def disconnect(self) -> None:
        while self._channels:
            self._channels.pop().close()

    def remove_acls(self) -> None:
        while self._acls:
            acl = self._acls.pop()
            for lun in HELD_LUN, FREE_LUN:
                os.unlink(f"{acl}/lun_{lun}/map")
                os.rmdir(f"{acl}/lun_{lun}")
            os.rmdir(acl)


def gone(login: iu.Login, timeout: float = TIMEOUT) -> None:
    until(lambda: not status("sessions", initiator_id=login.port_id.hex()),
          "the session has ended", timeout)
