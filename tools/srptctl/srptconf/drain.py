# SPDX-License-Identifier: GPL-2.0
"""The commands drain and undrain, and the check that every host keeps a path."""

from __future__ import annotations

import re
from argparse import Namespace
from typing import Callable, Iterator

from .change import Change
from .config import (DEFAULT_GROUP, DRAINABLE, OPTIMIZED, STANDBY, Config, Json, Port, host_of,
                     is_blocked)
from .ports import RdmaPort
from .words import gid_or_none, guid_of, plain, refuse

# A way to a disk: the host, the disk, and whether the host is logged in there
Route = tuple[str, str, bool]


def ports_called(change: Change, text: str) -> list[RdmaPort]:
    word = re.sub(r"\s+port\s+|[:\s]+(?=\d+$)", "/", plain(text))
    wwn = gid_or_none(text) or ""
    return [port for port in change.rdma_ports
            if word in (port.label, port.device, *port.netdevs)
            or guid_of(wwn) == guid_of(port.wwn)]


def port_name(change: Change, text: str) -> str:
    """Return the GID of a port that is here, or of one that has gone."""
    found = ports_called(change, text)
    if len(found) == 1:
        return found[0].wwn
    labels = ", ".join(port.label for port in found or change.rdma_ports) or "none"
    return gid_or_none(text) or refuse(f'"{text}" does not name one port; the ports are: {labels}')


def target_named(change: Change, wwn: str) -> Port | None:
    here = change.rdma_port(wwn)
    return next((port for port in change.config.ports
                 if (here.is_named(port.wwn) if here else guid_of(port.wwn) == guid_of(wwn))), None)


def routes(change: Change, port: Port, wanted: Callable[[Json | None], bool]) -> Iterator[Route]:
    """Yield those of some of a port's ACLs. None stands for demo mode."""
    config = change.config
    if not (change.rdma_port(port.wwn) and port.tpg.get("enable", True)):
        return
    served = {lun["storage_object"] for lun in port.luns if config.serves(lun)}
    for acl in port.acls:
        if wanted(acl) and not is_blocked(acl):
            live = change.status.is_in_use(port, acl)
            yield from ((host_of(acl), disk, live) for disk, _ in port.mappings(acl)
                        if disk in served)
    for session in change.status.sessions(port.wwn) if wanted(None) else []:
        if session["demo_mode"]:
            yield from ((session["host"], disk, True) for disk in served)


def check_paths_remain(change: Change, is_cut: Callable[[Port, Json | None], bool],
                       only_live: bool = False) -> None:
    """A host that is logged in needs another session. Any other needs another ACL."""
    cut, kept = set(), set()
    for port in change.config.ports:
        cut.update(routes(change, port, lambda acl: is_cut(port, acl)))
        kept.update(routes(change, port, lambda acl: not is_cut(port, acl)))
    for host, disk, live in sorted(cut):
        if (host, disk, True) not in kept and (live or not only_live and (
                host, disk, False) not in kept):
            refuse(f"that is the last path from {host} to {change.config.disks[disk]['name']}; "
                   "log the host in on another port, or block it")


def has_own_group(config: Config, lun: Json) -> bool:
    name = lun.get("alua_tg_pt_gp_name") or DEFAULT_GROUP
    members = [other for port in config.all_ports for other in port.luns
               if other["storage_object"] == lun["storage_object"]
               and other.get("alua_tg_pt_gp_name") == name]
    return name != DEFAULT_GROUP and len(members) == 1


def set_state(config: Config, lun: Json, state: int) -> None:
    if not config.has_alua(lun["storage_object"]):
        refuse(f"{lun['storage_object']} does its own ALUA, so its I/O can't be moved")
    if has_own_group(config, lun):
        config.group_of(lun).update(DRAINABLE, alua_access_state=state)
    else:
        config.give_group(lun, state)


def find_port(change: Change, text: str) -> Port:
    return target_named(change, port_name(change, text)) or refuse(f"{text} has no target")


def drain(change: Change, args: Namespace) -> None:
    config, port = change.config, find_port(change, args.port)
    check_paths_remain(change, lambda other, _: other.wwn == port.wwn)
    for lun in filter(config.serves, port.luns):
        set_state(config, lun, STANDBY)
    change.results.append(f"{change.label(port)} is drained: its paths are in standby, "
                          "and hosts use their others")


def undrain(change: Change, args: Namespace) -> None:
    config, port = change.config, find_port(change, args.port)
    for lun in port.luns:
        if not config.serves(lun):
            set_state(config, lun, OPTIMIZED)
    change.results.append(f"{change.label(port)} serves I/O, and hosts return to it by themselves")
