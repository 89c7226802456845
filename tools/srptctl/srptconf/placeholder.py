# SPDX-License-Identifier: GPL-2.0
"""The devices that a standby gateway exports, since it can't open the real ones.

Each has its disk's size, and fails every read and write. Unlike dm-error it has a write
cache: a host that first saw a disk without one would never flush it.
"""

import subprocess
import tempfile
from pathlib import Path
from typing import Iterable

from .files import Json
from .pair import digest

PREFIX = "srpt-standby-"
# udev's rules would read the device, and nothing here needs udev to name it.
WITHOUT_UDEV = "--noudevrules", "--noudevsync"


def name_for(disk: Json) -> str:
    return PREFIX + digest([disk["name"], disk["size"], disk["attributes"]["block_size"]])


def existing() -> dict[str, str]:
    """Return the path of each, by its name."""
    names = {file.parents[1].name: file.read_text().strip()
             for file in Path("/sys/block").glob("dm-*/dm/name")}
    return {name: f"/dev/{node}" for node, name in names.items() if name.startswith(PREFIX)}


def create(disk: Json) -> None:
    with tempfile.NamedTemporaryFile(dir="/run", prefix=PREFIX) as sparse:
        sparse.truncate(disk["size"])
        loop = subprocess.check_output(
            ["losetup", "--find", "--show", f"--sector-size={disk['attributes']['block_size']}",
             sparse.name], text=True).strip()
    try:
        subprocess.run(["dmsetup", "create", name_for(disk), *WITHOUT_UDEV,
                        "--table", f"0 {disk['size'] // 512} flakey {loop} 0 0 1"], check=True)
    finally:
        # The loop device goes when its last user does.
        subprocess.run(["losetup", "--detach", loop], check=True)


def keep_only(disks: Iterable[Json]) -> dict[str, str]:
    """Return the path for each of these disks. No backstore may have one that goes."""
    wanted, present = {name_for(disk): disk for disk in disks}, existing()
    for name in present.keys() - wanted.keys():
        subprocess.run(["dmsetup", "remove", "--retry", *WITHOUT_UDEV, name], check=True)
    for name in wanted.keys() - present.keys():
        create(wanted[name])
    return {wanted[name]["name"]: path for name, path in existing().items()}
