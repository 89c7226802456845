# SPDX-License-Identifier: GPL-2.0
"""Where a login goes, and through which connection manager."""

import itertools
import socket
from typing import NamedTuple


def read_line(path: str) -> str:
    with open(path, encoding="ascii") as file:
        return file.read().strip()


def service_guid() -> int:
    """The service GUID of the target on this machine."""
    return int(
        read_line("/sys/module/ib_srpt/parameters/srpt_service_guid"), 16)


class Port(NamedTuple):
    """An RDMA port of this machine."""

    device: str
    number: int

    @classmethod
    def parse(cls, text: str) -> "Port":
        """Parse DEVICE/NUMBER."""
        device, number = text.split("/")
        return cls(device, int(number))

    def attribute(self, name: str) -> str:
        return read_line(
            f"/sys/class/infiniband/{self.device}/ports/{self.number}/{name}")

    @property
    def gid(self) -> bytes:
        return bytes.fromhex(self.attribute("gids/0").replace(":", ""))

    @property
    def lid(self) -> int:
        return int(self.attribute("lid"), 16)

    def pkey_index(self, pkey: int) -> int:
        """Where the subnet manager has put a P_Key in this port's table."""
        return next(index for index in itertools.count()
                    if int(self.attribute(f"pkeys/{index}"), 16) == pkey)


class Path(NamedTuple):
    """The addressing fields of struct srpi_request."""

    service_id: int
    src: bytes
    dst: bytes
    device: str = ""
    slid: int = 0
    dlid: int = 0
    pkey: int = 0xFFFF

    @property
    def uses_ib_cm(self) -> bool:
        return bool(self.device)


def ib_path(src: Port, dst: Port) -> Path:
    """An IB CM path between two cabled ports."""
    return Path(service_guid(), src.gid, dst.gid, src.device, src.lid, dst.lid)


def _address(text: str) -> bytes:
    mapped = text if ":" in text else "::ffff:" + text
    return socket.inet_pton(socket.AF_INET6, mapped)


def ip_path(dst: str, port: int, src: str = "::") -> Path:
    """An RDMA CM path to an IPv4 or IPv6 address."""
    return Path(port, _address(src), _address(dst))
