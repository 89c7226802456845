# SPDX-License-Identifier: GPL-2.0
"""A copy that a slow disk holds meets a reset, as when a host gives up on a clone."""

import os

from bench import Bench, case, cases
from fixture import FREE_LUN, HELD_LUN, answered, backend_held, on_disk, same
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.path import read_line
from srpinit.scsi import BLOCK
from volumes import LUN, backstore, disk, exported, settle
from waits import FAR_LBA, commands_in_lio, name_of, ready, with_data

BLOCKS = 8192
# Each has the LUN that is read, the one that is written, and the one that gets the copy.
COPIES = {
    "within its disk": (HELD_LUN, HELD_LUN, HELD_LUN),
    "that was sent elsewhere, and reads its disk": (HELD_LUN, FREE_LUN, FREE_LUN),
    "that was sent elsewhere, and writes its disk": (FREE_LUN, HELD_LUN, FREE_LUN),
}


def copy(channel: Channel, source: int, destination: int, via: int) -> iu.Command:
    return with_data(channel, *scsi.copy(name_of(channel, source), FAR_LBA,
                                         name_of(channel, destination), 0, BLOCKS), via)


def reset_during(copier: Channel, resetter: Channel, luns: tuple[int, int, int]) -> None:
    command = copy(copier, *luns)
    with backend_held():
        assert not answered(copier, copier.submit(command))
        reset = resetter.submit(iu.TaskManagement(iu.LUN_RESET, lun=HELD_LUN))
        assert not answered(resetter, reset), "the copy could still land after the reset"
    same(resetter.wait(reset).code, iu.TMF_COMPLETE)


def copies_again(bench: Bench, luns: tuple[int, int, int]) -> None:
    channel, data = ready(bench.route.login()), os.urandom(BLOCK)
    channel.write(FAR_LBA, data)
    channel.complete(copy(channel, *luns))
    same(on_disk(0, BLOCK), data)


@cases("a host's LUN RESET waits for its own copy {}", COPIES)
def own_reset(bench: Bench, luns: tuple[int, int, int]) -> None:
    channel = ready(bench.route.login())
    reset_during(channel, channel, luns)
    copies_again(bench, luns)


@cases("a LUN RESET waits for another host's copy {}", COPIES)
def other_reset(bench: Bench, luns: tuple[int, int, int]) -> None:
    reset_during(ready(bench.route.login()), ready(bench.other.login()), luns)
    copies_again(bench, luns)


@cases("a LUN RESET waits for a copy that LIO makes {} a ramdisk", {
    "to": (HELD_LUN, LUN, LUN), "from": (LUN, HELD_LUN, LUN)})
def ramdisk_reset(bench: Bench, luns: tuple[int, int, int]) -> None:
    with disk(bench, "rd_mcp_0/memory", "rd_pages=2048") as copier:
        reset_during(copier, ready(bench.other.login()), luns)


@case("a copy works for the holder of a reservation on the disk that it writes, and for no other")
def reserved(bench: Bench) -> None:
    holder, other = ready(bench.route.login()), ready(bench.route.login())
    luns, data = (FREE_LUN, HELD_LUN, FREE_LUN), os.urandom(BLOCK)
    holder.write(FAR_LBA, data)
    for request in (scsi.REGISTER, 0, 1), (scsi.RESERVE, 1, 0):
        holder.complete(with_data(holder, *scsi.reserve_out(*request), HELD_LUN))
    try:
        same(other.execute(copy(other, *luns)).status, scsi.RESERVATION_CONFLICT)
        assert on_disk(0, BLOCK) != data
        holder.complete(copy(holder, *luns))
        same(on_disk(0, BLOCK), data)
    finally:
        holder.complete(with_data(holder, *scsi.reserve_out(scsi.REGISTER, 1, 0), HELD_LUN))


@case("a copy that comes during a LUN RESET gets BUSY, and reads nothing")
def copy_during_reset(bench: Bench) -> None:
    copier, resetter = ready(bench.route.login()), ready(bench.other.login())
    luns = HELD_LUN, FREE_LUN, FREE_LUN
    command = copy(copier, *luns)
    with backend_held():
        resetter.submit(resetter.read_command(0, BLOCK))
        assert not answered(resetter, resetter.submit(resetter.read_command(1, BLOCK)))
        reset = resetter.submit(iu.TaskManagement(iu.LUN_RESET, lun=HELD_LUN))
        assert not answered(resetter, reset)
        before = commands_in_lio(bench)
        same(copier.execute(command).status, scsi.BUSY)
        same(commands_in_lio(bench), before)
    same(resetter.wait(reset).code, iu.TMF_COMPLETE)
    copies_again(bench, luns)


@case("a LUN RESET that waits for a copy to a stalled disk holds up no fencing of its source")
def fencing(bench: Bench) -> None:
    copier, resetter, fencer = (ready(bench.route.login()) for _ in range(3))
    command = copy(copier, FREE_LUN, HELD_LUN, HELD_LUN)
    with backend_held():
        assert not answered(copier, copier.submit(command))
        reset = resetter.submit(iu.TaskManagement(iu.LUN_RESET, lun=FREE_LUN))
        assert not answered(resetter, reset)
        for keys in (0, 1), (1, 0):
            fencer.complete(with_data(fencer, *scsi.reserve_out(scsi.REGISTER, *keys), FREE_LUN))
    same(resetter.wait(reset).code, iu.TMF_COMPLETE)


@case("a copy is refused if two disks have the name that it gives")
def twins(bench: Bench) -> None:
    serial = read_line(f"{bench.route.tpg}/lun/lun_{FREE_LUN}/backstore/wwn/vpd_unit_serial")
    channel = ready(bench.route.login())
    channel.write(FAR_LBA, os.urandom(BLOCK))
    command = copy(channel, HELD_LUN, FREE_LUN, HELD_LUN)
    before = on_disk(0, BLOCK)
    with (backstore("rd_mcp_0/twin", "rd_pages=2048", serial.split()[-1]) as twin,
          exported(bench.route, channel.login, twin, 2)):
        settle(channel, 2)
        same(channel.execute(command).sense_key, scsi.COPY_ABORTED)
        same(channel.read(0, BLOCK, 2), bytes(BLOCK))
    same(on_disk(0, BLOCK), before)
