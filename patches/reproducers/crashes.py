# SPDX-License-Identifier: GPL-2.0
"""The defects that crash or hang."""

import struct
from pathlib import Path

from case import (PATIENCE, Symptom, judge, judge_log, kernel_log, reproducer, same, tasks_in,
                  until, within)
from disks import Mapper, fileio, iblock, image
from host import (ABORTED, GOOD, IO_ERROR, ONES, PREEMPT, PREEMPT_AND_ABORT, READ_FULL_STATUS,
                  TEST_UNIT_READY, ZEROS, Command, Host, compare_and_write, copy, flush, parameter,
                  reserve_in, reserve_out, write)

IMMED = 0x02
ORDERED = 0x22
CORRUPTION = r"list_(add|del) corruption|kernel BUG at|Oops"


@reproducer("copy-reset", fatal=True)
def copy_reset() -> None:
    """another host's LUN RESET during a copy"""
    device = Mapper()
    disk = iblock(device.path)
    a, b = Host(disk), Host(disk)
    name = a.designator()
    with device.stalled():
        request = a.start(copy(name, name))
        until(lambda: tasks_in("target_xcopy_do_work"))
        reset = b.start_reset()
        until(lambda: tasks_in("target_put_cmd_and_wait"))
    until(lambda: not reset.is_alive() or "end trace" in kernel_log())
    judge_log(CORRUPTION, "core_tmr_lun_reset")
    same(request.answer(), ABORTED)


@reproducer("self-preempt")
def self_preempt() -> None:
    """a host that holds nothing preempts its own key"""
    cache = Path("/sys/kernel/slab/t10_pr_reg_cache")
    assert int((cache / "poison").read_text()), f"boot with slub_debug=FZP,{cache.name}"
    host = Host(image())
    host.register(1)
    host.must(reserve_out(PREEMPT, 1, 1))
    (cache / "validate").write_text("1")
    judge_log("Poison overwritten", cache.name)


@reproducer("reply-overrun")
def full_status() -> None:
    """READ FULL STATUS into a short buffer"""
    host = Host(image())
    host.register(1)
    judge(host.fetch(reserve_in(READ_FULL_STATUS, 32)).overrun(), right=False, wrong=True)


@reproducer("reply-overrun")
def referrals() -> None:
    """REPORT REFERRALS into a short buffer"""
    disk = image()
    (disk / "lba_map").write_text("8 1\n0 7 0:O\n")
    command = Command(struct.pack(">BB8xI2x", 0x9E, 0x13, 12), data_in=12)
    judge(Host(disk).fetch(command).overrun(), right=False, wrong=True)


@reproducer("flush-immed")
def flush_immed() -> None:
    """the last LUN is removed during a flush with IMMED"""
    device = Mapper()
    host = Host(fileio(device.path, "fd_buffered_io=1"))
    host.must(write(ONES))
    with device.stalled():
        request = host.start(flush(IMMED))
        until(lambda: tasks_in("fd_execute_sync_cache"))
        if request.answered(PATIENCE):
            same(request.answer(), GOOD)
            host.remove_lun()
            assert tasks_in("fd_execute_sync_cache")
            raise Symptom("nothing holds the backstore, and the flush still uses it")
    same(request.answer(), GOOD)


@reproducer("caw-warning")
def caw_warning() -> None:
    """the read of a COMPARE AND WRITE fails"""
    host = Host(iblock(Mapper("error").path))
    for _ in range(2):
        same(host.send(compare_and_write(ZEROS, ONES)), IO_ERROR)
    judge_log("WARNING:.*compare_and_write_callback")


@reproducer("preempt-flush")
def preempt_flush() -> None:
    """a PREEMPT AND ABORT on an idle disk"""
    disk = image()
    a, b = Host(disk), Host(disk)
    a.register(1)
    b.register(2)
    request = a.start(reserve_out(PREEMPT_AND_ABORT, 1, 2))
    if not request.answered(PATIENCE) and tasks_in("target_queued_submit_work", "flush_work"):
        raise Symptom("the work item waits for itself")
    same(request.answer(), GOOD)


@reproducer("reset-preempt", rebuilt=True)
def reset_preempt() -> None:
    """a PREEMPT AND ABORT comes behind two LUN RESETs"""
    device = Mapper()
    disk = iblock(device.path)
    a, b, c = Host(disk), Host(disk), Host(disk)
    a.register(1)
    b.register(2)
    preempt = reserve_out(PREEMPT_AND_ABORT, 1, 2)
    with device.stalled():
        stalled = a.start_in_backend(write(ONES))
        resets = [b.start_reset(), c.start_reset()]
        until(lambda: tasks_in("core_tmr_lun_reset") == 2)
        request = a.start(preempt)
        within(PATIENCE, lambda: tasks_in("core_tmr_lun_reset") == 3)
    same(stalled.answer(), ABORTED)
    if (not request.answered(PATIENCE) and tasks_in("target_tmr_work", "flush_work") and
            tasks_in("target_scsi3_emulate_pr_out", "core_tmr_lun_reset")):
        raise Symptom("the reset and the PREEMPT AND ABORT wait for each other")
    until(lambda: not any(reset.is_alive() for reset in resets))
    if request.answer() != GOOD:
        a.must(preempt)


def judge_ordered(host: Host) -> None:
    host.must(TEST_UNIT_READY)
    with parameter("task_attr", ORDERED):
        request = host.start(TEST_UNIT_READY)
        if not request.answered(PATIENCE):
            raise Symptom("it waits for a command that has ended")
    same(request.answer(), GOOD)


@reproducer("ordered-count", rebuilt=True)
def ordered_after_copy() -> None:
    """an ORDERED command follows a copy"""
    host = Host(image())
    name = host.designator()
    host.must(copy(name, name))
    judge_ordered(host)


@reproducer("ordered-count", rebuilt=True)
def ordered_after_abort() -> None:
    """an ORDERED command follows one that was aborted in the backend"""
    device = Mapper()
    disk = iblock(device.path)
    a, b = Host(disk), Host(disk)
    with device.stalled():
        stalled = a.start_in_backend(write(ONES))
        reset = b.start_reset()
        until(lambda: tasks_in("target_put_cmd_and_wait"))
    same(stalled.answer(), ABORTED)
    until(lambda: not reset.is_alive())
    judge_ordered(a)
