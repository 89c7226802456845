# SPDX-License-Identifier: GPL-2.0
"""Record and check rounds of faults on the export that order/history.sh makes."""

import argparse
import collections
import concurrent.futures
import itertools
import random
import sys
import threading
import time

import record
import report
import schedule
from checker import Checker
from export import Portal
from hosts import BLOCKS, Host, HostPath
from link import LUNS, Link, Nexus
from record import GOOD, Event, Recorder
from srpinit.device import TIMEOUT

_HOSTS = "A", "B", "C"
_ROUND_SECONDS = 8
# A slow machine gets more rounds than it has time for, if some work is still missing.
_SPARE_ROUNDS = 12


class Tally:
    """Counts the work that a run must have done for its verdict to mean something."""

    def __init__(self) -> None:
        self._counts: collections.Counter[str] = collections.Counter()
        on_each_disk = [
            *(f"{kind} {GOOD}" for kind in (record.READ, *record.WRITES, record.REGISTER,
                                            record.RESERVE, record.PREEMPT_AND_ABORT,
                                            record.POWER_CUT)),
            f"{record.SWAP} {record.MISCOMPARE}", f"{record.WRITE} {record.CONFLICT}"]
        self._required = [
            *(f"{disk} {what}" for disk in LUNS for what in on_each_disk),
            *(f"{kind} {GOOD}" for kind in (record.PREEMPT, record.ABORT_TASK, *record.SET_ABORTS)),
            *schedule.NOTED, "retry", "write in flight at a fence", "copy in flight at a reset"]

    def add(self, events: list[Event]) -> None:
        for event in events:
            if event.kind == record.FAULT:
                self._counts[event.detail.split()[0]] += 1
            elif event.kind == record.WRITE and event.subject and event.outcome == GOOD:
                self._counts["retry"] += 1
            self._counts[f"{event.kind} {event.outcome}"] += 1
            self._counts[f"{event.disk} {event.kind} {event.outcome}"] += 1
        self._counts["write in flight at a fence"] += sum(
            write.may_have_written and (write.host, write.disk) == (fence.victim, fence.disk)
            and write.sent < fence.sent < write.answered < record.NEVER
            for fence in events if (fence.kind, fence.outcome) == (record.PREEMPT_AND_ABORT, GOOD)
            for write in events)
        self._counts["copy in flight at a reset"] += sum(
            copy.kind == record.COPY and copy.may_have_written
            and reset.disk in (copy.disk, copy.other_disk)
            and copy.sent < reset.sent < copy.answered < record.NEVER
            for reset in events if (reset.kind, reset.outcome) == (record.LUN_RESET, GOOD)
            for copy in events)

    def missing(self) -> list[str]:
        return [what for what in self._required if not self._counts[what]]

    def __str__(self) -> str:
        return ", ".join(f"{what} {self._counts[what]}" for what in self._required)


class Round:
    """A history that stands alone: it starts by writing every block and ends by reading it."""

    def __init__(self, portals: dict[int, Portal], recorder: Recorder, seed: str,
                 number: int) -> None:
        self._portals, self._recorder, self._seed = portals, recorder, f"{seed} {number}"
        self.mix = schedule.mix(number, self._chance("mix"))
        hosts = {name: Host(schedule.left_out(self.mix)) for name in _HOSTS}
        self._paths = [HostPath(hosts[name], Nexus(name, port, portal.path), recorder,
                                self._chance(f"{name}/{port}"), portal.steady)
                       for name in _HOSTS for port, portal in portals.items()]

    def _chance(self, user: str) -> random.Random:
        return random.Random(f"{self._seed} {user}")

    def _every_block(self, kind: str) -> None:
        number, portal = next(iter(self._portals.items()))
        nexus = Nexus("audit", number, portal.path)
        portal.admit(nexus)
        link = Link(nexus, self._recorder)
        with link.channel:
            for disk in LUNS:
                # The first command may meet a unit attention.
                for each, count in (record.PROBE, 0), (kind, BLOCKS):
                    event = link.send(each, disk, block_count=count)
                    link.receive(TIMEOUT)
                assert event.outcome == GOOD, report.line(event)
        portal.expel(nexus)

    def _strike(self, pool: concurrent.futures.Executor) -> list[concurrent.futures.Future]:
        """Play the tracks until each has dealt its whole deck, and the round's time is up."""
        stop = threading.Event()
        dealt = {name: threading.Event() for name in schedule.DECKS if name in self.mix}
        tracks = [pool.submit(schedule.Track(self._portals, self._paths, self._recorder,
                                             self._chance(name)).play,
                              schedule.DECKS[name], event, stop) for name, event in dealt.items()]
        try:
            time.sleep(_ROUND_SECONDS)
            for event in dealt.values():
                event.wait()
        finally:
            stop.set()
        concurrent.futures.wait(tracks)
        return tracks

    def _strike_under_load(self) -> None:
        stop = threading.Event()
        with concurrent.futures.ThreadPoolExecutor(len(self._paths) + len(self.mix)) as pool:
            load = [pool.submit(path.run, stop) for path in self._paths]
            try:
                tracks = self._strike(pool)
            finally:
                stop.set()
        for future in load + tracks:
            future.result()

    def play(self) -> None:
        self._every_block(record.WRITE)
        for path in self._paths:
            self._portals[path.nexus.number].admit(path.nexus)
        self._strike_under_load()
        for path in self._paths:
            self._portals[path.nexus.number].expel(path.nexus)
        self._every_block(record.READ)


class Run:
    """Only one round is in memory at a time."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._portals = {portal.number: portal for portal in map(Portal, arguments.routes)}
        self._recorder = Recorder()
        self._tally = Tally()
        self._found: set[str] = set()

    def _round(self, number: int) -> None:
        current = Round(self._portals, self._recorder, self._arguments.seed, number)
        try:
            current.play()
        finally:
            events = self._recorder.take()
            record.save(events, f"{self._arguments.out}/round-{number}.json.gz")
        self._tally.add(events)
        violations = Checker(events).violations(self._found)
        print(f"round {number}: {len(events)} events, with {', '.join(current.mix)}")
        for violation in violations:
            self._found.add(violation.title)
            print(report.describe(violation, events))

    def passes(self) -> bool:
        end, spare = time.monotonic() + self._arguments.seconds, _SPARE_ROUNDS
        for number in itertools.count(1):
            self._round(number)
            if number < len(schedule.FIRST_MIXES) or (time.monotonic() < end and not self._found):
                continue
            if self._found or not self._tally.missing() or not spare:
                break
            spare -= 1
        print(f"work done: {self._tally}")
        if self._tally.missing():
            print(f"work missing: {', '.join(self._tally.missing())}")
        return not self._found and not self._tally.missing()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", required=True)
    parser.add_argument("--seconds", type=int, required=True, help="start rounds for this long")
    parser.add_argument("--out", required=True, help="the directory for the histories")
    parser.add_argument("routes", nargs="+", help="as for fixture.Route")
    return 0 if Run(parser.parse_args()).passes() else 1


if __name__ == "__main__":
    sys.exit(main())
