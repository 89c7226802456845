# SPDX-License-Identifier: GPL-2.0
"""The defects that break a fence."""

import contextlib
import os
import struct
from pathlib import Path
from typing import Iterator

from case import PATIENCE, Symptom, judge, judge_log, reproducer, same, tasks_in, until
from disks import BLOCK, VOLATILE, Mapper, aptpl_directory, fileio, iblock, image, run
from host import (ABORTED, ALL_TG_PT, APTPL, BAD_IU, CONFLICT, GOOD, ONES, PREEMPT,
                  PREEMPT_AND_ABORT, READ_FULL_STATUS, REGISTER, REGISTER_AND_MOVE, REGISTER_ANYWAY,
                  RESERVE, SPEC_I_PT, TEST_UNIT_READY, WRITE_EXCLUSIVE_REGISTRANTS_ONLY, ZEROS,
                  Command, Host, flush, in_background, read, reserve_in, reserve_out,
                  reserve_out_with, write, write_same)

RELATIVE_TARGET_PORT = 4
BAD_PARAMETER = "5/26/00"


def judge_fence(host: Host, lun: int = 0) -> None:
    judge(host.send(write(ONES), lun), right=CONFLICT, wrong=GOOD)


def holder_and_other(disk: Path) -> tuple[Host, Host]:
    holder = Host(disk)
    holder.reserve(1)
    return holder, Host(disk)


@reproducer("preempt-abort-key", rebuilt=True)
def victim_runs_on() -> None:
    """a host is preempted while the disk has its write"""
    device = Mapper()
    holder, victim = holder_and_other(iblock(device.path))
    victim.register(2)
    with device.stalled():
        stalled = victim.start_in_backend(write(ONES))
        request = holder.start(reserve_out(PREEMPT_AND_ABORT, 1, 2))
        until(lambda: request.answered() or tasks_in("target_put_cmd_and_wait"))
        if request.answered():
            same(request.answer(), GOOD)
            raise Symptom("the fence has succeeded, and the write has yet to land")
    same((stalled.answer(), request.answer()), (ABORTED, GOOD))


@reproducer("preempt-abort-key", rebuilt=True)
def survivor_is_aborted() -> None:
    """a host preempts the holder while the disk has its own write"""
    device = Mapper()
    _, survivor = holder_and_other(iblock(device.path))
    survivor.register(2)
    with device.stalled():
        stalled = survivor.start_in_backend(write(ONES))
        request = survivor.start(reserve_out(PREEMPT_AND_ABORT, 2, 1))
        until(lambda: request.answered() or tasks_in("target_put_cmd_and_wait"))
    same(request.answer(), GOOD)
    judge(stalled.answer(), right=GOOD, wrong=ABORTED)


@reproducer("wrong-direction")
def wrong_direction() -> None:
    """a fenced host sends WRITE SAME with a Data-In buffer"""
    holder, fenced = holder_and_other(image())
    holder.must(write(ONES))
    answer = fenced.send(Command(write_same(ZEROS).cdb, data_in=BLOCK))
    judge((answer, holder.fetch(read()).data()), right=(BAD_IU, ONES), wrong=(GOOD, ZEROS))


@reproducer("fenced-flush")
def fenced_flush() -> None:
    """a fenced host sends a flush"""
    _, fenced = holder_and_other(image())
    judge(fenced.send(flush()), right=CONFLICT, wrong=GOOD)


@reproducer("remapped-lun")
def remapped_lun() -> None:
    """a LUN is mapped to a reserved disk while its REGISTER waits"""
    device, reserved = Mapper(), image()
    Host(reserved).reserve(1)
    host = Host(fileio(device.path), reserved)
    link = host.map()
    host.must(TEST_UNIT_READY)
    with device.stalled():
        stalled = host.start(write(ONES))
        until(lambda: tasks_in("fd_(do|execute)_rw"))
        request = host.start(reserve_out(REGISTER, 0, 2))
        link.unlink()
        host.map(0, 1)
    same(stalled.answer(), GOOD)
    request.answer()
    judge_fence(host)


def register_too(other: Host) -> Command:
    port = other.transport_id()
    return reserve_out(REGISTER, 0, 2, SPEC_I_PT, struct.pack(">I", len(port)) + port)


@reproducer("transport-id", patch="0020")
def other_disk() -> None:
    """SPEC_I_PT registers a host that is fenced from another disk"""
    shared, reserved = image(), image()
    holder, fenced = Host(shared, reserved), Host(shared, reserved)
    holder.reserve(1, lun=1)
    holder.must(register_too(fenced))
    judge_fence(fenced, lun=1)
    fenced.must(reserve_out(RESERVE, 2))


@reproducer("transport-id", patch="0021")
def reference_kept() -> None:
    """a LUN is removed after SPEC_I_PT has named an unknown host"""
    host = Host(image())
    same(host.send(register_too(Host())), BAD_PARAMETER)
    removal = in_background(host.remove_lun)
    removal.join(PATIENCE)
    if tasks_in("core_disable_device_list_for_node"):
        raise Symptom("the removal waits for a reference that nobody has")
    until(lambda: not removal.is_alive())


@reproducer("transport-id", patch="0021")
def reference_dropped_twice() -> None:
    """a LUN is removed after REGISTER AND MOVE has named its host"""
    disk = image()
    heir, holder = Host(disk), Host(disk)
    holder.reserve(1)
    port = heir.transport_id()
    data = struct.pack(">QQ2x2sI", 1, 2, heir.designator(kind=RELATIVE_TARGET_PORT)[6:], len(port))
    holder.must(reserve_out_with(REGISTER_AND_MOVE, data + port))
    same(heir.holder_key(), 2)
    heir.remove_lun()
    judge_log("refcount_t: underflow", "core_disable_device_list_for_node")


def holder_and_two_ports() -> tuple[Host, Host, Host]:
    disk = image()
    holder, first = holder_and_other(disk)
    second = Host(disk, name=first.name)
    second.map()
    return holder, first, second


@reproducer("all-tg-pt")
def key_changed() -> None:
    """a host is preempted after it has changed its key on all ports"""
    holder, first, second = holder_and_two_ports()
    first.register(2, ALL_TG_PT)
    second.must(write(ONES))
    first.must(reserve_out(REGISTER, 2, 3, ALL_TG_PT))
    holder.must(reserve_out(PREEMPT, 1, 3))
    judge_fence(second)


@reproducer("all-tg-pt")
def registered_twice() -> None:
    """a host is preempted after it has registered on one port, and then on all"""
    holder, first, second = holder_and_two_ports()
    second.register(2)
    first.register(3, ALL_TG_PT)
    holder.must(reserve_out(PREEMPT, 1, 3))
    judge(second.send(reserve_out(REGISTER, 2, 2)), right=CONFLICT, wrong=GOOD)


@reproducer("all-tg-pt")
def unregistered_once() -> None:
    """a host unregisters on all ports, without giving its key"""
    _, first, second = holder_and_two_ports()
    first.register(2, ALL_TG_PT)
    first.must(reserve_out(REGISTER_ANYWAY, 0, 0, ALL_TG_PT))
    judge_fence(second)


@contextlib.contextmanager
def aptpl_on(volatile: str) -> Iterator[None]:
    """ext4 commits only when asked to, and then no more than POSIX promises."""
    run("mount", "-o", "commit=600,noauto_da_alloc", f"/dev/{volatile}", aptpl_directory())
    try:
        yield
    finally:
        run("umount", aptpl_directory())


@contextlib.contextmanager
def judged_after_power_cut(volatile: str, disk: Path) -> Iterator[None]:
    run("mkfs.ext4", "-q", f"/dev/{volatile}")
    with aptpl_on(volatile):
        yield
        (VOLATILE / volatile / "power").write_text("0")
    (VOLATILE / volatile / "power").write_text("1")
    with aptpl_on(volatile):
        file = aptpl_directory() / f"aptpl_{disk.name}"
        if not file.exists() or "res_holder=1" not in file.read_text():
            raise Symptom("the reservation is not in the file")


@reproducer("aptpl-unsynced")
def aptpl_unsynced() -> None:
    """the power fails after a RESERVE with APTPL"""
    disk = image()
    with judged_after_power_cut("volatile2", disk):
        Host(disk).reserve(1, APTPL)


@reproducer("aptpl-torn")
def aptpl_torn() -> None:
    """the power fails after a REGISTER, long after the RESERVE"""
    disk = image()
    with judged_after_power_cut("volatile3", disk):
        Host(disk).reserve(1, APTPL)
        run("sync", "--file-system", aptpl_directory())
        Host(disk).register(2, APTPL)
        with open(aptpl_directory() / "unrelated", "w") as file:
            os.fsync(file)


def restored() -> tuple[Path, Host]:
    """A disk with a saved reservation, and its holder, which has yet to get the LUN"""
    disk, holder = image(), Host()
    (disk / "pr/res_aptpl_metadata").write_text(
        f"initiator_fabric=loopback,initiator_node={holder.name},sa_res_key=1,res_holder=1,"
        f"res_type={WRITE_EXCLUSIVE_REGISTRANTS_ONLY},mapped_lun=0,target_fabric=loopback,"
        f"target_node={holder.target},tpgt=1,target_lun=0")
    return disk, holder


@reproducer("absent-holder", "restore-window")
def absent_holder() -> None:
    """a fenced host is restored before the holder"""
    disk, holder = restored()
    judge_fence(Host(disk))
    holder.add_lun(disk)
    holder.must(write(ONES))


@reproducer("leftover-holder")
def leftover_holder() -> None:
    """a saved holder comes back after another host has taken over"""
    disk, old = restored()
    new = Host(disk)
    new.register(2)
    if new.send(reserve_out(PREEMPT, 2, 1)) != GOOD:
        new.must(reserve_out(RESERVE, 2))
    old.add_lun(disk)
    judge(new.holder_key(), right=2, wrong=1)
    same(old.send(write(ONES)), CONFLICT)


@reproducer("mapping-keys")
def mapping_deleted() -> None:
    """the holder's mapping is deleted"""
    disk = image()
    holder = Host(disk)
    link = holder.map()
    holder.reserve(1, APTPL)
    link.unlink()
    judge_fence(Host(disk))
    holder.map()
    holder.must(write(ONES))


@reproducer("acl-keys", "dynamic-acl-keys")
def acl_freed() -> None:
    """the holder loses its LUN and logs out, which frees its ACL"""
    disk = image()
    holder, fenced = holder_and_other(disk)
    holder.log_out()
    judge_fence(fenced)
    assert holder.transport_id() in fenced.fetch(reserve_in(READ_FULL_STATUS, BLOCK)).data()
    holder.log_in()
    holder.add_lun(disk)
    holder.must(write(ONES))
    for host in holder, fenced:
        host.log_out()
    disk.rmdir()
