# SPDX-License-Identifier: GPL-2.0
"""What "srptctl status" sees: who is logged in, and how a host finds its disks."""

import json
import os
import shlex
import subprocess
import time
from typing import Iterator

from .config import Config, Json, Port
from .words import directory_name, gid_or_none, refuse

# A host may take this long to move its I/O, before it is made to.
MOVE_SECONDS = 10


class Status:
    def __init__(self) -> None:
        program = [os.environ.get("SRPTCTL", "srptctl"), "status", "--json"]
        self.report: Json = json.loads(subprocess.check_output(program))

    def sessions(self, wwn: str) -> list[Json]:
        """Return those of a target. A session outlasts a pulled cable for a while."""
        up = {(port["device"], port["port"]) for port in self.report["ports"]
              if port["state"] == "Active"}
        return [session for session in self.report["initiators"] or []
                if session["target"] == directory_name(wwn) and session["state"] == "live"
                and (session["device"], session["port"]) in up]

    def require_sessions(self) -> "Status":
        if self.report["initiators_unknown"]:
            refuse(f"can't tell who is logged in: {self.report['initiators_unknown']}")
        return self

    def is_in_use(self, port: Port, acl: Json) -> bool:
        return any(session["acl"] == directory_name(acl["node_wwn"])
                   for session in self.sessions(port.wwn))

    def is_logged_in(self, config: Config, host: str) -> bool:
        return any(self.is_in_use(port, acl) for port, acl in config.acls_of(host))

    def login_names(self, acl: Json) -> list[str]:
        """Return the port IDs and the addresses of the sessions that an ACL has admitted."""
        return [name for session in self.report["initiators"] or []
                if session["acl"] == directory_name(acl["node_wwn"]) and not session["demo_mode"]
                for key in ("port_id", "address") if (name := gid_or_none(session[key] or ""))]

    def login_commands(self) -> Iterator[tuple[str, str]]:
        """Yield the name of each port that is up, and how Linux logs in to it."""
        up = {port["guid"]: f"{port['device']}/{port['port']}" for port in self.report["ports"]
              if port["state"] == "Active"}
        for export in self.report["exports"]:
            if export["login"] and export["enabled"] and export["port_guid"] in up:
                yield up[export["port_guid"]], (
                    "modprobe ib_srp; for f in /sys/class/infiniband_srp/*/add_target; "
                    f"do echo {shlex.quote(export['login'])} > $f && break; done")

    def wwid(self, config: Config, disk: str) -> str:
        """Return the digits of the NAA name of a disk that has a LUN, or nothing."""
        places = {(directory_name(port.wwn), lun["index"]) for port in config.ports
                  if (lun := port.lun_of(disk))}
        return next((lun["wwid"].removeprefix("naa.") for export in self.report["exports"]
                     for lun in export["luns"]
                     if (export["target"], lun["lun"]) in places and lun["wwid"]), "")


def wait_until_idle(wwns: set[str]) -> None:
    """Wait for a second in which no data passes through these targets."""
    def traffic() -> list[int]:
        status = Status()
        return [session["read_bytes"] + session["write_bytes"]
                for wwn in sorted(wwns) for session in status.sessions(wwn)]

    deadline, before = time.monotonic() + MOVE_SECONDS, traffic()
    while before and time.monotonic() < deadline:
        time.sleep(1)
        before, earlier = traffic(), before
        if before == earlier:
            return
