# SPDX-License-Identifier: GPL-2.0
"""Which disks a host may know by each LUN number.

A host keeps its device for a LUN that has been unmapped, also while it is logged out, and
sends that device's writes to whichever disk gets the number next. Nothing tells the target
when a host lets go. So each mapping is noted while it exists, and the note outlives it,
whoever deletes it and however.
"""

import copy
from collections import defaultdict
from typing import Iterable, Iterator, NamedTuple

from . import hints
from .config import Config, Port, disk_id, host_of
from .files import Json
from .ledger import are_numbers, read_ledger
from .pair import DESCRIPTION, read_pair
from .words import guid_of, naa_of, refuse, say

# A higher number breaks rtslib.
MAX_LUN = 255


class Mapping(NamedTuple):
    port: Port
    acl: Json
    number: int
    disk: Json

    @property
    def key(self) -> tuple[str, str, int, str]:
        return self.port.wwn, self.acl["node_wwn"], self.number, serial_of(self.disk)


def serial_of(disk: Json) -> str:
    """A device that is passed through may have none of LIO's."""
    return str(disk.get("wwn") or disk.get("dev") or disk["name"])


def all_mappings(config: Config) -> Iterator[Mapping]:
    disks = config.disks
    return (Mapping(port, acl, mapping["index"], disks[disk])
            for port, acl in config.acls() for disk, mapping in port.mappings(acl))


def new_mappings(before: Config, after: Config) -> list[Mapping]:
    old = {mapping.key for mapping in all_mappings(before)}
    return [mapping for mapping in all_mappings(after) if mapping.key not in old]


def check_names(config: Config, new: list[Mapping]) -> None:
    """Multipath joins the devices that have one NAA name, and spreads the writes over them."""
    named: dict[tuple[str, str], dict[str, Json]] = defaultdict(dict)
    for _, acl, _, disk in all_mappings(config) if new else ():
        if disk.get("wwn"):
            named[host_of(acl), naa_of(disk["wwn"])][disk_id(disk)] = disk
    for _, acl, _, disk in (mapping for mapping in new if mapping.disk.get("wwn")):
        naa = naa_of(disk["wwn"])
        for twin in named[host_of(acl), naa].values():
            if twin is not disk:
                refuse(f"{host_of(acl)} would take {disk['name']} and {twin['name']} for one disk, "
                       f"naa.{naa}, since only the hex digits of a serial number count; "
                       "make one of them again in targetcli, with another wwn")


class KnownLuns:
    """The notes go by the host's name and by each ACL's, since either may be replaced."""

    def __init__(self, numbers: Json) -> None:
        self.numbers = copy.deepcopy(numbers)
        self.running: set[str] = set()

    def add(self, names: Iterable[str], number: int, disks: dict[str, str]) -> None:
        for name in names:
            self.numbers.setdefault(name, {}).setdefault(str(number), {}).update(disks)

    def note_disk(self, acl: Json, number: int, disk: Json) -> None:
        self.add((acl["node_wwn"], host_of(acl)), number, {serial_of(disk): str(disk["name"])})

    def note(self, config: Config) -> "KnownLuns":
        for mapping in all_mappings(config):
            self.note_disk(mapping.acl, mapping.number, mapping.disk)
        return self

    def share(self, host: str, names: list[str]) -> None:
        """A host that is removed may come back under any name by which it has logged in."""
        for number, disks in list(self.numbers.get(host, {}).items()):
            self.add(names, int(number), disks)

    def names_for(self, acl: Json) -> set[str]:
        """An ACL that has gone may have been another spelling of the same port."""
        wwn = acl["node_wwn"]
        return {name for name in self.numbers if name in (wwn, host_of(acl))
                or name.startswith("ib.") and name not in self.running
                and guid_of(name) == guid_of(wwn)}

    def settle(self, running: Config) -> None:
        """Once a number leads to one disk on every path, its former disks are past protecting."""
        self.note(running)
        self.running = {name for _, acl in running.acls()
                        for name in (acl["node_wwn"], host_of(acl))}
        disks, paths = running.disks, defaultdict(list)
        for port, acl in running.acls():
            luns = {(str(mapping["index"]), serial_of(disks[disk]), disks[disk]["name"])
                    for disk, mapping in port.mappings(acl)}
            for name in self.names_for(acl):
                paths[name].append(luns)
        for name, each in paths.items():
            for number, serial, disk in set.intersection(*each):
                self.numbers[name][number] = {serial: disk}

    def of(self, acls: Iterable[Json]) -> dict[int, dict[str, str]]:
        """Return the names of the disks by their serial numbers, for each LUN number."""
        found: dict[int, dict[str, str]] = defaultdict(dict)
        for name in {name for acl in acls for name in self.names_for(acl)}:
            for number, disks in self.numbers[name].items():
                found[int(number)].update(disks)
        return found

    def barred(self, acls: Iterable[Json], disk: Json) -> set[int]:
        return {number for number, disks in self.of(acls).items()
                if disks.keys() - {serial_of(disk)}}

    def check(self, mappings: Iterable[Mapping]) -> None:
        known: dict[str, dict[int, dict[str, str]]] = {}
        stale = set()
        for _, acl, number, disk in mappings:
            if acl["node_wwn"] not in known:
                known[acl["node_wwn"]] = self.of([acl])
            stale |= {(host_of(acl), number, name, serial)
                      for serial, name in known[acl["node_wwn"]][number].items()
                      if serial != serial_of(disk)}
        for host, _, _, serial in sorted(stale):
            for line in hints.how_to_forget(naa_of(serial), [host]):
                say(line)
        if stale:
            refuse(", and ".join(f"{host} may still know LUN {number} as {name}"
                                 for host, number, name, _ in sorted(stale))
                   + "; a write for the old disk would land on the new one. Make the host forget "
                   "it, with the lines above or by a reboot, and then add --force")


def recall(saved: Config) -> KnownLuns:
    """What is saved may still have a mapping that targetcli has deleted."""
    numbers = read_ledger()["numbers"]
    if not DESCRIPTION.exists():
        return KnownLuns(numbers).note(saved)
    pair = read_pair()
    numbers = pair.data.get("numbers", numbers)
    if not are_numbers(numbers):
        refuse(f'{DESCRIPTION} is damaged (its "numbers"); copy it from the other gateway')
    return KnownLuns(numbers).note(Config({
        "storage_objects": [{**disk, "plugin": "block"} for disk in pair.disks.values()],
        "targets": [{"fabric": "srpt", "wwn": wwn, "tpgs": [tpg]}
                    for wwn, tpg in pair.tpgs(pair.sides[0]).items()]}, []))
