# SPDX-License-Identifier: GPL-2.0
"""Offers the ports that have lately been refused, so that nobody need copy a GID."""

import sys
import time
from pathlib import Path

from .words import command, say

REFUSALS = Path("/sys/kernel/debug/ib_srpt/refusals")
TARGETS = Path("/sys/kernel/config/target/srpt")
RECENT_SECONDS = 3600
# The srp_daemon service looks for new targets once a minute.
KNOCK_SECONDS = 70


def lately_refused() -> dict[str, str]:
    """Return a description for each GID that an ACL would admit."""
    lines = REFUSALS.read_text(errors="replace").splitlines() if REFUSALS.exists() else []
    records = [dict(field.split("=", 1) for field in line.split(" ")) for line in lines]
    return {
        f"ib.{record['initiator_gid']}":
        f"{record['address']}, on {record['device']}/{record['port']}, {record['age']} s ago"
        for record in sorted(records, key=lambda record: -int(record["age"]))
        if record["kind"] == "login" and int(record["age"]) < RECENT_SECONDS
        and record.get("now") in ("no-acl", "not-configured")}


def await_knock(name: str) -> None:
    """A person who has just added the first disk is ahead of the host."""
    if lately_refused() or any(tag.read_bytes().strip() == name.encode()
                               for tag in TARGETS.glob("*/*/acls/*/tag")):
        return
    say(f"waiting for {name} to try to log in; on ESXi, rescan the adapter")
    deadline = time.monotonic() + KNOCK_SECONDS
    while not lately_refused() and time.monotonic() < deadline:
        time.sleep(1)


def choose(name: str) -> list[str]:
    """Anyone on the fabric can knock, so a person must agree to each."""
    if sys.stdin.isatty():
        await_knock(name)
    chosen = []
    for wwn, description in lately_refused().items():
        print(f"{wwn} was refused ({description}). Is it {name}? [y/N] ", end="", flush=True)
        answer = sys.stdin.readline()
        if not sys.stdin.isatty() or not answer:
            say(answer.strip())
        if not answer:
            say(f"if it is, run: {command('host', 'add', name, wwn)}")
        elif answer.strip().lower() in ("y", "yes"):
            chosen.append(wwn)
    return chosen
