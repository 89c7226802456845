# SPDX-License-Identifier: GPL-2.0
"""What to run on a host after a change. Each command finds its disk by its ID."""

from typing import Iterator

from .config import Config
from .status import Status

RESCAN = ("for h in /sys/class/srp_host/*; "
          "do echo '- - -' > /sys/class/scsi_host/${h##*/}/scan; done")


def on_host(who: str, purpose: str, line: str) -> str:
    return f"run on {who} ({purpose}): {line}"


def for_each_path(wwid: str, file: str) -> str:
    return (f"for f in $(grep -ls {wwid} /sys/block/*/device/wwid); "
            f"do echo 1 > ${{f%wwid}}{file}; done")


def multipath_map(wwid: str) -> str:
    return f'"$(dmsetup info -c --noheadings -o name -u mpath-3{wwid})"'


def how_to_log_in(status: Status, who: str, only_port: str = "") -> Iterator[str]:
    for port, line in status.login_commands():
        if only_port in ("", port):
            yield on_host(who, f"logs in to {port}, unless srp_daemon does", line)


def how_to_find(status: Status, config: Config, hosts: list[str]) -> Iterator[str]:
    logged_in = [host for host in hosts if status.is_logged_in(config, host)]
    if logged_in:
        yield on_host(", ".join(logged_in), "on ESXi, rescan the adapter", RESCAN)
    if others := [host for host in hosts if host not in logged_in]:
        yield from how_to_log_in(status, ", ".join(others))


def how_to_forget(wwid: str, hosts: list[str]) -> Iterator[str]:
    """udev probes a map that loses a path, and holds it open for as long as it queues."""
    who, name = ", ".join(hosts), multipath_map(wwid)
    yield on_host(who, "under multipath",
                  f"multipathd disablequeueing map {name}; udevadm settle; multipath -f {name}")
    yield on_host(who, "on ESXi, rescan the adapter", for_each_path(wwid, "delete"))


def how_to_grow(wwid: str, hosts: list[str]) -> Iterator[str]:
    who = ", ".join(hosts)
    yield on_host(who, "on ESXi, rescan the adapter", for_each_path(wwid, "rescan"))
    yield on_host(who, "under multipath", f"multipathd resize map {multipath_map(wwid)}")
