# SPDX-License-Identifier: GPL-2.0
"""No command is left unanswered for nothing, when HELD_LUN has emulate_tas=0."""

import os
from typing import Callable

from bench import Bench, case, cases
from fixture import QUIET, all_credits, answered, backend_held, on_disk, same
from srpinit import iu, scsi
from srpinit.scsi import BLOCK
from waits import OUTSIDE_BACKEND, for_data, host, ready, writes

COMMANDS_CLEARED = 0x2F


@cases("a cleared write that waited {} gets a unit attention", OUTSIDE_BACKEND)
def cleared(bench: Bench, wait: Callable) -> None:
    manager, before = ready(bench.other.login()), on_disk(0, BLOCK)
    with wait(bench, host(bench), writes(0, os.urandom(BLOCK))) as old:
        same(manager.execute(iu.TaskManagement(iu.CLEAR_TASK_SET)).code, iu.TMF_COMPLETE)
    response = old.channel.wait(old.tag)
    same((response.sense_key, response.sense[12]), (scsi.UNIT_ATTENTION, COMMANDS_CLEARED))
    same(on_disk(0, BLOCK), before)


@case("a command sent after a LUN RESET is answered")
def after_reset(bench: Bench) -> None:
    """Another host's reset delays this one, which so would find the read in LIO."""
    other, channel = ready(bench.route.login()), ready(bench.route.login())
    with backend_held():
        with for_data(bench, host(bench), writes(8, bytes(BLOCK))):
            first = other.submit(iu.TaskManagement(iu.LUN_RESET))
            assert not answered(other, first)
            second = channel.submit(iu.TaskManagement(iu.LUN_RESET))
            read = channel.submit(channel.read_command(0, BLOCK))
            assert not answered(channel, read)
        same(other.wait(first).code, iu.TMF_COMPLETE)
        channel.drain(QUIET)
    same(channel.wait(second).code, iu.TMF_COMPLETE)
    assert channel.wait(read).sense_key in (None, scsi.UNIT_ATTENTION)
    all_credits(channel)
