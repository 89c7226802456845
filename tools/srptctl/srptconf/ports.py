# SPDX-License-Identifier: GPL-2.0
"""This machine's RDMA ports."""

import contextlib
from pathlib import Path
from typing import Iterator, NamedTuple

from .words import guid_of

RDMA_CLASS = Path("/sys/class/infiniband")


class RdmaPort(NamedTuple):
    wwn: str
    device: str
    number: str
    infiniband: bool
    netdevs: list[str]

    @property
    def label(self) -> str:
        return f"{self.device}/{self.number}"

    def is_named(self, wwn: str) -> bool:
        """An InfiniBand port keeps its GUID under any subnet prefix."""
        return guid_of(wwn) == guid_of(self.wwn) if self.infiniband else wwn == self.wwn


def netdevs_of(port: Path) -> Iterator[str]:
    # The attribute of a port that has no network device can't be read.
    with contextlib.suppress(OSError):
        yield (port / "gid_attrs/ndevs/0").read_text().strip()
    for number in port.parent.parent.glob("device/net/*/dev_port"):
        if int(number.read_text()) + 1 == int(port.name):
            yield number.parent.name


def rdma_ports() -> list[RdmaPort]:
    ports = []
    for path in sorted(RDMA_CLASS.glob("*/ports/*")):
        gid = (path / "gids/0").read_text().strip().replace(":", "")
        if int(gid, 16):
            infiniband = (path / "link_layer").read_text().strip() == "InfiniBand"
            ports.append(RdmaPort(f"ib.{gid}", path.parent.parent.name, path.name, infiniband,
                                  list(netdevs_of(path))))
    return ports
