# SPDX-License-Identifier: GPL-2.0
"""Commands that are far longer than the initiator's memory."""

import os

from bench import Bench
from fixture import TEST_UNIT_READY, on_disk, same
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.device import Transport

KIB, MIB = 1 << 10, 1 << 20
# An odd number of blocks, so that a misplaced piece of a repeat shows.
PERIOD = 127 * scsi.BLOCK
LARGE = Transport(memory_size=MIB)


def repeated(channel: Channel, length: int) -> iu.Buffer:
    """A long buffer that is the first PERIOD bytes over and over."""
    whole, rest = divmod(length, PERIOD)
    return channel.indirect(
        [channel.region(0, PERIOD)] * whole + [channel.region(0, rest)],
        64 * KIB, 0)


def long_write(channel: Channel, lba: int, length: int) -> iu.Command:
    return iu.Command(scsi.write(lba, length),
                      data_out=repeated(channel, length))


def holds_repeats(lba: int, length: int, pattern: bytes) -> None:
    step = 16 * PERIOD
    for at in range(0, length, step):
        size = min(step, length - at)
        same(on_disk(lba + at // scsi.BLOCK, size), (pattern * 16)[:size])


def large_channel(bench: Bench) -> tuple[Channel, bytes]:
    channel, pattern = bench.route.login(transport=LARGE), os.urandom(PERIOD)
    channel.complete(TEST_UNIT_READY)
    channel.poke(0, pattern)
    return channel, pattern
