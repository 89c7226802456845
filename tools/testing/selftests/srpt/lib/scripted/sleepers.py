# SPDX-License-Identifier: GPL-2.0
"""Writes that put a thread to sleep each, when HELD_LUN is fileio and is held."""

import contextlib
import glob
import os

from fixture import FREE_LUN, HELD_LUN, TEST_UNIT_READY, until
from srpinit import iu, scsi
from srpinit.channel import Channel

PAGE = 4096
# One disk may have half of the spare runners, and two of its own on each CPU.
SPARES_OF_ONE_DISK = 128
MOST_THREADS = SPARES_OF_ONE_DISK + 2 * (os.cpu_count() or 1)


def lba_of(page: int) -> int:
    return page * PAGE // scsi.BLOCK


def write_page(channel: Channel, page: int, lun: int = HELD_LUN) -> iu.Command:
    """Every write of a channel has the data in the first page of its memory."""
    return iu.Command(scsi.write(lba_of(page), PAGE), lun=lun,
                      data_out=channel.direct(0, PAGE))


def warm(channel: Channel) -> bytes:
    """Take the unit attentions, and return the data that the channel will write."""
    for lun in HELD_LUN, FREE_LUN:
        channel.complete(TEST_UNIT_READY._replace(lun=lun))
    data = os.urandom(PAGE)
    channel.poke(0, data)
    return data


def sleepers() -> int:
    count = 0
    for path in glob.glob("/proc/[0-9]*/stack"):
        with contextlib.suppress(OSError), open(path, encoding="ascii") as stack:
            count += "srpt_file_submit" in stack.read()
    return count


def asleep(count: int) -> None:
    until(lambda: sleepers() >= count, f"{count} threads sleep in the backend", 120)
