# SPDX-License-Identifier: GPL-2.0
"""The faults, and the seeded order in which they strike.

Each track deals faults from its own shuffled deck. The tracks run side by side, so it is
the seed that combines a wait in one place with a loss in another.
"""

import contextlib
import functools
import random
import threading
import time
from typing import Callable, Iterator, NamedTuple

import export
import record
import stamps
from export import Portal
from fixture import setting, with_parameter
from hosts import BLOCKS, HostPath
from link import LUNS
from record import Recorder
from srpinit.device import TIMEOUT

# This is how many seconds a host takes to notice that its cable is out.
_NOTICE = 0.1


class Deck(NamedTuple):
    """Each of @cards is a fault and its arguments. @gap is the mean pause between them."""

    gap: float
    cards: list[tuple]


class Track:
    """Each public method but play() is a fault, which returns with its cause undone."""

    def __init__(self, portals: dict[int, Portal], paths: list[HostPath], recorder: Recorder,
                 chance: random.Random) -> None:
        self._portals, self._paths, self._recorder = portals, paths, recorder
        self._chance = chance
        self._senior = chance.choice(paths).nexus.host

    @contextlib.contextmanager
    def _noted(self, name: str, *where: object) -> Iterator[None]:
        event = self._recorder.begin(record.FAULT, detail=" ".join(map(str, (name, *where))))
        yield
        self._recorder.end(event)

    def _pause(self, least: float, most: float) -> None:
        time.sleep(self._chance.uniform(least, most))

    def _any_path(self) -> tuple[HostPath, Portal]:
        path = self._chance.choice(self._paths)
        return path, self._portals[path.nexus.number]

    def _any_disk(self) -> str:
        return self._chance.choice(list(LUNS))

    @staticmethod
    def _order(paths: list[HostPath], action: Callable[[HostPath], None]) -> None:
        for done in [path.order(action) for path in paths]:
            assert done.wait(TIMEOUT), "a host has stopped"

    def stall(self, disk: str) -> None:
        with self._noted("stall", disk), export.stalled(disk):
            self._pause(0.2, 0.8)

    def reorder(self, disk: str) -> None:
        with self._noted("reorder", disk), export.reordering(disk):
            self._pause(2, 4)

    def cut_power(self) -> None:
        """Record what the disks would be left with. The round goes on without the cut."""
        for disk, lun in LUNS.items():
            event = self._recorder.begin(record.POWER_CUT, disk=disk, block_count=BLOCKS)
            event.values = stamps.values(lun, event.blocks,
                                         export.medium(disk, BLOCKS * stamps.BLOCK))
            self._recorder.end(event)

    def cable(self) -> None:
        _, portal = self._any_path()
        paths = [path for path in self._paths if path.nexus.number == portal.number]
        with self._noted("cable", portal.number), portal.unplugged():
            time.sleep(_NOTICE)
            self._order(paths, lambda path: path.vanish(0))
            self._pause(0.2, 0.8)

    def vanish(self) -> None:
        (path, _), seconds = self._any_path(), self._chance.uniform(0.3, 1)
        with self._noted("vanish", path.nexus):
            self._order([path], lambda path: path.vanish(seconds))

    def reconnect(self) -> None:
        path, _ = self._any_path()
        with self._noted("reconnect", path.nexus):
            self._order([path], HostPath.disconnect)

    def deafen(self) -> None:
        (path, _), seconds = self._any_path(), self._chance.uniform(0.2, 0.6)
        with self._noted("deafen", path.nexus):
            self._order([path], lambda path: path.stop_receiving(seconds))
            time.sleep(seconds)

    def abort(self) -> None:
        self._order(self._chance.sample(self._paths, 3), HostPath.abort_oldest_write)

    def reset(self, kind: str) -> None:
        disk = self._any_disk()
        self._order([self._any_path()[0]], lambda path: path.send(kind, disk))

    def preempt(self, kind: str) -> None:
        """Most fences come from one host, since a host that is fenced can't fence."""
        senior = [path for path in self._paths if path.nexus.host == self._senior]
        fencer = self._chance.choice(senior if self._chance.random() < 0.75 else self._paths)
        victim = self._chance.choice([path.nexus.host for path in self._paths
                                      if path.nexus.host != fencer.nexus.host])
        for disk in LUNS:
            self._order([fencer], functools.partial(HostPath.send, kind=kind, disk=disk,
                                                    victim=victim))

    def squeeze(self) -> None:
        """Bulk reads take the few buffers that are left, so that other commands are parked."""
        with self._noted("squeeze"), with_parameter("max_buffer_mb", 1):
            for _ in range(4):
                (path, _), disk = self._any_path(), self._any_disk()
                for _ in range(3):
                    path.order(functools.partial(HostPath.send, kind=record.BULK_READ, disk=disk))
                self._pause(0.1, 0.4)

    def disable(self) -> None:
        _, portal = self._any_path()
        with self._noted("disable", portal.number), setting(f"{portal.tpg}/enable", 0):
            self._pause(0, 0.3)

    def protect(self) -> None:
        (path, portal), disk = self._any_path(), self._any_disk()
        with (self._noted("protect", path.nexus, disk),
              setting(f"{portal.mapping(path.nexus, disk)}/write_protect", 1)):
            self._pause(0.2, 0.6)

    @contextlib.contextmanager
    def _unmapping(self, *disks: str) -> Iterator[None]:
        events = [self._recorder.begin(record.UNMAPPING, disk=disk, detail=f"unmapping {disk}")
                  for disk in disks]
        yield
        for event in events:
            self._recorder.end(event)
        self._order(self._paths, HostPath.register_again)

    def unmap(self) -> None:
        (path, portal), disk = self._any_path(), self._any_disk()
        with self._noted("unmap", path.nexus, disk), self._unmapping(disk):
            portal.unmap(path.nexus, disk)
            self._pause(0, 0.2)
            portal.map(path.nexus, disk)

    def expel(self) -> None:
        path, portal = self._any_path()
        with self._noted("expel", path.nexus), self._unmapping(*LUNS):
            portal.expel(path.nexus)
            portal.admit(path.nexus)

    def play(self, deck: Deck, dealt: threading.Event, stop: threading.Event) -> None:
        """Set @dealt after the first pass through @deck, and go on until @stop is set."""
        try:
            while True:
                for fault, *arguments in self._chance.sample(deck.cards, len(deck.cards)):
                    if stop.wait(deck.gap * self._chance.uniform(0.5, 1.5)):
                        return
                    fault(self, *arguments)
                dealt.set()
        finally:
            dealt.set()


DECKS = {
    **{disk: Deck(0.1, [(Track.stall, disk), *[(Track.reorder, disk)] * 2]) for disk in LUNS},
    "peers": Deck(0.4, [*[(Track.vanish,)] * 5, (Track.reconnect,)]),
    "fabric": Deck(1.2, [(Track.cable,), (Track.deafen,), (Track.squeeze,)]),
    "tasks": Deck(0.6, [*[(Track.abort,)] * 2,
                        *((Track.reset, kind) for kind in record.SET_ABORTS)]),
    "resets": Deck(0.3, [(Track.reset, record.LUN_RESET)]),
    "power": Deck(0.3, [(Track.cut_power,)]),
    "fences": Deck(0.4, [(Track.preempt, record.PREEMPT),
                         *[(Track.preempt, record.PREEMPT_AND_ABORT)] * 7]),
    "configuration": Deck(1.2, [(Track.disable,), (Track.protect,), (Track.unmap,),
                                (Track.expel,)]),
}

# These faults note themselves in the history. The others are requests.
NOTED = ("stall", "reorder", "cable", "vanish", "reconnect", "deafen", "squeeze", "disable",
         "protect", "unmap", "expel")

# A round's mix names its decks, and says whether the hosts send COMPARE AND WRITE and
# EXTENDED COPY. Mixes vary because faults hide each other: a retry overtakes nothing while
# every path is down.
SWAPS, COPIES = "swaps", "copies"
FIRST_MIXES = (
    ("iblock", "peers", "power"),
    ("iblock", "fences"),
    ("iblock", "tasks", "fabric", SWAPS),
    ("fileio", "fences", "tasks", "configuration", "power", SWAPS),
    ("iblock", "fileio", "resets", "power", COPIES),
    (*DECKS, SWAPS, COPIES),
)


def mix(number: int, chance: random.Random) -> tuple[str, ...]:
    """The first rounds use every deck between them, and the rest are drawn."""
    if number <= len(FIRST_MIXES):
        return FIRST_MIXES[number - 1]
    ingredients = [*DECKS, SWAPS, COPIES]
    return tuple(chance.sample(ingredients, chance.randint(2, len(ingredients))))


def left_out(names: tuple[str, ...]) -> list[str]:
    """The kinds of request that a mix does without. LIO fails a copy on a reserved disk."""
    wanted = {record.SWAP: SWAPS in names, record.STAGE: COPIES in names,
              record.RESERVE: "fences" in names or COPIES not in names}
    return [kind for kind in wanted if not wanted[kind]]
