# SPDX-License-Identifier: GPL-2.0
"""Many overlapping writes at once, on a backend that runs them side by side."""

import random

from bench import Bench, cases
from fixture import backend_held, barrier, good, on_disk, same, until
from sleepers import PAGE
from srpinit import iu
from srpinit.device import Transport
from srpinit.scsi import BLOCK
from waits import commands_in_lio, ready

# The blocks span three of the stripes by which the target files small claims.
BLOCKS, LONGEST, EACH = 384, 40, 100


@cases("overlapping writes of three hosts land in order of arrival, with seed {}",
       {str(seed): seed for seed in range(3)})
def pile(bench: Bench, seed: int) -> None:
    """Exactly those that overlap no earlier one may be in the backend."""
    dice = random.Random(seed)
    transport = Transport(memory_size=EACH * LONGEST * BLOCK + PAGE)
    routes = bench.route, bench.other, bench.route
    hosts = [ready(route.login(transport=transport)) for route in routes]
    expected = bytearray(on_disk(0, BLOCKS * BLOCK))
    claimed: set[int] = set()
    tags: list[list[int]] = [[] for _ in hosts]
    before, unhindered = commands_in_lio(bench), 0
    with backend_held():
        for channel, own in zip(hosts, tags):
            for number in range(EACH):
                count = dice.randint(1, LONGEST)
                lba, data = dice.randint(0, BLOCKS - count), dice.randbytes(count * BLOCK)
                tag = channel.submit(channel.write_command(lba, data,
                                                           offset=number * LONGEST * BLOCK))
                first = claimed.isdisjoint(range(lba, lba + count))
                if not first and dice.random() < 0.2:
                    same(channel.execute(iu.TaskManagement(iu.ABORT_TASK, tag)).code,
                         iu.TMF_COMPLETE)
                    continue
                unhindered += first
                claimed.update(range(lba, lba + count))
                expected[lba * BLOCK:(lba + count) * BLOCK] = data
                own.append(tag)
            barrier(channel)
        until(lambda: commands_in_lio(bench) - before >= unhindered, "the first have started")
        same(commands_in_lio(bench) - before, unhindered)
    for channel, own in zip(hosts, tags):
        good(channel, own)
    assert on_disk(0, BLOCKS * BLOCK) == expected
