# SPDX-License-Identifier: GPL-2.0
"""Builds a gateway's role in configfs, takes it apart, and tells how far either has come.

The fence goes up before the first change and comes down after the last. So no host sees
half a role, and a role that is not whole shows in configfs, wherever its builder was killed.

rtslib is no help here: it would load the reservations under the other gateway's names.
"""

import contextlib
import errno
import time
from pathlib import Path
from typing import Iterable, Iterator, Optional

from . import placeholder
from .files import Json
from .pair import FIRST_GROUP, Pair, Side, disk_of
from .words import directory_name, refuse

LIO = Path("/sys/kernel/config/target")
FABRIC = LIO / "srpt"
ACTIVE, STANDBY, PEER, SINGLE = "active", "standby", "peer", "single"
ALUA_STATES = {ACTIVE: 0, STANDBY: 2}
# With explicit ALUA too, Linux would make a standby path active.
IMPLICIT_ALUA = 1
# These keep clear of the numbers that rtslib and LIO give out, which begin at 0 and 1.
FIRST_HBA = FIRST_RTPI = 1000
FENCE_SECONDS = 20
DRBD_MAX_TRANSFER = 1 << 20


def get(path: Path) -> str:
    return path.read_text().strip()


def put(path: Path, value: object) -> None:
    try:
        path.write_text(f"{value}\n")
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}, writing {value}", str(path)) from None


def tpg_of(port: str) -> Path:
    return FABRIC / directory_name(port) / "tpgt_1"


def role_of(tpg: Path) -> str:
    return get(tpg / "role") if (tpg / "role").exists() else SINGLE


def marked_tpgs() -> list[Path]:
    return [tpg for tpg in FABRIC.glob("*/tpgt_1") if role_of(tpg) != SINGLE]


def all_tpgs(pair: Optional[Pair]) -> set[Path]:
    """A restore of a saved file makes the described ones without their marks."""
    described = map(tpg_of, pair.ports if pair else ())
    return {*marked_tpgs(), *filter(Path.exists, described)}


def all_stores(pair: Optional[Pair]) -> list[Path]:
    return [store for store in LIO.glob("core/*_*/*") if store.is_dir() and (
        (store / "alua" / FIRST_GROUP).exists() or pair and store.name in pair.disks)]


def whole_role() -> Optional[str]:
    """Return None unless every port serves, and all in one role."""
    own = [tpg for tpg in marked_tpgs() if role_of(tpg) != PEER]
    roles = set(map(role_of, own))
    serving = all(get(tpg / "enable") == "1" and get(tpg / "fence") == "0" for tpg in own)
    return roles.pop() if serving and len(roles) == 1 else None


def holds_a_disk(pair: Optional[Pair]) -> bool:
    placeholders = placeholder.existing().values()
    return any(get(store / "enable") == "1" and get(store / "udev_path") not in placeholders
               for store in all_stores(pair))


def is_built_from(pair: Pair) -> bool:
    """The link of each LUN is named after the description."""
    return all(tpg_of(port).exists() for port in pair.own.ports) and (
        {link.name for port in pair.own.ports for link in links(tpg_of(port).glob("lun/*"))}
        == {pair.version for tpg in pair.data["tpgs"] if tpg["luns"]})


def alua_agrees(pair: Pair, role: str) -> bool:
    return all(get(state) == str(ALUA_STATES[role]) for store in all_stores(pair)
               for state in store.glob(f"alua/{pair.own.group}/alua_access_state"))


def fence(tpgs: Iterable[Path]) -> None:
    """Return only when no command of these TPGs is left in a backend."""
    waiting, deadline = list(tpgs), time.monotonic() + FENCE_SECONDS
    while waiting:
        tpg = waiting.pop(0)
        try:
            put(tpg / "fence", 1)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            if time.monotonic() > deadline:
                refuse(f"a disk still has {get(tpg / 'backend_commands')} commands from "
                       f"{tpg.parent.name} after {FENCE_SECONDS} s")
            waiting.append(tpg)


def links(directories: Iterable[Path]) -> Iterator[Path]:
    return (entry for directory in directories for entry in directory.iterdir()
            if entry.is_symlink())


def remove_luns(directories: list[Path]) -> None:
    for link in list(links(directories)):
        link.unlink()
    for directory in directories:
        directory.rmdir()


def empty_tpg(tpg: Path) -> None:
    remove_luns(list(tpg.glob("acls/*/lun_*")))
    for acl in list(tpg.glob("acls/*")):
        acl.rmdir()
    remove_luns(list(tpg.glob("lun/lun_*")))


def remove_store(store: Path) -> None:
    for group in list(store.glob("alua/*")):
        if group.name != "default_tg_pt_gp":
            group.rmdir()
    store.rmdir()
    if not any(map(Path.is_dir, store.parent.iterdir())):
        store.parent.rmdir()


def dismantle(pair: Optional[Pair], kept: Iterable[Path] = ()) -> None:
    """Afterwards no device is open. The TPGs that are kept stay fenced and empty."""
    tpgs = all_tpgs(pair)
    fence(sorted(tpgs, key=lambda tpg: role_of(tpg) == PEER))
    for tpg in tpgs:
        empty_tpg(tpg)
    for store in all_stores(pair):
        remove_store(store)
    for tpg in tpgs - set(kept):
        tpg.rmdir()
        with contextlib.suppress(OSError):
            tpg.parent.rmdir()


def set_attributes(store: Path, attributes: Json) -> None:
    """LIO asks the device whether it can unmap, unless it has been given the limits first."""
    for name in sorted(attributes, key=lambda name: not name.startswith("max_")):
        file, value = store / "attrib" / name, attributes[name]
        if name == "optimal_sectors":
            value = min(value, int(get(store / "attrib/hw_max_sectors")),
                        DRBD_MAX_TRANSFER // attributes["block_size"])
        if get(file) != str(value):
            put(file, value)


class Builder:
    """Makes one role out of nothing. Its caller loads any reservations between the steps."""

    def __init__(self, pair: Pair, role: str) -> None:
        self.pair, self.role = pair, role
        self.other_role = STANDBY if role == ACTIVE else ACTIVE
        self.stores = {name: LIO / f"core/iblock_{number}" / name
                       for number, name in enumerate(pair.disks, FIRST_HBA)}
        self.ports = [(side, port, tpg) for side in pair.sides
                      for port, tpg in pair.tpgs(side).items()]

    def make_tpgs(self) -> None:
        for number, (side, port, _) in enumerate(self.ports):
            tpg = tpg_of(port)
            tpg.mkdir(parents=True, exist_ok=True)
            if get(tpg / "fence") == "0":
                put(tpg / "fence", 1)
            put(tpg / "enable", 0)
            if (tpg / "attrib/write_back").exists():
                put(tpg / "attrib/write_back", "none")
            put(tpg / "role", self.role if side == self.pair.own else PEER)
            # Linux 6.1 numbers a disk's ports in the order of their links, which is this one.
            if (tpg / "rtpi").exists():
                put(tpg / "rtpi", FIRST_RTPI + number)

    def make_store(self, store: Path, disk: Json, device: str) -> None:
        store.mkdir(parents=True)
        for side in self.pair.sides:
            (store / "alua" / side.group).mkdir()
        put(store / "udev_path", device)
        put(store / "control", f"udev_path={device},readonly={int(disk.get('readonly', 0))}")
        put(store / "enable", 1)
        put(store / "wwn/vpd_unit_serial", disk["wwn"])
        set_attributes(store, {**disk["attributes"], "force_pr_aptpl": 1})
        # Hosts believe any port about both groups, and a peer that is wrongly called
        # active only refuses them. So each gateway gives the other the opposite role.
        for side in self.pair.sides:
            group = store / "alua" / side.group
            put(group / "tg_pt_gp_id", side.number)
            put(group / "alua_access_type", IMPLICIT_ALUA)
            put(group / "alua_access_state", ALUA_STATES[self.other_role])

    def make_stores(self, devices: dict[str, str]) -> None:
        for name, disk in self.pair.disks.items():
            self.make_store(self.stores[name], disk, devices[name])

    def make_luns(self, side: Side, tpg: Path, entries: list[Json]) -> None:
        alias = self.pair.version
        for entry in entries:
            lun = tpg / f"lun/lun_{entry['index']}"
            lun.mkdir()
            (lun / alias).symlink_to(self.stores[disk_of(entry)])
            put(lun / "alua_tg_pt_gp", side.group)

    @staticmethod
    def make_acl(tpg: Path, entry: Json) -> None:
        acl = tpg / "acls" / directory_name(entry["node_wwn"])
        acl.mkdir()
        if entry.get("tag"):
            put(acl / "tag", entry["tag"])
        for name, value in entry.get("attributes", {}).items():
            if value:
                put(acl / "attrib" / name, value)
        for mapping in entry["mapped_luns"]:
            lun = acl / f"lun_{mapping['index']}"
            lun.mkdir()
            (lun / "disk").symlink_to(tpg / f"lun/lun_{mapping['tpg_lun']}")
            put(lun / "write_protect", int(bool(mapping.get("write_protect"))))

    def make_exports(self) -> None:
        for side, port, entry in self.ports:
            tpg = tpg_of(port)
            self.make_luns(side, tpg, entry["luns"])
            if side != self.pair.own:
                continue
            for name, value in entry.get("attributes", {}).items():
                if name != "write_back" and get(tpg / "attrib" / name) != str(value):
                    put(tpg / "attrib" / name, value)
            for acl in entry["node_acls"]:
                self.make_acl(tpg, acl)

    def open(self) -> None:
        """The change of state gives each host a unit attention, so that it asks again."""
        for store in self.stores.values():
            put(store / "alua" / self.pair.own.group / "alua_access_state", ALUA_STATES[self.role])
        for port in self.pair.own.ports:
            put(tpg_of(port) / "enable", 1)
            put(tpg_of(port) / "fence", 0)
