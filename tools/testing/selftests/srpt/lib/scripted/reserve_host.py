# SPDX-License-Identifier: GPL-2.0
"""Hosts that send reservation commands, and the ACLs that admit them."""

import contextlib
import os
import struct
import subprocess
from typing import Iterator, NamedTuple, Optional, Sequence

from fixture import FREE_LUN, HELD_LUN, Route, status, until
from reserve_model import CLEAR, CONFLICT, GOOD, IGNORE_KEY, MOVE, Request
from srpinit import iu, scsi
from srpinit.channel import local_login

READ_KEYS, READ_RESERVATION, REPORT_CAPABILITIES, READ_FULL_STATUS = range(4)
SRP = 4
RELATIVE_PORT_DESIGNATOR = 4


class Registration(NamedTuple):
    """A descriptor of READ FULL STATUS. Only a holder has a type."""

    port_id: bytes
    relative_port: int
    key: int
    type: int = 0


def new_port_id() -> bytes:
    """One with a GUID of its own, and an extension that is no subnet's prefix."""
    return b"\x0e" + os.urandom(7) + b"\xab" + os.urandom(7)


def transport_id(port_id: bytes) -> bytes:
    return struct.pack(">B7x16s", SRP, port_id)


def outcome_of(response: iu.Response) -> str:
    if response.status == scsi.CHECK_CONDITION:
        return bytes([response.sense_key or 0, *response.sense[12:14]]).hex("/")
    return {scsi.GOOD: GOOD, scsi.RESERVATION_CONFLICT: CONFLICT}[response.status]


class Host:
    """One I_T nexus, and one of its LUNs."""

    def __init__(self, route: Route, port_id: bytes, lun: int = FREE_LUN) -> None:
        self.route, self.port_id, self.lun = route, port_id, lun
        self.log_in()
        self.take_attentions()

    def take_attentions(self) -> None:
        self.channel.complete(iu.Command(scsi.TEST_UNIT_READY, lun=self.lun))

    def log_in(self) -> None:
        self.channel = self.route.login(local_login(self.port_id))
        self._session = max(int(session["id"]) for session in status("sessions"))

    def log_out(self) -> None:
        self.channel.close()
        until(lambda: not status("sessions", id=str(self._session)), "the session has ended")

    def reconnect(self) -> None:
        self.log_out()
        self.log_in()

    def run(self, cdb: bytes, data: bytes = b"", length: int = 0) -> str:
        command = iu.Command(cdb, lun=self.lun)
        if data:
            self.channel.poke(0, data)
            command = command._replace(data_out=self.channel.direct(0, len(data)))
        if length:
            command = command._replace(data_in=self.channel.direct(0, length))
        self._response = self.channel.execute(command)
        return outcome_of(self._response)

    def fetch(self, cdb: bytes, length: int) -> bytes:
        outcome = self.run(cdb, length=length)
        assert outcome == GOOD, outcome
        return self.channel.peek(0, length - self._response.in_residual) if length else b""

    def write(self) -> str:
        return self.run(scsi.write(0, scsi.BLOCK), bytes(scsi.BLOCK))

    def send(self, request: Request, named: Sequence["Host"] = ()) -> str:
        """PERSISTENT RESERVE OUT, with hosts for the nexuses that it names."""
        ids = b"".join(transport_id(host.port_id) for host in named)
        data = struct.pack(">QQ", request.key, request.action_key)
        if request.action == MOVE:
            data += struct.pack(">xBHI", request.unregister << 1 | request.aptpl,
                                named[0].relative_port(), len(ids)) + ids
        else:
            data += struct.pack(">4xB3x", bool(ids) << 3 | request.all_ports << 2 | request.aptpl)
            data += struct.pack(">I", len(ids)) + ids if ids else b""
        return self.run(struct.pack(">BBB2xIx", 0x5F, request.action, request.type, len(data)),
                        data)

    def must(self, *requests: Request) -> None:
        for request in requests:
            outcome = self.send(request)
            assert outcome == GOOD, (request, outcome)

    def report(self, action: int, length: int = 1024) -> bytes:
        return self.fetch(reserve_in(action, length), length)

    def keys(self) -> list[int]:
        return sorted(key for key, in struct.iter_unpack(">Q", self.report(READ_KEYS)[8:]))

    def full_status(self) -> list[Registration]:
        reply, found = self.report(READ_FULL_STATUS), []
        assert int.from_bytes(reply[4:8], "big") == len(reply) - 8, reply
        for key, flags, kind, port, length, name in struct.iter_unpack(">Q4xBB4xHI24s", reply[8:]):
            assert (flags, length, name) == (bool(kind), 24, transport_id(name[8:])), reply
            found.append(Registration(name[8:], port, key, kind))
        return sorted(found)

    def relative_port(self) -> int:
        page = self.fetch(scsi.vpd(0x83, 1024), 1024)[4:]
        while page[1] & 0x0F != RELATIVE_PORT_DESIGNATOR:
            page = page[4 + page[3]:]
        return int.from_bytes(page[6:8], "big")


def reserve_in(action: int, length: int) -> bytes:
    return struct.pack(">BB5xHx", 0x5E, action, length)


def foreign(*options: str) -> None:
    """Send PERSISTENT RESERVE OUT through tcm_loop."""
    foreign_attention()
    subprocess.run(["sg_persist", "--no-inquiry", "--out", *options, os.environ["LOOPBACK_SG"]],
                   check=True)


def foreign_attention() -> str:
    return subprocess.run(["sg_turs", "-v", os.environ["LOOPBACK_SG"]], check=False, text=True,
                          capture_output=True).stderr


def lio_full_status(device: str) -> bytes:
    """Return what LIO itself reports, to a disk of tcm_loop."""
    cdb = reserve_in(READ_FULL_STATUS, 1024).hex(" ").split()
    reply = subprocess.run(["sg_raw", "-b", "-r", "1024", device, *cdb], check=True,
                           capture_output=True).stdout
    return reply[:8 + int.from_bytes(reply[4:8], "big")]


@contextlib.contextmanager
def directory(path: str, link_to: Optional[str] = None) -> Iterator[str]:
    with contextlib.ExitStack() as stack:
        os.mkdir(path)
        stack.callback(os.rmdir, path)
        if link_to:
            os.symlink(link_to, f"{path}/link")
            stack.callback(os.unlink, f"{path}/link")
        yield path


@contextlib.contextmanager
def acl(route: Route, name: str, luns: Sequence[int] = (FREE_LUN, HELD_LUN)) -> Iterator[None]:
    """By default, LIO lists the LUN that the hosts don't use first."""
    with contextlib.ExitStack() as stack:
        path = stack.enter_context(directory(f"{route.tpg}/acls/{name}"))
        for lun in luns:
            stack.enter_context(directory(f"{path}/lun_{lun}", f"{route.tpg}/lun/lun_{lun}"))
        yield


def named_host(route: Route, lun: int = FREE_LUN) -> Host:
    return Host(route, route.initiator().port_id, lun)


@contextlib.contextmanager
def demo_mode(route: Route) -> Iterator[None]:
    with route.attribute("demo_mode_write_protect", 0), route.attribute("generate_node_acls", 1):
        yield


@contextlib.contextmanager
def cleared_afterwards(route: Route) -> Iterator[None]:
    """Leave FREE_LUN with no registration, and without APTPL."""
    try:
        yield
    finally:
        named_host(route).must(Request(IGNORE_KEY, 0, 1), Request(CLEAR, 1))
