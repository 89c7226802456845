# SPDX-License-Identifier: GPL-2.0
"""The command restore: at the boot, on request, and as late disks arrive."""

import json
import select
from argparse import Namespace
from typing import Iterator, Optional

import pyudev
from rtslib_fb import RTSRoot

from . import reservations, service_guid
from .apply import running_disks
from .backing import FICKLE_NAME, why_absent
from .change import Change
from .commit import FAILURES, exclusively
from .config import Config, Json
from .describe import drop_clustered
from .gateway import marked_tpgs
from .known_luns import recall
from .ledger import read_ledger, update_ledger
from .saved import SAVED, read_saved, refuse_damaged
from .storage import learn, record_of, why_unfit
from .words import Refused, complain, gid_or_none, refuse, say

# Nothing announces an image that is copied into place, or a device that is let go.
LOOK_SECONDS = 30


def take_note() -> None:
    """This is the first sight of what targetcli has saved. The disks serve even if it fails."""
    try:
        saved, running = Config(read_saved(), []), running_disks()
        learn(running[name].dump() for name in saved.disks if name in running)
        update_ledger(numbers=recall(saved).numbers)
        service_guid.remember()
    except FAILURES as error:
        complain(str(error))


def why_left_out(disk: Json, records: Json) -> Optional[str]:
    """An entry that is misspelt is for rtslib to complain of."""
    if not all(isinstance(disk.get(key), str) for key in ("plugin", "name", "dev")):
        return None
    try:
        # At the first boot with srptctl, a short image may always have been so.
        return why_unfit(disk, record_of(records, disk) or {"length": 0})
    except OSError as error:
        return str(error)


def clear(guid: str) -> None:
    RTSRoot().clear_existing(confirm=True)
    try:
        service_guid.load_driver(guid)
    except FAILURES as error:
        complain(f"can't set the service GUID {guid}, so hosts may be refused: {error}")


def at_boot() -> int:
    """Do what "targetctl restore" does, but with no wrong storage, and no second active gateway."""
    if not SAVED.exists():
        return 0
    try:
        config = json.loads(SAVED.read_text())
    except ValueError as error:
        refuse_damaged(error)
    for name in drop_clustered(config):
        complain(f"left out {name}: only Pacemaker may export it")
    with exclusively():
        ledger = read_ledger()
        if not marked_tpgs():
            clear(ledger.get("service_guid", ""))
        for disk in list(config.get("storage_objects", [])):
            if reason := why_left_out(disk, ledger["disks"]):
                complain(f"left out {disk['name']}: {reason}")
                config["storage_objects"].remove(disk)
            else:
                reservations.mend(disk)
        for note in RTSRoot().restore(config):
            complain(note)
        take_note()
    return 0


def missing(config: Config) -> list[str]:
    """Disks come before targets, which leave out a LUN until its disk is there."""
    return [name for name in (*config.disks, *(port.wwn for port in config.ports))
            if name in config.dormant]


def full_name(config: Config, text: str) -> str:
    if gid_or_none(text) in (port.wwn for port in config.ports):
        return gid_or_none(text) or ""
    return config.disk_or_none(text) or refuse(f"{SAVED} has no disk or SRP target {text}")


def restore_one(change: Change, name: str, dry_run: bool) -> None:
    if name in change.config.disks:
        change.restore_disk(name)
    else:
        change.config.wake(name)
    if not dry_run and not change.commit():
        refuse("it could not be exported")


def restore_missing(args: Namespace, names: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each name, and why it was left out if it was."""
    with exclusively(args.dry_run):
        change = Change(args.command)
        change.plan.saves = False
        clustered = drop_clustered(read_saved())
        wanted = [full_name(change.config, text) for text in names]
        for name in missing(change.config):
            if wanted and name not in wanted:
                continue
            dormant = change.config.dormant
            try:
                if name in clustered:
                    refuse("only Pacemaker may export it; crm_mon -1 shows whether it does")
                restore_one(change, name, args.dry_run)
                change.plan.before = change.config.running_part()
                yield name, ""
            except Refused as error:
                change.config.dormant = dormant
                yield name, str(error)
        if not args.dry_run and SAVED.exists():
            take_note()


def report(name: str, reason: str, dry_run: bool = False) -> None:
    say(f"left out {name}: {reason}" if reason else
        f"{'would restore' if dry_run else 'restored'} {name}")


def once(args: Namespace) -> int:
    results = list(restore_missing(args, args.names))
    for name, reason in results:
        report(name, reason, args.dry_run)
    if not results:
        say("nothing is missing")
    return int(any(reason for _, reason in results))


def not_running() -> dict[str, Json]:
    running, saved = running_disks(), read_saved()
    drop_clustered(saved)
    return {name: disk for name, disk in Config(saved, []).disks.items() if name not in running}


def awaited_disks() -> dict[str, str]:
    """Return each with the last news of it. A disk that is deleted later is not among them."""
    awaited = {}
    for name, disk in not_running().items():
        if FICKLE_NAME.fullmatch(disk.get("dev", "")):
            say(f"not waiting for {name}, since any disk may get the name {disk['dev']}")
        else:
            awaited[name] = ""
            say(f"waiting for {name}")
    return awaited


def take_arrivals(args: Namespace, awaited: dict[str, str]) -> None:
    disks = not_running()
    for name in awaited.keys() - disks.keys():
        del awaited[name]
    arrived = [name for name in awaited if not why_absent(disks[name])]
    for name, reason in restore_missing(args, arrived) if arrived else ():
        if not reason or reason != awaited[name]:
            report(name, reason)
        awaited[name] = reason
        if not reason:
            del awaited[name]


def watch_devices() -> pyudev.Monitor:
    monitor = pyudev.Monitor.from_netlink(pyudev.Context())
    monitor.filter_by("block")
    monitor.start()
    return monitor


def as_they_arrive(args: Namespace) -> int:
    """udev tells of each new block device, and the mount table of each file system."""
    with open("/proc/self/mounts", "rb") as mounts:
        awaited = awaited_disks()
        while True:
            # Any event is a reason to look, so none is read, and a flood can lose nothing.
            devices = watch_devices()
            try:
                take_arrivals(args, awaited)
            except FAILURES as error:
                complain(str(error))
            if not awaited:
                return 0
            select.select([devices], [], [mounts], LOOK_SECONDS)


def restore(args: Namespace) -> int:
    if (args.boot or args.wait) and (args.names or args.dry_run) or args.boot and args.wait:
        refuse("--boot and --wait take no other argument")
    if args.boot:
        return at_boot()
    return as_they_arrive(args) if args.wait else once(args)
