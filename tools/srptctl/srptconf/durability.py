# SPDX-License-Identifier: GPL-2.0
"""Refuses the settings under which a failover would lose writes that were answered.

Hosts never send those again, and the memory that had them has gone with its gateway.
"""

import shlex
from pathlib import Path
from typing import Iterable, Iterator

from .files import Json
from .identity import output_of, sysfs_of, zvol_name
from .words import refuse


def zvols_under(device: Path) -> Iterator[str]:
    whole = device.parent if (device / "partition").exists() else device
    if name := zvol_name(whole):
        yield name
    for link in whole.glob("slaves/*"):
        yield from zvols_under(link.resolve())


def check_synced(paths: Iterable[str]) -> None:
    for path in paths:
        for name in zvols_under(sysfs_of(Path(path).stat().st_rdev)):
            if output_of("zfs", "get", "-Ho", "value", "sync", name) == "disabled":
                refuse(f"{name} has sync=disabled, so a failover would lose writes; first run: "
                       f"zfs set sync=standard {shlex.quote(name)}")


def check_written_through(port: str, tpg: Json, cure: str) -> None:
    choice = tpg.get("attributes", {}).get("write_back", "none")
    if choice != "none":
        refuse(f"{port} has write_back={choice}, so a failover would lose writes; {cure}")
