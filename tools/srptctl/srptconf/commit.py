# SPDX-License-Identifier: GPL-2.0
"""Carries out a plan whole or not at all.

A process of its own does the work, so killing srptctl stops nothing half way. If that
process is killed too, the plan stays in a journal, and the next change finishes it first.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import json
import os
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, NoReturn

from rtslib_fb import RTSLibError

from . import reservations, service_guid
from .apply import AclKey, apply, bequeath, module_file, open_tpg, set_acls
from .config import Config, Json
from .describe import save_running
from .files import as_text, holding_space, replace_file
from .ledger import update_ledger
from .pair import DESCRIPTION, JOURNAL, holding_role
from .parts import Parts, parts_of, removed
from .saved import merge, read_running, read_saved, space_to_save, write_saved
from .storage import learn
from .words import Refused, complain, refuse

# targetcli holds this for as long as it runs.
LOCK = Path("/run/targetcli.lock")
LISTENER = Path("/sys/kernel/config/target/srpt/discovery_auth/rdma_cm_port")
LISTENER_PORT = 5555
UNSAVED, REFUSED = 1, 2
# No disk, group, TPG or ACL gains more than this as rtslib spells it out.
PART_BYTES = 3000
FAILURES = (Refused, RTSLibError, OSError, subprocess.CalledProcessError)


@dataclass
class Plan:
    command: str
    before: Json  # what runs
    after: Json
    dormant: list[str]  # of after
    saves: bool = True
    listens: bool = False  # it starts the listener of the RDMA CM
    new_images: list[str] = field(default_factory=list)
    image_sizes: dict[str, int] = field(default_factory=dict)  # at least
    volume_commands: list[list[str]] = field(default_factory=list)  # each grows a device
    resized: list[str] = field(default_factory=list)  # the disks whose hosts are to be told
    # Each has the TPG and ACL that lose their reservations, and those that get them.
    heirs: list = field(default_factory=list)
    pair: Json | None = None  # on a gateway, the description that is saved instead
    numbers: Json | None = None  # what hosts may know by each LUN number afterwards
    accepted: list[str] = field(default_factory=list)  # the disks whose storage is recorded anew

    def parts(self) -> tuple[Parts, Parts]:
        """A dormant target may be running, empty, and is then left alone."""
        return (parts_of(Config(self.before, self.dormant)),
                parts_of(Config(self.after, self.dormant)))

    def heir_keys(self) -> list[tuple[AclKey, AclKey]]:
        """JSON has turned the tuples of a journal into lists."""
        return [((tuple(old[0]), old[1]), (tuple(new[0]), new[1])) for old, new in self.heirs]


def prepare_storage(plan: Plan) -> None:
    for path, size in plan.image_sizes.items():
        Path(path).open("a", encoding="ascii").close()
        if os.path.getsize(path) < size:
            os.truncate(path, size)
    for words in plan.volume_commands:
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    if plan.image_sizes:
        files = [*plan.image_sizes, *map(os.path.dirname, plan.image_sizes)]
        subprocess.run(["sync", "--", *files], check=True)


def resized_luns(plan: Plan, parts: Parts) -> list[tuple[Path, int]]:
    """Return each with the file by which its hosts are told."""
    return [(module_file(open_tpg(tpg).path, "lun_resized"), index)
            for (tpg, index), lun in parts.luns.items()
            if tpg[0] == "srpt" and lun["storage_object"] in plan.resized]


def listen() -> None:
    try:
        LISTENER.write_text(str(LISTENER_PORT))
    except OSError as error:
        refuse(f"can't listen on port {LISTENER_PORT} ({error.strerror}); "
               f"write a free port's number to {LISTENER}")


class Attempt:
    """One try at a plan, which knows whose reservations it has begun to move."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.old, self.new = plan.parts()
        self.absent = [disk for name, disk in Config(plan.after, []).disks.items()
                       if name in plan.dormant]
        self.begun: list[tuple[AclKey, AclKey]] = []
        self.has_removed = False

    def move(self, source: AclKey, heir: AclKey) -> None:
        for disk in self.absent:
            reservations.rename(disk, (source[0][1], source[1]), (heir[0][1], heir[1]))
        if source in self.old.acls or heir in self.old.acls:
            bequeath(source, heir)

    def move_reservations(self) -> None:
        for source, heir in self.plan.heir_keys():
            self.begun.append((source, heir))
            self.move(source, heir)
        # What the plan removes goes next.
        self.has_removed = any(removed(old, new) for old, new in zip(self.old, self.new))

    def return_reservations(self) -> None:
        """An heir that was there before stays, so the keys that it can't give back are safe."""
        for source, heir in self.begun:
            try:
                self.move(heir, source)
            except Refused:
                if heir not in self.old.acls:
                    set_acls(self.new, self.old)
                    raise

    def go_forward(self) -> None:
        prepare_storage(self.plan)
        apply(self.old, self.new, self.move_reservations)
        if self.plan.listens and not int(LISTENER.read_text()):
            listen()

    def save(self) -> None:
        if self.plan.saves:
            service_guid.remember()
        if self.plan.pair:
            save_running(self.plan.pair)
        elif self.plan.saves:
            running = read_running()
            grown = [name for name in self.plan.resized
                     if self.new.disks[name]["dev"] in self.plan.image_sizes]
            learn(running["storage_objects"], self.plan.accepted + grown)
            before, after = Config(read_saved(), []), merge(running, self.plan.after)[0]
            write_saved(after.data)
            reservations.end_unmapped(before, after, {*self.old.disks, *self.new.disks})

    def space_needed(self) -> dict[Path, int]:
        """What runs is saved with its defaults, which the plan leaves out of a new part."""
        spare = PART_BYTES * (1 + sum(len(removed(new, old))
                                      for old, new in zip(self.old, self.new)))
        if self.plan.pair:
            copy = Path(self.plan.pair["reservations"], DESCRIPTION.name)
            return dict.fromkeys((DESCRIPTION, copy), len(as_text(self.plan.pair)) + spare)
        return space_to_save(len(as_text(self.plan.after)) + spare) if self.plan.saves else {}

    def run(self) -> int:
        """To put a mapping back would not bring back the reservation that went with it."""
        self.go_forward()
        try:
            self.save()
        except FAILURES as error:
            if not self.has_removed:
                raise
            complain(f"{self.plan.command} is made, but not saved ({error}); "
                     "run it again before the next boot")
            return UNSAVED
        return 0

    def go_back(self) -> None:
        """What has grown stays so, since a host may be using the new blocks."""
        with reservations.kept(map(self.new.disks.get, removed(self.new.disks, self.old.disks))):
            apply(self.new, self.old, self.return_reservations)
        if self.plan.listens and LISTENER.exists() and int(LISTENER.read_text()) == LISTENER_PORT:
            LISTENER.write_text("0")
        for image in map(Path, self.plan.new_images):
            if image.exists() and image.stat().st_blocks <= 1:
                image.unlink()


def take_back(attempt: Attempt) -> None:
    command = attempt.plan.command
    try:
        attempt.go_back()
    except Exception as error:
        complain(f"{command} could not be taken back ({error}); run srptctl doctor")
    if attempt.has_removed:
        complain(f"{command} may have ended the sessions and reservations of what it removes")


def carry_out(plan: Plan) -> int:
    attempt = Attempt(plan)
    resized = resized_luns(plan, attempt.new)
    with holding_space(attempt.space_needed()):
        # This comes first, since a host may see a mapping that is never saved.
        if plan.numbers is not None:
            update_ledger(numbers=plan.numbers)
        try:
            status = attempt.run()
        except Exception:
            take_back(attempt)
            raise
    for file, index in resized:
        file.write_text(str(index))
    return status


def work_detached(plan: Plan) -> NoReturn:
    """This is all that the child of commit() does."""
    status = REFUSED
    try:
        os.setsid()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, signal.SIG_IGN)
        os.umask(0o077)
        status = carry_out(plan)
    except Exception as error:
        complain(str(error) if isinstance(error, FAILURES) else repr(error))
    finally:
        JOURNAL.unlink(missing_ok=True)
        os._exit(status)


def commit(plan: Plan) -> int:
    """Return 0, UNSAVED or REFUSED. The cause of the last two has been printed."""
    replace_file(JOURNAL, json.dumps(dataclasses.asdict(plan)))
    while True:
        child = os.fork()
        if not child:
            work_detached(plan)
        status = os.waitpid(child, 0)[1]
        if not (os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGKILL):
            return os.WEXITSTATUS(status) if os.WIFEXITED(status) else REFUSED


@contextlib.contextmanager
def exclusively(dry_run: bool = False) -> Iterator[None]:
    """A child inherits the lock, and so keeps it if its parent is killed."""
    with LOCK.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            complain("waiting for another srptctl or targetcli to exit")
            fcntl.flock(lock, fcntl.LOCK_EX)
        with holding_role():
            if JOURNAL.exists() and not dry_run:
                plan = Plan(**json.loads(JOURNAL.read_text()))
                complain(f"first finishing what was interrupted: {plan.command}")
                commit(plan)
            yield
