# SPDX-License-Identifier: GPL-2.0
"""The files in which LIO saves persistent reservations, under the names of both ports."""

import contextlib
import glob
from pathlib import Path
from typing import Container, Iterable, Iterator

from rtslib_fb import RTSRoot

from .config import Config, Json
from .files import replace_file
from .key_file import (Record, drop, last_saved, place_of, places, records_in, whole_text,
                       write_records)
from .words import Refused, directory_name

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


def records_of(disk: Json) -> list[Record]:
    return records_in(last_saved(file_of(disk)))


def names_of(nexus: Nexus) -> Record:
    return dict(zip(("target_node", "initiator_node"), map(directory_name, nexus)))


def is_of(record: Record, nexus: Nexus) -> bool:
    return names_of(nexus).items() <= record.items()


def holder_records(disks: Iterable[Json]) -> list[Record]:
    return [record for disk in disks for record in records_of(disk)
            if record.get("res_holder") == "1"]


def has_demo_keys(disk: Json, target: str) -> bool:
    """LIO lists the running registrations without their target, so any of those counts."""
    running = Path(RTSRoot().path).glob(f"core/*/{glob.escape(disk['name'])}/pr/*_registered_i_pts")
    return (any("/dynamic" in file.read_text() for file in running)
            or any(record.get("initiator_node", "").endswith("/dynamic")
                   and record.get("target_node") == directory_name(target)
                   for record in records_of(disk)))


def rename(disk: Json, old: Nexus, new: Nexus) -> None:
    """Change the file of a disk that is not running. The module writes those of the others."""
    def renamed(record: Record) -> Record:
        return {key: value for key, value in {**record, **names_of(new)}.items()
                if key != "initiator_port_id" or old[1] == new[1]}

    records = records_of(disk)
    if any(is_of(record, old) for record in records):
        write_records(file_of(disk), [renamed(record) if is_of(record, old) else record
                                      for record in records])


def end_unmapped(before: Config, after: Config, running: Container[str]) -> None:
    """End the keys whose mappings have gone, of the disks that the module doesn't have."""
    for key, disk in before.disks.items():
        if key in running:
            continue
        had, has = (places(((port.wwn, port.tpg) for port in config.ports), key)
                    for config in (before, after))
        records = records_of(disk) if had - has else []
        if gone := [record for record in records if place_of(record) in had - has]:
            write_records(file_of(disk), drop(records, gone))


@contextlib.contextmanager
def kept(disks: Iterable[Json]) -> Iterator[None]:
    """Taking back a restore deletes mappings, and that must not end their saved keys."""
    texts = {file: last_saved(file) for file in map(file_of, disks)}
    try:
        yield
    finally:
        for file, text in texts.items():
            if text and whole_text(file) != text:
                replace_file(file, text)
