# SPDX-License-Identifier: GPL-2.0
"""Device-management datagrams (MADs) through ib_umad.

The layouts are those of rdma/ib_user_mad.h and of rdma-core's srp_daemon.
"""

import fcntl
import glob
import itertools
import os
import struct
from typing import NamedTuple, Optional

from .path import Port, read_line

CLASS_DEVICE_MANAGEMENT = 0x06
GET, SET, GET_RESPONSE = 0x01, 0x02, 0x81
CLASS_PORT_INFO, UNIT_INFO, PROFILE, SERVICE_ENTRIES = 0x01, 0x10, 0x11, 0x12
DATA_OFFSET = 64
SIZE = 256

_REGISTER_AGENT2 = 0xC0281B04
_GSI_QKEY = 0x80010000
_UMAD_HEADER_SIZE = 64


class Request(NamedTuple):
    """A MAD's header, and the byte that fills the rest."""

    attribute: int
    modifier: int = 0
    method: int = GET
    base_version: int = 1
    class_version: int = 1
    fill: int = 0

    def pack(self, transaction: int) -> bytes:
        header = struct.pack(">4B4xQH2xI", self.base_version,
                             CLASS_DEVICE_MANAGEMENT, self.class_version,
                             self.method, transaction, self.attribute,
                             self.modifier)
        return header.ljust(SIZE, bytes([self.fill]))


class Reply(NamedTuple):
    method: int
    status: int
    attribute: int
    modifier: int
    data: bytes


class Service(NamedTuple):
    """What an initiator needs to log in."""

    target_id: bytes
    service_id: int


def _node(port: Port) -> str:
    for entry in glob.glob("/sys/class/infiniband_mad/umad*"):
        if port == (read_line(entry + "/ibdev"),
                    int(read_line(entry + "/port"))):
            return "/dev/infiniband/" + os.path.basename(entry)
    raise FileNotFoundError(f"no umad device for {port}")


class Agent:
    """Sends requests from a port to a LID.

    reply_pkey_index is the partition in which the last reply came.
    """

    def __init__(self, port: Port, lid: int, pkey_index: int = 0) -> None:
        self.reply_pkey_index: Optional[int] = None
        self._pkey_index = pkey_index
        self._fd = os.open(_node(port), os.O_RDWR)
        self._lid = lid
        self._transactions = itertools.count(1)
        request = bytearray(struct.pack("=IIBB30x", 0, 1,
                                        CLASS_DEVICE_MANAGEMENT, 1))
        fcntl.ioctl(self._fd, _REGISTER_AGENT2, request)
        self._id = struct.unpack_from("=I", request)[0]

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def query(self, request: Request, timeout: float = 10) -> Optional[Reply]:
        """Return the reply, or None if none comes."""
        header = (struct.pack("=5I", self._id, 0, int(timeout * 1000), 0, 0) +
                  struct.pack(">IIH26x", 1, _GSI_QKEY, self._lid) +
                  struct.pack("=H6x", self._pkey_index))
        os.write(self._fd, header + request.pack(next(self._transactions)))
        packet = os.read(self._fd, _UMAD_HEADER_SIZE + SIZE)
        failed, pkey_index = struct.unpack_from("=4xI48xH", packet)
        if failed:
            return None
        self.reply_pkey_index = pkey_index
        mad = packet[_UMAD_HEADER_SIZE:]
        return Reply(*struct.unpack_from(">3xBH10xH2xI", mad),
                     mad[DATA_OFFSET:])

    def get(self, attribute: int, modifier: int = 0) -> bytes:
        reply = self.query(Request(attribute, modifier))
        if not reply or reply.status:
            raise OSError(f"attribute {attribute:#x} got {reply}")
        return reply.data

    def discover(self, slot: int = 1) -> Service:
        """Read a controller's first service, as an initiator does."""
        guid = self.get(PROFILE, slot)[:8]
        name, service_id = struct.unpack_from(
            ">40sQ", self.get(SERVICE_ENTRIES, slot << 16))
        extension = name.rstrip(b"\0").removeprefix(b"SRP.T10:").decode()
        return Service(bytes.fromhex(extension) + guid, service_id)
