# SPDX-License-Identifier: GPL-2.0
"""Reads and writes a file of saved reservations, which a power cut may have torn."""

import re
from pathlib import Path
from typing import Iterable

from .files import Json, replace_file
from .words import directory_name

Record = dict[str, str]
RECORD = re.compile(r"PR_REG_START: \d+\n(.*?)PR_REG_END: \d+\n", re.DOTALL)
NO_RECORDS = "No Registrations or Reservations"
HOLDER_FIELDS = "res_holder", "res_type", "res_scope"
ALL_REGISTRANTS = "07", "08", "8"


def whole_text(file: Path) -> str:
    """A whole file ends with its only NUL. Return nothing for any other."""
    text = file.read_text(errors="replace") if file.exists() else ""
    return text if len(text) > 1 and text.find("\0") == len(text) - 1 else ""


def last_saved(file: Path) -> str:
    """The module keeps a spare file for as long as it could tear LIO's."""
    if not file.exists():
        return ""
    return whole_text(file) or whole_text(file.with_name(file.name.replace("aptpl_", "spare_", 1)))


def records_in(text: str) -> list[Record]:
    return [dict(line.partition("=")[::2] for line in body.splitlines())
            for body in RECORD.findall(text)]


def write_records(file: Path, records: list[Record]) -> None:
    bodies = ("".join(f"{key}={value}\n" for key, value in record.items()) for record in records)
    text = "".join(f"PR_REG_START: {number}\n{body}PR_REG_END: {number}\n"
                   for number, body in enumerate(bodies))
    replace_file(file, (text or NO_RECORDS) + "\0")


def place_of(record: Record) -> tuple:
    return tuple(map(record.get, ("target_node", "initiator_node", "target_lun", "mapped_lun")))


def drop(records: list[Record], gone: list[Record]) -> list[Record]:
    """As in LIO, a reservation of all registrants lasts as long as one of them does."""
    kept = [record for record in records if record not in gone]
    for record in gone:
        if kept and record.get("res_type") in ALL_REGISTRANTS:
            kept[0] = {**kept[0], **{field: record[field] for field in HOLDER_FIELDS}}
    return kept


def places(tpgs: Iterable[tuple[str, Json]], disk: str) -> set[tuple]:
    """Return those in which a key of this disk can be restored. Each TPG comes with its port."""
    found: set[tuple] = set()
    for port, tpg in tpgs:
        luns = {lun["index"] for lun in tpg.get("luns", []) if lun["storage_object"] == disk}
        found |= {(directory_name(port), directory_name(acl["node_wwn"]),
                   str(mapping["tpg_lun"]), str(mapping["index"]))
                  for acl in tpg.get("node_acls", []) for mapping in acl.get("mapped_luns", [])
                  if mapping["tpg_lun"] in luns}
    return found
