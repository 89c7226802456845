# SPDX-License-Identifier: GPL-2.0
"""Buffers that take space in swiotlb, of which there is 64 MiB."""

from bench import Bench, case
from fixture import same, total, until
from long_io import MIB, holds_repeats, large_channel, long_write
from srpinit.device import Transport
from srpinit.path import read_line

SLOT = 2048


def bounced() -> int:
    return int(read_line("/sys/kernel/debug/swiotlb/io_tlb_used")) * SLOT


def leave_idle_buffers(bench: Bench, *sizes: int) -> None:
    channel, _ = large_channel(bench)
    for size in sizes:
        channel.complete(long_write(channel, 0, size * MIB))
    until(lambda: not total("devices", "busy_bytes"), "the buffers are idle")


@case("idle buffers leave most of swiotlb to others")
def idle(bench: Bench) -> None:
    before = bounced()
    leave_idle_buffers(bench, 32, 16, 4, 2, 1)
    assert total("devices", "pool_bytes")
    assert bounced() - before < 12 * MIB


@case("a mapping that fails takes the space of idle buffers")
def eviction(bench: Bench) -> None:
    channel, pattern = large_channel(bench)
    leave_idle_buffers(bench, 4, 2, 1)
    while bounced() < 34 * MIB:
        bench.route.login(transport=Transport(memory_size=MIB))
    same(total("devices", "pool_bytes") // MIB, 7)
    channel.complete(long_write(channel, 0, 32 * MIB))
    holds_repeats(0, MIB, pattern)
