# SPDX-License-Identifier: GPL-2.0
"""The controls of the export that order/history.sh makes: ACLs, cables and disks."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from typing import Iterator

from fixture import Route, store, until
from link import LUNS, Nexus
from srpinit.path import read_line


class Portal:
    """A portal group and the cable that leads to it."""

    def __init__(self, route: str) -> None:
        self._route = Route(route)
        self.tpg, self.path = self._route.tpg, self._route.path
        self.number = self._route.target.number
        self._plugged = True
        self._plug_lock = threading.Lock()

    def mapping(self, nexus: Nexus, disk: str) -> str:
        return f"{self._acl(nexus)}/lun_{LUNS[disk]}"

    def _acl(self, nexus: Nexus) -> str:
        return f"{self.tpg}/acls/0x{nexus.port_id.hex()}"

    def map(self, nexus: Nexus, disk: str) -> None:
        os.mkdir(self.mapping(nexus, disk))
        os.symlink(f"{self.tpg}/lun/lun_{LUNS[disk]}", f"{self.mapping(nexus, disk)}/map")

    def unmap(self, nexus: Nexus, disk: str) -> None:
        os.unlink(f"{self.mapping(nexus, disk)}/map")
        os.rmdir(self.mapping(nexus, disk))

    def admit(self, nexus: Nexus) -> None:
        os.mkdir(self._acl(nexus))
        for disk in LUNS:
            self.map(nexus, disk)

    def expel(self, nexus: Nexus) -> None:
        """LIO removes an ACL only when the last command of its sessions has ended."""
        for disk in LUNS:
            self.unmap(nexus, disk)
        os.rmdir(self._acl(nexus))

    @contextlib.contextmanager
    def steady(self) -> Iterator[bool]:
        """Say whether the cable is in, and keep it so.

        A login that waited for a pulled cable would hold up the whole initiator module.
        """
        with self._plug_lock:
            yield self._plugged

    def _sweep(self) -> bool:
        os.kill(int(read_line(f"/run/softib/{self.number}/pid")), signal.SIGHUP)
        time.sleep(0.2)
        return all(port.attribute("state").endswith("ACTIVE")
                   for port in (self._route.source, self._route.target))

    @contextlib.contextmanager
    def unplugged(self) -> Iterator[None]:
        link = f"/sys/kernel/debug/softib/{self._route.target.device}/port{self.number}/link"
        with self._plug_lock:
            self._plugged = False
        store(link, 0)
        try:
            yield
        finally:
            store(link, 1)
            until(self._sweep, "the subnet manager has brought the link up")
            self._plugged = True


@contextlib.contextmanager
def _dmsetup(disk: str, do: list[str], undo: list[str]) -> Iterator[None]:
    def run(command: str, *arguments: str) -> None:
        subprocess.run(["dmsetup", "--noudevsync", command, f"history-{disk}", *arguments],
                       check=True)

    run(*do)
    try:
        yield
    finally:
        run(*undo)


def medium(disk: str, length: int) -> bytes:
    """The start of the disk, as a power cut would leave it now."""
    name = f"volatile{list(LUNS).index(disk)}"
    with open(f"/sys/kernel/debug/volatile_disk/{name}/medium", "rb", buffering=0) as file:
        return file.read(length)


def stalled(disk: str) -> contextlib.AbstractContextManager:
    return _dmsetup(disk, ["suspend", "--nolockfs"], ["resume"])


def reordering(disk: str) -> contextlib.AbstractContextManager:
    """Some writes take a slow way to the disk, and other I/O passes them."""
    return _dmsetup(disk, ["message", "0", "switch_group 2"], ["message", "0", "switch_group 1"])
