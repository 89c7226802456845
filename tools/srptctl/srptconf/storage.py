# SPDX-License-Identifier: GPL-2.0
"""Remembers which storage each disk is, and tells whether its path still leads there."""

import glob
import os
import re
from pathlib import Path
from typing import Collection, Iterable, Optional

from .backing import is_open_for_writing
from .config import disk_id, is_on_path
from .files import Json
from .identity import identity_of, node_of, sysfs_of, zvol_name
from .ledger import read_ledger, update_ledger
from .words import command, refuse

CORE = Path("/sys/kernel/config/target/core")


def record_of(records: Json, disk: Json) -> Json:
    """Whoever gives a disk another serial number or path in targetcli means it."""
    record = records.get(disk_id(disk), {})
    return record if all(record.get(key) == disk.get(key) for key in ("wwn", "dev")) else {}


def held_device(disk: Json) -> Optional[Path]:
    """Return the place in sysfs of a running block backstore's device."""
    if disk["plugin"] == "block":
        for info in CORE.glob(f"iblock_*/{glob.escape(disk['name'])}/info"):
            if found := re.search(rb"Major: (\d+) Minor: (\d+) .*\n\Z", info.read_bytes()):
                return sysfs_of(os.makedev(int(found[1]), int(found[2])))
    return None


def held_path(disk: Json) -> Optional[Path]:
    """Return None if an image has moved. LIO does not show which file it has open."""
    if device := held_device(disk):
        return node_of(device)
    path = Path(disk["dev"])
    return path if path.exists() and is_open_for_writing(path) is not False else None


def learn(running: Iterable[Json], anew: Collection[str] = ()) -> None:
    """Record the disks that have no record yet. Any other is replaced only on request."""
    records = read_ledger()["disks"]
    for disk in filter(is_on_path, running):
        wanted = disk_id(disk) in anew or not record_of(records, disk).get("identity")
        if wanted and disk["dev"] and (path := held_path(disk)):
            records[disk_id(disk)] = {"wwn": disk["wwn"], "dev": disk["dev"],
                                      "identity": identity_of(path)}
    update_ledger(disks=records)


def why_other(disk: Json, record: Json) -> Optional[str]:
    if not record.get("identity") or (found := identity_of(disk["dev"])) == record["identity"]:
        return None
    return (f"{disk['dev']} {'is' if found else 'has no identity now, and may be'} other storage "
            f"than {disk['name']} was; if it has that disk's data, as after a restore from a "
            f"backup, run: {command('disk', 'accept', disk_id(disk))}")


def check_held(disk: Json, record: Json) -> None:
    """Refuse unless a running disk's path leads to what LIO has open."""
    path, device = Path(disk["dev"]), held_device(disk)
    if device:
        same = path.is_block_device() and sysfs_of(path.stat().st_rdev) == device
    else:
        same = held_path(disk) is not None
    if not same:
        now = f", which is {zvol_name(device) or node_of(device)} now" if device else ""
        refuse(f"{path} no longer leads to the storage of {disk['name']}{now}; give that its "
               "name back, or let the next boot leave the disk out")
    if not device and (reason := why_other(disk, record)):
        refuse(reason)
