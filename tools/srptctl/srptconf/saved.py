# SPDX-License-Identifier: GPL-2.0
"""Reads and writes rtslib's file, and keeps the parts of it that are not running."""

import copy
import json
from pathlib import Path
from typing import Callable, Iterable, NamedTuple, NoReturn

from rtslib_fb import FabricModule, RTSLibError, RTSRoot, tcm

from .config import Config, Json, Port, disk_id, first_free, is_on_path, ports_of
from .files import as_text, replace_file
from .places import SAVED
from .words import refuse

FORMER = SAVED.with_name(SAVED.name + ".old")
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RTSLibError)
# For an ACL and a disk's ID, it gives the numbers that the disk must not be moved to.
Barred = Callable[[Json, str], Iterable[int]]


class Clash(NamedTuple):
    """A running disk has a number that was saved for an absent one."""

    disk: str
    place: str
    instead: int


def tidy_port(port: Port, disks: set[str]) -> None:
    """Spell a TPG as rtslib dumps it, less the LUNs that rtslib would skip."""
    fabric, tpg = FabricModule(port.fabric), port.tpg
    tpg["tag"] = 1 if tpg.get("tag") is None else int(tpg["tag"])
    tpg["luns"] = [{**lun, "index": int(lun["index"])} for lun in port.luns
                   if lun["storage_object"] in disks]
    numbers = {lun["index"] for lun in port.luns}
    for acl in port.acls:
        acl["node_wwn"] = fabric.to_normalized_wwn(acl["node_wwn"])[0]
        for name, value in acl.get("attributes", {}).items():
            acl["attributes"][name] = int(value) if port.fabric == "srpt" else value
        acl["mapped_luns"] = [{**mapping, "index": int(mapping["index"])}
                              for mapping in acl.get("mapped_luns", [])
                              if mapping["tpg_lun"] in numbers]


def tidy_disk(disk: Json) -> str:
    """Return its ID. A save would drop the LUNs of a disk whose entry is misspelt."""
    if disk["plugin"] not in tcm.so_mapping or is_on_path(disk) and not disk["dev"]:
        raise ValueError(f"{disk['name']} has an unknown plugin, or no device")
    for group in disk.get("alua_tpgs", []):
        group.update(name=str(group["name"]), tg_pt_gp_id=int(group["tg_pt_gp_id"]),
                     alua_access_state=int(group.get("alua_access_state", 0)))
    return disk_id(disk)


def tidy(data: Json) -> Json:
    disks = set(map(tidy_disk, data.setdefault("storage_objects", [])))
    for target in data.setdefault("targets", []):
        target["wwn"] = FabricModule(target["fabric"]).to_normalized_wwn(target["wwn"])[0]
        target.setdefault("tpgs", [])
        for port in ports_of(target):
            tidy_port(port, disks)
    return data


def refuse_damaged(error: Exception) -> NoReturn:
    refuse(f"{SAVED} is damaged ({error}); srptctl doctor says where")


def read_saved() -> Json:
    try:
        return tidy(json.loads(SAVED.read_text()) if SAVED.exists() else {})
    except DAMAGE as error:
        refuse_damaged(error)


def read_running() -> Json:
    """RTSRoot.dump() would load the iSCSI target, only to ask for its discovery password."""
    lio = RTSRoot()
    lio.invalidate_caches()
    try:
        return {"storage_objects": [disk.dump() for disk in lio.storage_objects],
                "targets": [target.dump() for target in lio.targets]}
    except RTSLibError as error:
        refuse(f"rtslib can't read the running configuration ({error}); "
               "srptctl doctor says why")


def claim(entry: Json, others: list[Json], barred: Iterable[int] = ()) -> bool:
    """Add a LUN or a mapping, and return whether it could keep its number."""
    used = {other["index"] for other in others}
    kept = entry["index"] not in used
    others.append(entry)
    if not kept:
        entry["index"] = first_free({*used, *barred})
    return kept


def carry_over(saved: Port, running: Port, absent: set[str], barred: Barred) -> list[Clash]:
    """Add the absent disks' LUNs to a TPG. An ACL that has been deleted stays deleted."""
    clashes, moved = [], {}
    for old in (lun for lun in saved.luns if lun["storage_object"] in absent):
        lun = moved[old["index"]] = dict(old)
        if not claim(lun, running.luns):
            clashes.append(Clash(lun["storage_object"], f"LUN {old['index']} of {saved.wwn}",
                                 lun["index"]))
    acls = {acl["node_wwn"]: acl for acl in running.acls}
    for acl in (acl for acl in saved.acls if acl["node_wwn"] in acls):
        for old in (mapping for mapping in acl["mapped_luns"] if mapping["tpg_lun"] in moved):
            lun = moved[old["tpg_lun"]]
            mapping = {**old, "tpg_lun": lun["index"]}
            twin = acls[acl["node_wwn"]]
            if not claim(mapping, twin["mapped_luns"], barred(twin, lun["storage_object"])):
                clashes.append(Clash(lun["storage_object"],
                                     f"LUN {old['index']} of ACL {acl['node_wwn']}",
                                     mapping["index"]))
    return clashes


def stands_for(running: Json, saved: Json) -> bool:
    """An SRP target that was made again, empty, is no substitute for the saved one."""
    return (saved["fabric"] != "srpt" or not any(port.acls for port in ports_of(saved))
            or any(port.luns or port.acls for port in ports_of(running)))


def merge_target(whole: Config, saved: Json, absent: set[str], usurped: set[str],
                 barred: Barred) -> list[Clash]:
    targets = whole.data["targets"]
    twin = next((target for target in targets
                 if (target["fabric"], target["wwn"]) == (saved["fabric"], saved["wwn"])), None)
    if twin and stands_for(twin, saved):
        return [clash for old in ports_of(saved) for port in ports_of(twin)
                if port.tpg["tag"] == old.tpg["tag"]
                for clash in carry_over(old, port, absent, barred)]
    if twin:
        targets.remove(twin)
    for port in ports_of(saved):
        for disk in usurped:
            port.withdraw(disk)
    targets.append(saved)
    whole.dormant.append(saved["wwn"])
    return []


def merge(running: Json, saved: Json,
          barred: Barred = lambda acl, disk: ()) -> tuple[Config, list[Clash]]:
    """Return all that runs, and as dormant what is only saved."""
    saved = copy.deepcopy(saved)
    whole = Config({"fabric_modules": [], **saved, **copy.deepcopy(running)}, [])
    disks = whole.disks
    absent = {disk_id(disk): disk for disk in saved["storage_objects"]
              if disk_id(disk) not in disks}
    # rtslib finds a LUN's disk by name, which another disk may have taken.
    usurped = {disk_id(disk) for disk in saved["storage_objects"] if disk_id(disk) in disks
               and any(disks[disk_id(disk)].get(key) != disk[key]
                       for key in ("dev", "wwn") if key in disk)}
    whole.data["storage_objects"] += absent.values()
    whole.dormant += absent
    return whole, [clash for target in saved["targets"]
                   for clash in merge_target(whole, target, set(absent), usurped, barred)]


def space_to_save(size: int) -> dict[Path, int]:
    """Return the files that write_saved() writes, and their sizes."""
    return {SAVED: size, **({FORMER: SAVED.stat().st_size} if SAVED.exists() else {})}


def write_saved(data: Json) -> None:
    if SAVED.exists():
        former = SAVED.read_text()
        if former == as_text(data):
            return
        replace_file(FORMER, former)
    replace_file(SAVED, as_text(data))
