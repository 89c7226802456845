# SPDX-License-Identifier: GPL-2.0
"""A configuration in the form in which rtslib saves it, seen as disks, ports and hosts."""

import copy
import itertools
from dataclasses import dataclass
from typing import Iterable, Iterator, Optional

from .files import Json
from .words import LINK_LOCAL, covers, gid_or_none, guid_of, is_port_id, plain, refuse

BACKSTORES = "/backstores/"
ALL_DISKS = BACKSTORES + "all"
DEFAULT_GROUP = "default_tg_pt_gp"
OPTIMIZED, NON_OPTIMIZED, STANDBY = 0, 1, 2
# Linux would make a standby path active again if the group were explicit too.
DRAINABLE = {"alua_access_type": 1, "nonop_delay_msecs": 0}


def disk_id(disk: Json) -> str:
    plugin = {"iblock": "block", "rd_mcp": "ramdisk"}.get(disk["plugin"], disk["plugin"])
    return f"{BACKSTORES}{plugin}/{disk['name']}"


def is_on_path(disk: Json) -> bool:
    return disk["plugin"] in ("block", "iblock", "fileio")


def first_free(used: Iterable[int], start: int = 0) -> int:
    taken = set(used)
    return next(number for number in itertools.count(start) if number not in taken)


def host_of(acl: Json) -> str:
    """ESXi has another port ID for each target, so an untagged host goes by its GID."""
    wwn = acl["node_wwn"]
    return acl.get("tag") or (f"ib.{LINK_LOCAL}{guid_of(wwn)}" if is_port_id(wwn) else wwn)


def check_no_rival(wwn: str, host: str, acls: Iterable[Json]) -> None:
    """Of two ACLs that match a login only one counts, so the other's host would lose it."""
    for acl in acls:
        name = acl["node_wwn"]
        if host_of(acl) != host and (covers(wwn, name) or covers(name, wwn)):
            refuse(f"{wwn} belongs to {host_of(acl)} already"
                   + ("" if name == wwn else f", as {name}"))


def is_blocked(acl: Json) -> bool:
    return bool(acl.get("attributes", {}).get("blocked"))


@dataclass
class Port:
    """A TPG, of which an SRP target has one."""

    fabric: str
    wwn: str
    tpg: Json

    @property
    def luns(self) -> list[Json]:
        return self.tpg.setdefault("luns", [])

    @property
    def acls(self) -> list[Json]:
        return self.tpg.setdefault("node_acls", [])

    @property
    def in_demo_mode(self) -> bool:
        return bool(self.tpg.get("attributes", {}).get("generate_node_acls"))

    @property
    def write_back(self) -> list[str]:
        """Return the IDs of the disks that are write-back by name, or ALL_DISKS."""
        names = str(self.tpg.get("attributes", {}).get("write_back", "none")).split(",")
        return [BACKSTORES + name for name in names if name != "none"]

    def set_write_back(self, disk: str, chosen: bool) -> None:
        disks = self.write_back
        if ALL_DISKS not in disks and chosen != (disk in disks):
            disks = [*disks, disk] if chosen else [other for other in disks if other != disk]
            self.tpg.setdefault("attributes", {})["write_back"] = ",".join(
                other.removeprefix(BACKSTORES) for other in disks) or "none"

    def lun_of(self, disk: str) -> Optional[Json]:
        return next((lun for lun in self.luns if lun["storage_object"] == disk), None)

    def acl_named(self, wwn: str) -> Optional[Json]:
        return next((acl for acl in self.acls if acl["node_wwn"] == wwn), None)

    def mappings(self, acl: Json) -> list[tuple[str, Json]]:
        """Return each mapping of an ACL, after the disk that it leads to."""
        disks = {lun["index"]: lun["storage_object"] for lun in self.luns}
        return [(disks[mapping["tpg_lun"]], mapping) for mapping in acl["mapped_luns"]]

    def unmap(self, acl: Json, disk: str) -> None:
        acl["mapped_luns"] = [mapping for its, mapping in self.mappings(acl) if its != disk]

    def withdraw(self, disk: str) -> None:
        for acl in self.acls:
            self.unmap(acl, disk)
        self.tpg["luns"] = [lun for lun in self.luns if lun["storage_object"] != disk]
        self.set_write_back(disk, False)


def ports_of(target: Json) -> list[Port]:
    return [Port(target["fabric"], target["wwn"], tpg) for tpg in target["tpgs"]]


@dataclass
class Config:
    """The dormant disks and targets are those that are saved, and not to run yet."""

    data: Json
    dormant: list[str]

    @property
    def disks(self) -> dict[str, Json]:
        return {disk_id(disk): disk for disk in self.data["storage_objects"]}

    @property
    def all_ports(self) -> list[Port]:
        return [port for target in self.data["targets"] for port in ports_of(target)]

    @property
    def ports(self) -> list[Port]:
        return [port for port in self.all_ports if port.fabric == "srpt"]

    def wake(self, name: str) -> None:
        self.dormant = [other for other in self.dormant if other != name]

    def running_part(self) -> Json:
        data, dormant = copy.deepcopy(self.data), set(self.dormant)
        data["storage_objects"] = [disk for disk in data["storage_objects"]
                                   if disk_id(disk) not in dormant]
        data["targets"] = [target for target in data["targets"] if target["wwn"] not in dormant]
        return data

    def acls(self) -> Iterator[tuple[Port, Json]]:
        return ((port, acl) for port in self.ports for acl in port.acls)

    def acls_of(self, host: str) -> list[tuple[Port, Json]]:
        return [(port, acl) for port, acl in self.acls() if host_of(acl) == host]

    def check_unclaimed(self, wwn: str, host: str) -> None:
        check_no_rival(wwn, host, (acl for _, acl in self.acls()))

    def mappings_to(self, disk: str) -> list[tuple[str, Json]]:
        """Return each mapping of a disk, after the host that has it."""
        return [(host_of(acl), mapping) for port, acl in self.acls()
                for its, mapping in port.mappings(acl) if its == disk]

    def hosts_with(self, disk: str) -> list[str]:
        return sorted({host for host, _ in self.mappings_to(disk)})

    def disk_or_none(self, text: str) -> Optional[str]:
        names = {text, plain(text)}
        found = [key for key, disk in self.disks.items() if names & {key, disk["name"]}]
        if len(found) > 1:
            refuse(f'"{text}" names several disks; say {" or ".join(found)}')
        return found[0] if found else None

    def find_disk(self, text: str) -> str:
        names = sorted(disk["name"] for disk in self.disks.values())
        return self.disk_or_none(text) or refuse(
            f'there is no disk "{text}"; the disks are: {", ".join(names) or "none yet"}')

    def host_or_none(self, text: str) -> Optional[str]:
        """A host may also be called by one of its GIDs, which is all that an untagged one has."""
        names = {text, plain(text), gid_or_none(text)}
        return next((host_of(acl) for _, acl in self.acls()
                     if names & {host_of(acl), acl["node_wwn"]}), None)

    def find_host(self, text: str) -> str:
        names = sorted({host_of(acl) for _, acl in self.acls()})
        return self.host_or_none(text) or refuse(
            f'there is no host "{text}"; the hosts are: {", ".join(names) or "none yet"}')

    def group_of(self, lun: Json) -> Json:
        """Return a LUN's ALUA group, which is empty if the disk's entry doesn't list it."""
        name = lun.get("alua_tg_pt_gp_name") or DEFAULT_GROUP
        groups = self.disks[lun["storage_object"]].get("alua_tpgs", [])
        return next((group for group in groups if group["name"] == name), {})

    def serves(self, lun: Json) -> bool:
        return self.group_of(lun).get("alua_access_state", OPTIMIZED) < STANDBY

    def is_drained(self, port: Port) -> bool:
        return bool(port.luns) and not any(map(self.serves, port.luns))

    def has_alua(self, disk: str) -> bool:
        entry = self.disks[disk]
        return entry["plugin"] not in ("pscsi", "user") or bool(entry.get("alua_tpgs"))

    def give_group(self, lun: Json, state: int) -> None:
        groups = self.disks[lun["storage_object"]].setdefault("alua_tpgs", [])
        number = first_free((group["tg_pt_gp_id"] for group in groups), 1)
        groups.append({"name": f"srp{number}", "tg_pt_gp_id": number,
                       "alua_access_state": state, **DRAINABLE})
        lun["alua_tg_pt_gp_name"] = groups[-1]["name"]

    def offer(self, port: Port, disk: str) -> Json:
        """Return a disk's LUN on a port. A new one has the number that it has on the others."""
        if lun := port.lun_of(disk):
            return lun
        twins = [lun["index"] for other in self.ports if (lun := other.lun_of(disk))]
        free = [index for index in twins if all(lun["index"] != index for lun in port.luns)]
        lun = {"storage_object": disk, "index": free[0] if free else first_free(
            lun["index"] for other in self.ports for lun in other.luns)}
        if self.has_alua(disk):
            self.give_group(lun, STANDBY if self.is_drained(port) else OPTIMIZED)
        if any(disk in other.write_back for other in self.ports):
            port.set_write_back(disk, True)
        port.luns.append(lun)
        return lun
