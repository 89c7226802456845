# SPDX-License-Identifier: GPL-2.0
"""Turns one running configuration into another, through rtslib.

Only what differs is touched. Each step can be repeated, and mends what a killed one left.
So the same function finishes a change, and with its arguments swapped takes it back.
"""

import contextlib
import errno
import time
from pathlib import Path
from typing import Any, Callable, Optional

from rtslib_fb import (LUN, TPG, ALUATargetPortGroup, FabricModule, MappedLUN, NodeACL, RTSRoot,
                       Target, utils)

from .config import DEFAULT_GROUP, NON_OPTIMIZED, STANDBY, Json, is_blocked
from .parts import Parts, TpgKey, changed, is_default_group, removed
from .reservations import holder_records, is_of, mend
from .status import wait_until_idle
from .words import complain, directory_name, refuse

AclKey = tuple[TpgKey, str]
# rtslib 2.2 has renamed it.
ABSENT = getattr(utils, "RTSLibNotInCFSError", None) or utils.RTSLibNotInCFS
PATIENCE_SECONDS = 5
OBSTACLES = {errno.EBUSY: "one of its disks is stalled, or is held by RESERVE(6)",
             errno.EEXIST: "the new port has registered another key"}


def module_file(directory: str, name: str) -> Path:
    path = Path(directory, name)
    if not path.exists():
        refuse("the ib_srpt that is loaded is the kernel's own, or older than srptctl; "
               "reboot to load the installed one")
    return path


def running_disks() -> dict[str, Any]:
    return {f"/backstores/{disk.plugin}/{disk.name}": disk for disk in RTSRoot().storage_objects}


def open_tpg(key: TpgKey, mode: str = "lookup") -> TPG:
    fabric, wwn, tag = key
    return TPG(Target(FabricModule(fabric), wwn, mode), tag, mode)


def open_acl(key: AclKey) -> NodeACL:
    return NodeACL(open_tpg(key[0]), key[1], "lookup")


def has_link(directory: Path) -> bool:
    """Remove a LUN's directory that has no link, since rtslib can't list it."""
    if directory.exists() and not any(entry.is_symlink() for entry in directory.iterdir()):
        directory.rmdir()
    return directory.exists()


def make_disk(name: str, disk: Json) -> None:
    if half_made := running_disks().get(name):
        if half_made.is_configured() and half_made.status == "activated":
            return
        half_made.delete()
    mend(disk)
    notes = RTSRoot().restore({"storage_objects": [disk]})
    if name not in running_disks():
        refuse("; ".join(notes))
    for note in notes:
        complain(note)


def set_disks(old: Parts, new: Parts) -> None:
    for name, before, disk in changed(old.disks, new.disks):
        if not before:
            make_disk(name, disk)
        elif disk["size"] > before["size"]:
            Path(running_disks()[name].path, "control").write_text(f"fd_dev_size={disk['size']}")


def set_group(disk: Any, before: Optional[Json], group: Json) -> None:
    if not before and Path(disk.path, "alua", group["name"]).exists():
        half_made = ALUATargetPortGroup(disk, group["name"])
        if half_made.members:
            return
        half_made.delete()
    if not before:
        ALUATargetPortGroup.setup(disk, group, refuse)
        return
    # The type decides whether the state may be set.
    for key in "alua_access_type", "nonop_delay_msecs", "alua_access_state":
        if before.get(key) != group.get(key):
            setattr(ALUATargetPortGroup(disk, group["name"]), key, group[key])


def set_groups(old: Parts, new: Parts, disks: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the groups that are to be in standby. For now they only ask hosts to leave."""
    leaving = []
    for key, before, group in changed(old.groups, new.groups):
        if is_default_group(key):
            continue
        if group.get("alua_access_state") == STANDBY:
            leaving.append(key)
            group = {**group, "alua_access_state": NON_OPTIMIZED}
        set_group(disks[key[0]], before, group)
    return leaving


def enter_standby(old: Parts, new: Parts, disks: dict[str, Any],
                  groups: list[tuple[str, str]]) -> None:
    in_use = {key[0][1] for key, lun in new.luns.items() if key in old.luns
              and (lun["storage_object"], lun.get("alua_tg_pt_gp_name")) in groups}
    if in_use:
        wait_until_idle(in_use)
    for disk, name in groups:
        ALUATargetPortGroup(disks[disk], name).alua_access_state = STANDBY


def set_lun(tpg: TPG, lun: Json, disk: Any) -> None:
    if has_link(Path(tpg.path, "lun", f"lun_{lun['index']}")):
        made = LUN(tpg, lun["index"])
    else:
        made = LUN(tpg, lun["index"], disk, lun.get("alias"))
    if made.storage_object != disk:
        refuse(f"another disk is LUN {made.lun} of {tpg.parent_target.wwn}")
    group = lun.get("alua_tg_pt_gp_name") or DEFAULT_GROUP
    if made.alua_tg_pt_gp_name != group:
        made.alua_tg_pt_gp_name = group


def hold_acl(key: AclKey) -> None:
    """A host must not log in to half of its disks, nor be served on a path that is going."""
    blocked = Path(open_acl(key).path, "attrib/blocked")
    if blocked.exists():
        blocked.write_text("1")


def wait_for_logouts(keys: list[AclKey]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    for key in keys:
        with contextlib.suppress(ABSENT):
            while open_acl(key).session and time.monotonic() < deadline:
                time.sleep(0.05)


def set_acl(key: AclKey, acl: Json) -> None:
    made = open_acl(key)
    if acl.get("tag") != made.tag:
        module_file(made.path, "tag")
        made.tag = acl.get("tag")
    former = dict.fromkeys(made.list_attributes(writable=True), 0)
    for name, value in {**former, **acl.get("attributes", {})}.items():
        module_file(made.path, f"attrib/{name}").write_text(str(value))


def set_mappings(old: Parts, new: Parts) -> None:
    """LIO enforces a saved reservation only once its holder has the disk, so that goes first."""
    holders = holder_records(disk for name, disk in new.disks.items() if name not in old.disks)
    for (tpg, wwn, index), _, mapping in sorted(
            changed(old.mappings, new.mappings),
            key=lambda item: not any(is_of(held, (item[0][0][1], item[0][1])) for held in holders)):
        acl, read_only = open_acl((tpg, wwn)), int(mapping.get("write_protect") or 0) > 0
        if has_link(Path(acl.path, f"lun_{index}")):
            MappedLUN(acl, index).write_protect = read_only
        else:
            MappedLUN(acl, index, mapping["tpg_lun"], read_only, mapping.get("alias"))


def bequeath(old: AclKey, new: AclKey) -> None:
    """The module is busy until the old ACL's writes have landed, and during a host's change."""
    (_, target, tag), wwn = old
    file = module_file(open_acl(new).path, "inherit")
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            file.write_text(f"{directory_name(target)}/tpgt_{tag}/acls/{directory_name(wwn)}")
            return
        except FileNotFoundError:
            return
        except OSError as error:
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                refuse(f"can't move the reservations of {wwn}: "
                       + OBSTACLES.get(error.errno, error.strerror))
            time.sleep(0.1)


def remove_exports(old: Parts, new: Parts) -> None:
    for tpg, wwn, index in removed(old.mappings, new.mappings):
        with contextlib.suppress(ABSENT):
            MappedLUN(open_acl((tpg, wwn)), index).delete()
    for key in removed(old.acls, new.acls):
        with contextlib.suppress(ABSENT):
            open_acl(key).delete()
    for tpg, index in removed(old.luns, new.luns):
        with contextlib.suppress(ABSENT):
            LUN(open_tpg(tpg), index).delete()
    for fabric, wwn, _ in removed(old.tpgs, new.tpgs):
        with contextlib.suppress(ABSENT):
            Target(FabricModule(fabric), wwn, "lookup").delete()


def remove_disks(old: Parts, new: Parts) -> None:
    disks = running_disks()
    for key in removed(old.groups, new.groups):
        if key[0] in disks and not is_default_group(key):
            with contextlib.suppress(ABSENT):
                ALUATargetPortGroup(disks[key[0]], key[1]).delete()
    for name in removed(old.disks, new.disks):
        if name in disks:
            disks[name].delete()


def set_storage(old: Parts, new: Parts) -> None:
    set_disks(old, new)
    disks = running_disks()
    leaving = set_groups(old, new, disks)
    for key, before, tpg in changed(old.tpgs, new.tpgs):
        made = open_tpg(key, "any")
        for name, value in tpg.get("attributes", {}).items():
            if (before or {}).get("attributes", {}).get(name) != value:
                module_file(made.path, f"attrib/{name}")
                made.set_attribute(name, value)
    for (tpg, _), _, lun in changed(old.luns, new.luns):
        set_lun(open_tpg(tpg), lun, disks[lun["storage_object"]])
    enter_standby(old, new, disks, leaving)


def make_acl(key: AclKey) -> None:
    try:
        open_acl(key)
    except ABSENT:
        NodeACL(open_tpg(key[0]), key[1])
        hold_acl(key)


def set_access(old: Parts, new: Parts, move_reservations: Callable[[], None]) -> None:
    for key in removed(new.acls, old.acls):
        make_acl(key)
    set_mappings(old, new)
    going = removed(old.acls, new.acls)
    for key in going:
        with contextlib.suppress(ABSENT):
            hold_acl(key)
    wait_for_logouts(going)
    move_reservations()
    set_acls(old, new)
    for key, _, tpg in changed(old.tpgs, new.tpgs):
        open_tpg(key).enable = bool(tpg.get("enable", True))


def set_acls(old: Parts, new: Parts) -> None:
    for key, _, acl in changed(old.acls, new.acls):
        set_acl(key, acl)
    wait_for_logouts([key for key, _, acl in changed(old.acls, new.acls) if is_blocked(acl)])


def apply(old: Parts, new: Parts, move_reservations: Callable[[], None]) -> None:
    """Reservations move while both ACLs have their disks, and neither is in use."""
    set_storage(old, new)
    set_access(old, new, move_reservations)
    remove_exports(old, new)
    remove_disks(old, new)
