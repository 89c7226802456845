# SPDX-License-Identifier: GPL-2.0
"""The description of two gateways, from which each of them builds its role.

It has one TPG for each port of the first gateway, in the form that rtslib saves. The
second gateway has the same TPGs on its own ports, in their order.
"""

import contextlib
import fcntl
import hashlib
import json
import os
from pathlib import Path
from typing import Iterator, NamedTuple

from .files import Json, as_text, replace_file
from .words import GUID_DIGITS, guid_of, is_port_id, parse_gid, refuse

DESCRIPTION = Path("/etc/srpt-ng/cluster.json")
VERSION = 1
ROLE_LOCK = Path("/run/srpt-gateway.lock")
JOURNAL = Path("/run/srptctl.journal")
# Every clustered disk has this ALUA group, on either gateway.
FIRST_GROUP = "gateway1"
IDENTITIES = "identities"
BLOCK_PREFIX = "/backstores/block/"


class Side(NamedTuple):
    """This is one of the gateways. Its ALUA group has its number, which is 1 or 2."""

    number: int
    name: str
    ports: list[str]

    @property
    def group(self) -> str:
        return f"gateway{self.number}"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def extensions(port: str) -> tuple[str, str]:
    """Hosts put a target port's GUID into their port ID, in either order of bytes."""
    return guid_of(port), bytes.fromhex(guid_of(port))[::-1].hex()


class Pair:
    def __init__(self, data: Json) -> None:
        self.data = data
        self.sides = [Side(number, side["name"], list(map(parse_gid, side["ports"])))
                      for number, side in enumerate(data["gateways"], 1)]
        self.disks: dict[str, Json] = {disk["name"]: disk for disk in data["disks"]}
        self.reservations = Path(data["reservations"])
        self.last_served = self.reservations / DESCRIPTION.name
        self.identities = dict(data.get(IDENTITIES, {}))
        self.generation = int(data["generation"])
        self._twins = {one: other for ports in zip(*(side.ports for side in self.sides))
                       for forms in zip(*map(extensions, ports))
                       for one, other in (forms, forms[::-1])}

    @property
    def version(self) -> str:
        """Hosts can't see the identities, so learning one makes no new description."""
        return digest({key: value for key, value in self.data.items() if key != IDENTITIES})

    @property
    def own(self) -> Side:
        node = os.uname().nodename
        return next((side for side in self.sides if side.name == node), None) or refuse(
            f"{DESCRIPTION} is for {self.sides[0].name} and {self.sides[1].name}, "
            f"but uname -n calls this machine {node}")

    @property
    def peer(self) -> Side:
        return self.sides[2 - self.own.number]

    @property
    def ports(self) -> list[str]:
        """These are the ports of both gateways."""
        return [port for side in self.sides for port in side.ports]

    def twin_acl(self, wwn: str) -> str:
        """Return the name that an ACL of either gateway has on the other."""
        extension = wwn[-2 * GUID_DIGITS:-GUID_DIGITS]
        if not is_port_id(wwn) or extension not in self._twins:
            return wwn
        return f"ib.{self._twins[extension]}{guid_of(wwn)}"

    def as_seen_by(self, side: Side, tpg: Json) -> Json:
        """Doing this twice gives the same TPG back."""
        if side.number == 1:
            return tpg
        return {**tpg, "node_acls": [{**acl, "node_wwn": self.twin_acl(acl["node_wwn"])}
                                     for acl in tpg["node_acls"]]}

    def tpgs(self, side: Side) -> dict[str, Json]:
        return {port: self.as_seen_by(side, tpg)
                for port, tpg in zip(side.ports, self.data["tpgs"])}

    def check(self) -> None:
        if len(self.sides) != 2 or len(set(self.ports)) != len(self.ports) or any(
                len(side.ports) != len(self.data["tpgs"]) for side in self.sides):
            raise ValueError("it must have two gateways, each with a port of its own for each TPG")
        for name, disk in self.disks.items():
            if "/" in name or not (disk["wwn"] and disk["dev"] and disk["size"] > 0
                                   and disk["attributes"]["block_size"] > 0):
                raise ValueError(f"the disk {name} has a bad name, or lacks a value")
        for tpg in self.data["tpgs"]:
            luns = {int(lun["index"]): self.disks[disk_of(lun)] for lun in tpg["luns"]}
            for acl in tpg["node_acls"]:
                if acl["node_wwn"] != parse_gid(acl["node_wwn"]) or any(
                        mapping["index"] < 0 or mapping["tpg_lun"] not in luns
                        for mapping in acl["mapped_luns"]):
                    raise ValueError(f"the ACL {acl['node_wwn']} is misspelt, or maps no LUN")

    def save(self, path: Path = DESCRIPTION) -> None:
        path.parent.mkdir(exist_ok=True)
        replace_file(path, as_text(self.data))


def disk_of(lun: Json) -> str:
    return lun["storage_object"].removeprefix(BLOCK_PREFIX)


def read_pair(path: Path = DESCRIPTION) -> Pair:
    try:
        data = json.loads(path.read_bytes(), parse_float=int, parse_constant=int)
        if int(data["version"]) != VERSION:
            refuse(f"{path} has format {data['version']}; upgrade srptctl on this gateway")
        pair = Pair(data)
        pair.check()
    except FileNotFoundError:
        refuse(f"there is no {path}; srptctl cluster create writes it on the first gateway, "
               "and the second needs a copy")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        refuse(f"{path} is damaged ({cause}); copy it from the other gateway")
    return pair


@contextlib.contextmanager
def holding_role(wait: bool = True) -> Iterator[None]:
    """A role and a command never change things at once. An open targetcli delays no role."""
    with ROLE_LOCK.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
