# SPDX-License-Identifier: GPL-2.0
"""Keeps a gateway from serving another volume under a disk's ID.

The description has what both gateways must find at a disk's path: a shared volume's identity,
or the number of a DRBD volume. Each gateway's own file has the devices under its DRBD volumes,
and what the administrator has accepted there. All of these go by the disk's serial number.
"""

import functools
import json
import os
import re
from pathlib import Path
from typing import Optional

from .files import Json, as_text, replace_file
from .identity import identity_of, node_of, output_of, sysfs_of
from .pair import DESCRIPTION, IDENTITIES, Pair, read_pair
from .words import command, refuse

OWN_FILE = DESCRIPTION.with_name("storage.json")
DRBD_MAJOR = 147
Identities = dict[str, Optional[str]]


def drbd_number(disk: Json) -> int:
    """Return its device number, or 0 if it is absent or not DRBD's."""
    number = os.stat(disk["dev"]).st_rdev if os.path.exists(disk["dev"]) else 0
    return number if os.major(number) == DRBD_MAJOR else 0


@functools.cache
def drbd_volumes() -> dict[int, str]:
    found = re.findall(r"volume (\d+) {\s*device\s+minor (\d+);",
                       output_of("drbdsetup", "show", "srpt"))
    return {int(minor): f"drbd:srpt/{volume}" for volume, minor in found}


def common_identity(disk: Json) -> Optional[str]:
    number = drbd_number(disk)
    return drbd_volumes().get(os.minor(number)) if number else identity_of(disk["dev"])


def backing_of(disk: Json) -> list[Optional[str]]:
    """The list is empty without DRBD, and where DRBD has only its peer's copy."""
    number = drbd_number(disk)
    links = sysfs_of(number).glob("slaves/*") if number else ()
    return sorted((identity_of(node_of(link)) for link in links), key=str)


def read_own() -> Json:
    try:
        data = json.loads(OWN_FILE.read_bytes()) if OWN_FILE.exists() else {}
        return {key: dict(data.get(key, {})) for key in ("accepted", "backing")}
    except (ValueError, TypeError, AttributeError):
        refuse(f"{OWN_FILE} is damaged; check this gateway's volumes, and delete it")


def note_backing(pair: Pair) -> None:
    """A standby has DRBD's volumes too, so it knows them long before its promotion."""
    own = read_own()
    known = own["backing"]
    own["backing"] = {
        disk["wwn"]: found for disk in pair.disks.values()
        if (found := known.get(disk["wwn"]) or backing_of(disk)) and all(found)}
    if own["backing"] != known:
        replace_file(OWN_FILE, as_text(own))


def with_new_disks(pair: Pair) -> Identities:
    """This takes the disks that the description doesn't know yet to be the right ones."""
    return {disk["wwn"]: pair.identities[disk["wwn"]] if disk["wwn"] in pair.identities
            else common_identity(disk) for disk in pair.disks.values()}


def note_served(pair: Pair) -> None:
    """The active gateway completes a description of release 0.1.0, and the copy for its peer."""
    if all(disk["wwn"] in pair.identities for disk in pair.disks.values()):
        return
    last = read_pair(pair.last_served)
    identities = {**with_new_disks(pair), **last.identities}
    for each, path in (last, pair.last_served), (pair, DESCRIPTION):
        each.data[IDENTITIES] = identities
        each.save(path)


def refuse_other(disk: Json, found: object, expected: object) -> None:
    refuse(f"{disk['dev']} is {found or 'unknown storage'} here, but {disk['name']} is {expected}; "
           f"mend that, or if it has the disk's data run {command('disk', 'accept', disk['name'])}")


def verify(pair: Pair, expected: Identities) -> Identities:
    """Return what is at each disk's path, if that is the disk."""
    own, identities = read_own(), {}
    for disk in pair.disks.values():
        serial, found = disk["wwn"], common_identity(disk)
        accepted = own["accepted"].get(serial) == [expected.get(serial), found]
        if expected.get(serial) not in (None, found) and not accepted:
            refuse_other(disk, found, expected[serial])
        backing, known = backing_of(disk), own["backing"].get(serial)
        if backing and known and backing != known:
            refuse_other(disk, f"on {backing}", f"on {known}")
        identities[serial] = found
    return identities


def accept(pair: Pair, name: str, dry_run: bool) -> str:
    """It holds only in place of the identity that the disk has now, and so is used once."""
    disk = pair.disks.get(name) or refuse(f"{DESCRIPTION} has no disk {name}")
    if not Path(disk["dev"]).is_block_device():
        refuse(f"{disk['dev']} is no block device here")
    own, serial = read_own(), disk["wwn"]
    last = read_pair(pair.last_served) if pair.last_served.exists() else pair
    own["accepted"][serial] = [{**pair.identities, **last.identities}.get(serial),
                               common_identity(disk)]
    own["backing"].pop(serial, None)
    if not dry_run:
        replace_file(OWN_FILE, as_text(own))
    return f"disk {name} is the storage that is at {disk['dev']} here now, and keeps its ID"
