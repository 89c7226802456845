# SPDX-License-Identifier: GPL-2.0
"""Many hosts that each open a channel for every CPU, as Linux does."""

from bench import Bench, cases
from fixture import same, total, until, verify_io
from linux_host import crowd

HOSTS, CPUS = 16, 64
# Linux keeps one credit for task management.
STOCK_DEPTH = 62


@cases("16 hosts of 64 channels on two paths log in and reconnect, with use_srq={}",
       {"0": 0, "1": 1})
def large_hosts(bench: Bench, use_srq: int) -> None:
    with bench.route.attribute("use_srq", use_srq), bench.other.attribute("use_srq", use_srq):
        paths = crowd([bench.route, bench.other], 2 * HOSTS)
        for path in paths:
            same(path.log_in(CPUS), CPUS)
            assert path.depth >= STOCK_DEPTH
        same(total("sessions", "channels"), 2 * HOSTS * CPUS)
        for path in paths:
            assert path.reconnect()
            assert path.depth >= STOCK_DEPTH
            verify_io(path.channels[-1], length=512)
        for path in paths:
            path.log_out()
        until(lambda: not total("devices", "channels"), "all have gone", 120)
