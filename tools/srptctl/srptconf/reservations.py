# SPDX-License-Identifier: GPL-2.0
"""The files in which LIO saves persistent reservations, under the names of both ports."""

import contextlib
import glob
import re
from pathlib import Path
from typing import Iterable

from rtslib_fb import RTSRoot

from .config import Json
from .files import replace_file
from .key_file import last_saved, whole_text
from .words import Refused, directory_name

RECORD = re.compile(r"PR_REG_START:.*?PR_REG_END:", re.DOTALL)

Nexus = tuple[str, str]  # the names of a target and an ACL


def file_of(disk: Json) -> Path:
    return Path(RTSRoot().dbroot, "pr", f"aptpl_{disk.get('wwn')}")


def mend(disk: Json) -> None:
    """This comes before rtslib makes the backstore, which it can't if the file is empty."""
    file = file_of(disk)
    # A file that can't be mended must not keep the other disks from being restored.
    with contextlib.suppress(Refused, OSError):
        if not whole_text(file) and (text := last_saved(file)):
            replace_file(file, text)


def records_of(disk: Json) -> list[str]:
    return RECORD.findall(last_saved(file_of(disk)))


def lines_for(nexus: Nexus) -> list[str]:
    return [f"{key}={directory_name(wwn)}\n"
            for key, wwn in zip(("target_node", "initiator_node"), nexus)]


def is_of(record: str, nexus: Nexus) -> bool:
    return all(line in record for line in lines_for(nexus))


def holder_records(disks: Iterable[Json]) -> list[str]:
    return [record for disk in disks for record in records_of(disk) if "res_holder=1" in record]


def has_demo_keys(disk: Json, target: str) -> bool:
    """LIO lists the running registrations without their target, so any of those counts."""
    running = Path(RTSRoot().path).glob(f"core/*/{glob.escape(disk['name'])}/pr/*_registered_i_pts")
    return (any("/dynamic" in file.read_text() for file in running)
            or any("/dynamic" in record and directory_name(target) in record
                   for record in records_of(disk)))


def rename(disk: Json, old: Nexus, new: Nexus) -> None:
    """Change the file of a disk that is not running. LIO writes those of the others."""
    def renamed(match: re.Match[str]) -> str:
        record = match[0]
        if is_of(record, old):
            for before, after in zip(lines_for(old), lines_for(new)):
                record = record.replace(before, after)
        return record

    if any(is_of(record, old) for record in records_of(disk)):
        replace_file(file_of(disk), RECORD.sub(renamed, last_saved(file_of(disk))))
