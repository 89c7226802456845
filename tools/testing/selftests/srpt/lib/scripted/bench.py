# SPDX-License-Identifier: GPL-2.0
"""The decorators that make unittest cases, and what each case is given."""

import os
import threading
import time
import unittest
from typing import Any, Callable, Optional

from fixture import FREE_LUN, Route, all_credits, same, status, total, until
from srpinit.channel import Channel

# What the decorators have made, in the order of the source. unittest's own
# loader would sort the cases, and wants their names to be identifiers.
CASES: list["Case"] = []


class Case(unittest.TestCase):
    """A function that is called with a Bench, under a sentence for a name."""

    bench: "Bench"

    def __init__(self, name: str, function: Callable, args: tuple) -> None:
        super().__init__()
        self._name = name
        self._function = function
        self._args = args

    def id(self) -> str:
        return self._name

    __str__ = id

    def runTest(self) -> None:
        if self.bench.bystander:
            self.addCleanup(self.bench.others_are_served)
        for route in self.bench.other, self.bench.route:
            self.addCleanup(route.remove_acls)
            self.addCleanup(route.disconnect)
        self._function(self.bench, *self._args)
        self.bench.settle()


def case(name: str, *args: Any) -> Callable[[Callable], Callable]:
    """Register a function, to be called with a Bench and @args."""
    def register(function: Callable) -> Callable:
        CASES.append(Case(name, function, args))
        return function
    return register


def cases(template: str, table: dict[str, Any]) -> Callable:
    """Register a function once for each row of a table."""
    def register(function: Callable) -> Callable:
        for name, row in table.items():
            case(template.format(name), row)(function)
        return function
    return register


class Bystander(threading.Thread):
    """A second initiator, which verifies I/O until it is stopped."""

    # Beyond the blocks that any case uses
    LBA = 40 << 11

    def __init__(self, route: Route) -> None:
        super().__init__(daemon=True)
        self._route = route
        self._channel: Channel = route.login()
        self._rounds = 0
        self._stopping = False
        self.start()

    def run(self) -> None:
        while not self._stopping:
            data = os.urandom(4096)
            self._channel.write(self.LBA, data, FREE_LUN)
            same(self._channel.read(self.LBA, len(data), FREE_LUN), data)
            all_credits(self._channel)
            self._rounds += 1
            time.sleep(0.02)

    def progresses(self) -> None:
        """Wait for a round that began after this call."""
        goal = self._rounds + 2
        until(lambda: self._rounds >= goal or not self.is_alive(),
              "the second initiator makes progress")
        assert self.is_alive(), "the second initiator failed"

    def stop(self) -> None:
        self._stopping = True
        self.join()
        self._route.disconnect()
        self._route.remove_acls()


class Bench:
    """The route under test, another to the same LUNs, and the bystander."""

    def __init__(self, routes: list[str], bystander: bool) -> None:
        self.route = Route(routes[0])
        self.other = Route(routes[-1])
        self.bystander: Optional[Bystander] = (
            Bystander(Route(routes[-1])) if bystander else None)

    def others_are_served(self) -> None:
        assert self.bystander
        self.bystander.progresses()

    def _idle(self) -> bool:
        left = 1 if self.bystander else 0
        return (total("devices", "channels") == len(status("sessions")) == left
                and not total("devices", "busy_bytes"))

    def settle(self) -> None:
        """Disconnect, and wait until the target holds nothing for the case."""
        self.route.disconnect()
        self.other.disconnect()
        # The stock driver, run as a control, has no status files.
        if os.path.exists("/sys/module/ib_srpt/version"):
            until(self._idle, "the target has released everything")
