# SPDX-License-Identifier: GPL-2.0
"""The file for what srptctl must remember and rtslib's has no place for.

targetcli drops every key that it does not know from its own file, so this one lies beside it.
"""

import json
import re
from typing import Any

from .files import Json, as_text, replace_file
from .places import LEDGER
from .words import refuse

VERSION = 1


def is_table(value: Any, depth: int) -> bool:
    """Return whether it is objects within objects, that deep, around strings."""
    if not depth:
        return isinstance(value, str)
    return isinstance(value, dict) and all(is_table(each, depth - 1) for each in value.values())


def are_numbers(numbers: Any) -> bool:
    return is_table(numbers, 3) and all(re.fullmatch("-?[0-9]{1,20}", number)
                                        for luns in numbers.values() for number in luns)


def is_record(record: Json) -> bool:
    return isinstance(record["identity"] or "", str) and isinstance(record["length"], int)


def read_ledger() -> Json:
    data: Json = {"version": VERSION, "numbers": {}, "disks": {}}
    try:
        data.update(json.loads(LEDGER.read_bytes()) if LEDGER.exists() else {})
        if data["version"] != VERSION:
            refuse(f"{LEDGER} has format {data['version']}; upgrade srptctl")
        if not are_numbers(data["numbers"]):
            raise ValueError('its "numbers" are misspelt')
        if not all(map(is_record, data["disks"].values())):
            raise ValueError('its "disks" are misspelt')
        if not re.fullmatch("(0x[0-9a-f]{16})?", data.get("service_guid", "")):
            raise ValueError('its "service_guid" is not 0x and 16 hex digits')
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        refuse(f"{LEDGER} is damaged ({error}); mend it, or remove it and lose its safeguards")
    return data


def update_ledger(**parts: Any) -> None:
    """The caller holds the lock."""
    data = read_ledger()
    if {**data, **parts} != data:
        replace_file(LEDGER, as_text({**data, **parts}))
