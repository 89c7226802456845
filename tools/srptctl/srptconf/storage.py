# SPDX-License-Identifier: GPL-2.0
"""Remembers which storage each disk is, and tells whether its path still leads there."""

import glob
import os
import re
import shlex
from pathlib import Path
from typing import Collection, Iterable, Optional

from .backing import is_open_for_writing, why_absent
from .config import disk_id, is_on_path
from .files import Json
from .identity import identity_of, node_of, sysfs_of, zvol_name
from .ledger import read_ledger, update_ledger
from .words import command, refuse, size_text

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
                                      "identity": identity_of(path), "length": path.stat().st_size}
    update_ledger(disks=records)


def why_other(disk: Json, record: Json) -> Optional[str]:
    if not record.get("identity") or (found := identity_of(disk["dev"])) == record["identity"]:
        return None
    return (f"{disk['dev']} {'is' if found else 'has no identity now, and may be'} other storage "
            f"than {disk['name']} was; if it has that disk's data, as after a restore from a "
            f"backup, run: {command('disk', 'accept', disk_id(disk))}")


def why_unfinished(disk: Json, record: Json) -> Optional[str]:
    """A copy would hide part of an image from its hosts, and then overwrite what they wrote.

    LIO lets an image be shorter than its disk, so one that was seen so may stay so.
    """
    path, size = Path(disk["dev"]), disk.get("size")
    if not path.is_file() or not isinstance(size, int):
        return None
    if is_open_for_writing(path):
        return f"{path} is already in use: a program has it open for writing, as during a copy"
    if path.stat().st_size < min(size, record.get("length", size)):
        return (f"{path} is shorter than its saved {size_text(size)}, as during a copy; if it is "
                f"whole, run: {shlex.join(('truncate', '-s', f'>{size}', str(path)))}")
    return None


def why_unfit(disk: Json, record: Json) -> Optional[str]:
    """Return why a saved disk that is not running must not be exported from its path."""
    if not is_on_path(disk):
        return None
    return why_absent(disk) or why_unfinished(disk, record) or why_other(disk, record)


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
