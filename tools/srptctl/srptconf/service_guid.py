# SPDX-License-Identifier: GPL-2.0
"""Keeps the service GUID that hosts have in their login lines.

The driver takes the first card's at each load, so a new card would shut hosts out of the
others too. A file in modprobe.d would reach the kernel's own ib_srpt, and miss an initramfs.
"""

import subprocess
from pathlib import Path

from .identity import attribute, output_of
from .ledger import read_ledger, update_ledger

MODULE = Path("/sys/module/ib_srpt")
FABRIC = Path("/sys/kernel/config/target/srpt")
PARAMETER = "srpt_service_guid"


def running() -> str:
    """It is zero until a card appears."""
    guid = attribute(MODULE, f"parameters/{PARAMETER}")
    return guid if guid.strip("0x") else ""


def remember() -> None:
    if running() and not read_ledger().get("service_guid"):
        update_ledger(service_guid=running())


def is_for_us_to_set() -> bool:
    """The kernel's own driver has no version, and the administrator's option wins."""
    options = output_of("modprobe", "--show-depends", "ib_srpt").replace("-", "_")
    return bool(output_of("modinfo", "--field=version", "ib_srpt")) and PARAMETER not in options


def load_driver(guid: str) -> None:
    """LIO has no target at this point, so a driver that came too early can be loaded again."""
    if not guid or guid == running() or not is_for_us_to_set():
        return
    if FABRIC.exists():
        FABRIC.rmdir()
    if MODULE.exists():
        subprocess.run(["rmmod", "ib_srpt"], check=True)
    subprocess.run(["modprobe", "ib_srpt", f"{PARAMETER}={guid}"], check=True)
