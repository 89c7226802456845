# SPDX-License-Identifier: GPL-2.0
"""One path of a host that logs in and reconnects as ib_srp does."""

import contextlib
from typing import Optional

from fixture import Route
from srpinit import iu
from srpinit.channel import Channel, Rejected
from srpinit.device import Transport
from srpinit.path import Path, ip_path

IU_LENGTH = iu.IMMEDIATE_OFFSET + 8192
SMALL = Transport(memory_size=4096, depth=1)


class LinuxHost:
    def __init__(self, route: Route, path: Optional[Path] = None,
                 transport: Transport = SMALL) -> None:
        self._path, self._transport = path or route.path, transport
        self._login = route.initiator(iu_length=IU_LENGTH, immediate_offset=iu.IMMEDIATE_OFFSET)
        self._count = 0
        self.channels: list[Channel] = []

    @property
    def depth(self) -> int:
        return min(channel.accepted.credits for channel in self.channels) - 1

    def _open(self, count: int) -> int:
        with contextlib.suppress(Rejected):
            while len(self.channels) < count:
                flags = iu.IMMEDIATE | (iu.MULTICHANNEL if self.channels else 0)
                self.channels.append(Channel(self._path, self._login._replace(flags=flags),
                                             self._transport))
        return len(self.channels)

    def log_in(self, cpus: int) -> int:
        """Return how many channels it got, with which it is content."""
        self._count = self._open(cpus)
        return self._count

    def log_out(self) -> None:
        while self.channels:
            self.channels.pop().close()

    def reconnect(self) -> bool:
        """This needs every channel that the login got."""
        self.log_out()
        return self._open(self._count) == self._count


def crowd(routes: list[Route], paths: int) -> list[LinuxHost]:
    """Each host has a path on both of the networks that scripted_crowd makes."""
    return [LinuxHost(routes[network], ip_path(f"198.18.{network}.1",
                                               routes[network].path.service_id,
                                               f"198.18.{network}.{10 + host}"))
            for host, network in (divmod(path, 2) for path in range(paths))]
