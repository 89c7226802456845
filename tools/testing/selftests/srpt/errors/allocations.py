# SPDX-License-Identifier: GPL-2.0
"""Each allocation that has ib_srpt on its stack fails in turn."""

import contextlib
import functools
import os
import re

from bench import Bench, cases
from fixture import store
from srpinit import iu
from srpinit.channel import Rejected
from srpinit.path import read_line
from sweep import sweep_io, sweep_login

_DEBUGFS = "/sys/kernel/debug/"


@functools.cache
def _stack_filter() -> dict[str, str]:
    """Not the DMA debugger's own allocations: one failure switches it off."""
    with open("/proc/kallsyms", encoding="ascii") as file:
        symbols = file.read()
    ours = re.findall(r"^(\w+) [tT] .*\[ib_srpt\]$", symbols, re.M)
    (start, end), = re.findall(
        r"^(\w+) t add_dma_entry\n(\w+) ", symbols, re.M)
    return {"require-start": "0x" + min(ours), "require-end": "0x" + max(ours),
            "reject-start": "0x" + start, "reject-end": "0x" + end}


class Allocator:
    """failslab or fail_page_alloc, aimed at one allocation.

    The kernel fails an allocation when its running count is a multiple of the
    interval. That count can't be read or reset, but after a failure it equals
    the interval. So each interval is the last that struck, plus nth.
    """

    def __init__(self, bench: Bench, name: str) -> None:
        self._dir = f"{_DEBUGFS}{name}/"
        settings = {**_stack_filter(),
                    "stacktrace-depth": 32, "verbose": 0, "min-order": 0,
                    "ignore-gfp-wait": 0, "ignore-gfp-highmem": 0}
        for key, value in settings.items():
            if os.path.exists(self._dir + key):
                store(self._dir + key, value)
        self._catch_up(bench)

    def _catch_up(self, bench: Bench) -> None:
        """A sweep ends on an interval that did not strike. Let it."""
        while (read_line(self._dir + "interval") != "1"
               and read_line(self._dir + "times") != "0"):
            login = bench.route.initiator()
            store(self._dir + "probability", 100)
            with contextlib.suppress(Rejected):
                bench.route.login(login)
            self.disarm()
            bench.settle()

    def arm(self, nth: int) -> None:
        last = int(read_line(self._dir + "interval"))
        # An interval of 1 is the initial one, and does not count.
        store(self._dir + "interval", (last if last > 1 else 0) + nth)
        store(self._dir + "times", 1)
        store(self._dir + "probability", 100)

    def disarm(self) -> bool:
        store(self._dir + "probability", 0)
        return read_line(self._dir + "times") == "0"


IMMEDIATE = {"flags": iu.IMMEDIATE, "immediate_offset": iu.IMMEDIATE_OFFSET}


# Receive buffers are slab objects, or pages if they may hold immediate data.
@cases("each {} fails in turn", {
    "slab allocation of a login": ("failslab", 0, 128, {}),
    "page allocation of a login": ("fail_page_alloc", 0, 128, IMMEDIATE),
    "slab allocation of a login with an SRQ": ("failslab", 1, 8, {}),
    "page allocation of a login with an SRQ": ("fail_page_alloc", 1, 8, {}),
})
def login(bench: Bench, row: tuple[str, int, int, dict]) -> None:
    name, use_srq, at_least, fields = row
    with bench.route.attribute("use_srq", use_srq):
        sweep_login(bench, Allocator(bench, name), at_least, **fields)


@cases("each {} allocation of I/O fails in turn",
       {"slab": "failslab", "page": "fail_page_alloc"})
def io(bench: Bench, name: str) -> None:
    sweep_io(bench, Allocator(bench, name), 4)
