# SPDX-License-Identifier: GPL-2.0
"""Finds out whether two paths lead to the same blocks.

Neither the order of commands nor a reservation reaches from one backstore to another. LIO's
exclusive open does not prevent that pair, since images and loop devices claim nothing.
"""

import os
import stat
from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from .config import disk_id, is_on_path
from .files import Json
from .identity import attribute, identity_of, of_device, output_of, sysfs_of
from .storage import held_device, record_of
from .words import SECTOR, refuse

END = 1 << 64


class Extent(NamedTuple):
    """These are bytes of a file, or of a device that is more than a window on another."""

    name: str
    start: int
    end: int
    path: Path  # the file, or the device in sysfs

    def overlaps(self, other: "Extent") -> bool:
        return self.name == other.name and self.start < other.end and other.start < self.end

    def contains(self, other: "Extent") -> bool:
        return self.name == other.name and self.start <= other.start and other.end <= self.end


class Footprint(NamedTuple):
    own: list[Extent]
    # The blocks are somewhere in these, as a thin volume's are in its pool's.
    beneath: list[Extent]

    def lies_in(self, other: "Footprint") -> bool:
        return any(outer.contains(inner) for outer in other.own for inner in self.beneath)

    def meets(self, other: "Footprint") -> bool:
        return (any(one.overlaps(another) for one in self.own for another in other.own)
                or self.lies_in(other) or other.lies_in(self))


def name_of(device: Path) -> str:
    """Each path to a SCSI disk, and each mapping of an RBD image, is a device of its own."""
    remote = any((device / file).exists() for file in ("wwid", "device/wwid", "device/image_id"))
    return remote and of_device(device) or device.name


class Stack:
    """This is how the block devices lie on one another at one moment."""

    @cached_property
    def tables(self) -> dict[str, list[list[str]]]:
        tables: dict[str, list[list[str]]] = {}
        for line in output_of("dmsetup", "table").splitlines():
            name, _, segment = line.partition(": ")
            tables.setdefault(name, []).append(segment.split())
        return tables

    def linear_segments(self, device: Path) -> list[list[str]]:
        name = attribute(device, "dm/name")
        table = self.tables.get(name, []) if name else []
        return table if all(segment[2:3] == ["linear"] for segment in table) else []

    def of_path(self, path: Path, start: int = 0, end: int = END) -> Iterator[Extent]:
        try:
            status = path.stat()
        except OSError:
            yield Extent(os.path.realpath(path), start, end, path)
            return
        if stat.S_ISBLK(status.st_mode):
            yield from self.of_device(sysfs_of(status.st_rdev), start, end)
        else:
            yield Extent(f"{status.st_dev}:{status.st_ino}", start, end, path)

    def of_device(self, device: Path, start: int = 0, end: int = END) -> Iterator[Extent]:
        if (device / "partition").exists():
            first, size = (int(attribute(device, name)) * SECTOR for name in ("start", "size"))
            yield from self.of_device(device.parent, first + start, first + min(end, size))
        elif file := attribute(device, "loop/backing_file"):
            first, size = (int(attribute(device, f"loop/{name}"))
                           for name in ("offset", "sizelimit"))
            yield from self.of_path(Path(file), first + start, first + min(end, size or END))
        elif segments := self.linear_segments(device):
            for place, length, _, below, offset in segments:
                low, size, first = (int(word) * SECTOR for word in (place, length, offset))
                if start < low + size and low < end:
                    yield from self.of_device(Path("/sys/dev/block", below).resolve(),
                                              first + max(start - low, 0),
                                              first + min(end - low, size))
        else:
            yield Extent(name_of(device), start, end, device)

    def under(self, extent: Extent) -> Iterator[Extent]:
        if extent.path.is_file():
            devices = [sysfs_of(extent.path.stat().st_dev)]
        else:
            devices = [link.resolve() for link in extent.path.glob("slaves/*")]
        for device in filter(Path.exists, devices):
            yield from self.of_device(device)

    def footprint(self, extents: Iterable[Extent]) -> Footprint:
        own = list(extents)
        beneath: set[Extent] = set()
        waiting = list(own)
        while waiting:
            found = set(self.under(waiting.pop())) - beneath
            beneath |= found
            waiting += found
        return Footprint(own, list(beneath))

    def of_disk(self, disk: Json) -> Footprint:
        device = held_device(disk)
        return self.footprint(self.of_device(device) if device else self.of_path(Path(disk["dev"])))


def check_not_exported(path: Path, disks: Iterable[Json], dormant: Iterable[str],
                       records: Json) -> None:
    """An image that has moved, or a saved volume under a new name, is known by its identity."""
    stack, absent = Stack(), set(dormant)
    wanted = stack.footprint(stack.of_path(path))
    identities = {identity_of(path),
                  *(identity_of(extent.path) for extent in wanted.own + wanted.beneath)} - {None}
    for disk in (disk for disk in disks if disk.get("dev")):
        recorded = is_on_path(disk) and not held_device(disk) and record_of(records, disk)
        if recorded and recorded["identity"] in identities or wanted.meets(stack.of_disk(disk)):
            name = disk_id(disk)
            refuse(f"{path} is {'saved' if name in absent else 'exported'} as {name} now, "
                   "in whole or in part")
