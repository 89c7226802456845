# SPDX-License-Identifier: GPL-2.0
"""Takes a disk's persistent reservations from one gateway to the other.

A key whose names match no mapping is loaded all the same, and the module keeps it in force.
"""

import re
from pathlib import Path
from typing import Optional

from .files import Json, replace_file
from .gateway import get, put
from .key_file import (NO_RECORDS, RECORD, Record, drop, last_saved, place_of, places, records_in,
                       whole_text, write_records)
from .pair import BLOCK_PREFIX, Pair
from .words import complain, directory_name

TARGET = re.compile(r"0x[0-9a-f]{32}")
ABSENT = "acl_absent"
# LIO's list of keys ends where a line of up to 384 bytes would pass a page.
FULL_LIST = 4096 - 384


def file_of(pair: Pair, disk: Json) -> Path:
    return pair.reservations / f"aptpl_{disk['wwn']}"


def give_up(file: Path) -> None:
    """The module reserves a disk whose file lacks its NUL, so that only this one stops."""
    complain(f"{file} is damaged, so its disk stays reserved until a host clears that")
    if text := whole_text(file):
        replace_file(file, text[:-1])


def read_records(file: Path) -> Optional[list[Record]]:
    """Return None if they are lost."""
    if not file.exists():
        return []
    text = last_saved(file)
    records = records_in(text)
    if RECORD.sub("", text).replace(NO_RECORDS, "").lstrip("\n") != "\0" or not all(
            TARGET.fullmatch(record.get("target_node", "")) for record in records):
        give_up(file)
        return None
    return records


def with_own_names(pair: Pair, record: Record) -> Record:
    ports = dict(zip(*(map(directory_name, side.ports) for side in (pair.peer, pair.own))))
    if record.get("target_node") not in ports:
        return record
    names = {field: directory_name(pair.twin_acl("ib." + record[field].removeprefix("0x")))
             for field in ("initiator_node", "initiator_port_id") if field in record}
    return {**record, **names, "target_node": ports[record["target_node"]]}


def adopt(pair: Pair, disk: Json, unchanged: bool) -> Optional[list[Record]]:
    """Rewrite a disk's file with this gateway's names, and return its records.

    Release 0.1.0 left a removed host's key in the file. That is told from a key that must
    stay only if the description is @unchanged since the disk was last served.
    """
    file = file_of(pair, disk)
    known = places(pair.tpgs(pair.own).items(), BLOCK_PREFIX + disk["name"])
    own_ports = set(map(directory_name, pair.own.ports))
    saved = read_records(file)
    if saved is None:
        return None
    records = [with_own_names(pair, record) for record in saved]
    records = drop(records, [
        record for record in records if unchanged and place_of(record) not in known
        and record.get("target_node") in own_ports and ABSENT not in record])
    records = [record if place_of(record) in known else {**record, ABSENT: "1"}
               for record in records]
    if records != saved or file.exists() and not whole_text(file):
        write_records(file, records)
    return records


def load(store: Path, file: Path, records: list[Record]) -> bool:
    """This must come before the backstore's first LUN. Return whether LIO took them."""
    try:
        for record in records:
            put(store / "pr/res_aptpl_metadata", ",".join(map("=".join, record.items())))
    except OSError:
        give_up(file)
        return False
    return True


def in_force(store: Path, records: list[Record]) -> bool:
    """A backstore that has no LUN has no key in force, and no host either."""
    if get(store / "statistics/scsi_dev/ports") == "0":
        return True
    listed = get(store / "pr/res_pr_registered_i_pts")
    held = not get(store / "pr/res_holder").startswith("No ")
    return (held == any(record.get("res_holder") == "1" for record in records)
            and (listed.count(" Key: ") == len(records) or len(listed) > FULL_LIST))
