# SPDX-License-Identifier: GPL-2.0
"""An SRP channel that keeps the books: credits, tags and what has arrived."""

import itertools
from typing import Optional, Sequence, Union

from . import iu, scsi
from .device import TIMEOUT, Connection, Transport
from .path import Path, service_guid

Request = Union[iu.Command, iu.TaskManagement]

# Tags are unique across channels, as they must be within a nexus.
_tags = itertools.count(1)


class ProtocolError(Exception):
    """The target sent something that it must not."""


class Rejected(Exception):
    """A refused login. Without an SRP_LOGIN_REJ, reason is None."""

    def __init__(self, cm_reason: int, data: bytes) -> None:
        self.iu = iu.LoginReject.parse(data)
        self.reason = (self.iu.reason if self.iu.opcode == iu.LOGIN_REJ
                       else None)
        super().__init__(f"rejected {self.reason:#x}" if self.reason
                         else f"rejected by the CM, reason {cm_reason}")


def local_login(port_id: bytes) -> iu.Login:
    """A plain login to the target on this machine."""
    return iu.Login(port_id, service_guid().to_bytes(8, "big") * 2)


class Channel(Connection):
    """Logs in, or raises Rejected.

    A response to a tag that is not outstanding raises ProtocolError.
    With establish=False the RTU is withheld, and with receive=False no
    receive is posted until post_recv().
    """

    def __init__(self, path: Path, login: iu.Login,
                 transport: Transport = Transport(), *,
                 establish: bool = True, receive: bool = True) -> None:
        data = login.for_ib_cm() if path.uses_ib_cm else login.for_rdma_cm()
        super().__init__(path, data, transport)
        if self.reply.cm_reject:
            self.close()
            raise Rejected(self.reply.cm_reject, self.reply.data)
        self.accepted = iu.LoginResponse.parse(self.reply.data)
        self.login = login
        self.memory_size = transport.memory_size
        self.credits = self.accepted.credits
        self.outstanding: list[int] = []
        self.responses: list[iu.Response] = []
        self.credit_requests = 0
        if receive:
            self.post_recv(transport.depth)
        if establish:
            self.establish()

    def __enter__(self) -> "Channel":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def region(self, offset: int, length: int) -> iu.Region:
        return iu.Region(self.reply.va + offset, self.reply.rkey, length)

    def direct(self, offset: int, length: int) -> iu.Buffer:
        return iu.direct(self.region(offset, length))

    def indirect(self, regions: Sequence[iu.Region], table_offset: int,
                 in_iu: Optional[int] = None) -> iu.Buffer:
        """Store a table, and copy @in_iu entries (default all) to the IU."""
        table = iu.table(regions)
        self.poke(table_offset, table)
        return iu.indirect(self.region(table_offset, len(table)),
                           sum(region.length for region in regions),
                           regions[:in_iu])

    def submit(self, request: Request, tag: Optional[int] = None,
               length: Optional[int] = None) -> int:
        """Send @request, cut or padded to @length, credit or not."""
        tag = next(_tags) if tag is None else tag
        data = request.pack(tag)
        self.send(data if length is None else
                  data[:length].ljust(length, b"\0"))
        self.credits -= 1
        self.outstanding.append(tag)
        return tag

    def process(self, timeout: float = TIMEOUT) -> None:
        """Take one IU from the target."""
        data = self.recv(timeout)
        self.post_recv()
        delta, tag = iu.credits_and_tag(data)
        self.credits += delta
        if data[0] == iu.CRED_REQ:
            self.credit_requests += 1
            self.send(iu.bare(iu.CRED_RSP, tag))
        elif data[0] == iu.RSP and tag in self.outstanding:
            self.outstanding.remove(tag)
            self.responses.append(iu.Response.parse(data))
        else:
            raise ProtocolError(f"unexpected IU {data.hex()}")

    def drain(self, quiet: float = 0) -> None:
        """Take IUs until none has come for @quiet seconds."""
        try:
            while True:
                self.process(quiet)
        except TimeoutError:
            pass

    def wait(self, tag: int, timeout: float = TIMEOUT) -> iu.Response:
        while True:
            for response in self.responses:
                if response.tag == tag:
                    self.responses.remove(response)
                    return response
            self.process(timeout)

    def wait_closed(self) -> None:
        """Take IUs until the target disconnects through the CM."""
        try:
            while True:
                self.process()
        except ConnectionResetError:
            pass

    def execute(self, request: Request) -> iu.Response:
        return self.wait(self.submit(request))

    def complete(self, command: iu.Command) -> None:
        """Run a command that must succeed, past any unit attention."""
        response = self.execute(command)
        while response.sense_key == scsi.UNIT_ATTENTION:
            response = self.execute(command)
        if response.status != scsi.GOOD or response.flags:
            raise ProtocolError(f"{command.cdb.hex()} got {response}")

    def write_command(self, lba: int, data: bytes, lun: int = 0,
                      offset: int = 0) -> iu.Command:
        """Store @data at @offset, and return the command that writes it."""
        self.poke(offset, data)
        return iu.Command(scsi.write(lba, len(data)), lun=lun,
                          data_out=self.direct(offset, len(data)))

    def read_command(self, lba: int, length: int, lun: int = 0,
                     offset: int = 0) -> iu.Command:
        return iu.Command(scsi.read(lba, length),
                          self.direct(offset, length), lun=lun)

    def write(self, lba: int, data: bytes, lun: int = 0) -> None:
        self.complete(self.write_command(lba, data, lun))

    def read(self, lba: int, length: int, lun: int = 0) -> bytes:
        self.poke(0, bytes(length))
        self.complete(self.read_command(lba, length, lun))
        return self.peek(0, length)
