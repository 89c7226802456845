# SPDX-License-Identifier: GPL-2.0
"""HELD_LUN has a second host, on tcm_loop. FREE_LUN is exported only over SRP."""

import contextlib
import ctypes
import fcntl
import glob
import os
import struct
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Callable, Iterator

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, QUIET, answered, backend_held, on_disk, same, status,
                     until)
from reserve_model import CONFLICT, GOOD
from srpinit import iu, scsi
from srpinit.device import TIMEOUT
from srpinit.path import read_line
from srpinit.scsi import BLOCK
from units import MISCOMPARE, UNREACHABLE, Unit, outcome_of
from waits import FAR_LBA, commands_in_lio, ready

SG = os.environ["LOOPBACK_SG"]
SG_IO, SG_SCSI_RESET, RESET_ONLY_THE_LUN = 0x2285, 0x2284, 0x101
NO_DATA, TO_DEVICE, FROM_DEVICE = -1, -2, -3
SG_IO_HEADER = struct.Struct("iiBBHIPPPIIiPBBBBHHiII0P")
ABORTED = "aborted"
KEY = 0x23
INCREMENTS = 40
# Each has what takes the reservation, and what gives it back.
RESERVATIONS = {
    "RESERVE(6)": ([(scsi.RESERVE_6,)], (scsi.RELEASE_6,)),
    "a persistent reservation": (
        [scsi.reserve_out(scsi.REGISTER, 0, KEY),
         scsi.reserve_out(scsi.RESERVE, KEY, 0, scsi.EXCLUSIVE_ACCESS)],
        scsi.reserve_out(scsi.REGISTER, KEY, 0))}

_threads = ThreadPoolExecutor()


def local(cdb: bytes, data: bytes = b"", length: int = 0) -> str:
    """Send a command through tcm_loop, past any unit attention."""
    command, sense = ctypes.create_string_buffer(cdb), ctypes.create_string_buffer(32)
    buffer = ctypes.create_string_buffer(data, len(data) or length)
    header = bytearray(SG_IO_HEADER.pack(
        ord("S"), TO_DEVICE if data else FROM_DEVICE if length else NO_DATA, len(cdb), len(sense),
        0, len(buffer), *map(ctypes.addressof, (buffer, command, sense)), 600_000, *[0] * 12))
    with open(SG, "r+b", buffering=0) as device:
        fcntl.ioctl(device, SG_IO, header)
    code, *_, host_status = SG_IO_HEADER.unpack(header)[13:18]
    if code != scsi.CHECK_CONDITION:
        assert code or not host_status, f"the host's status is {host_status}"
        return {scsi.GOOD: GOOD, scsi.RESERVATION_CONFLICT: CONFLICT,
                scsi.TASK_ABORTED: ABORTED}[code]
    if sense.raw[2] & 0x0F == scsi.UNIT_ATTENTION:
        return local(cdb, data, length)
    return bytes([sense.raw[2] & 0x0F, *sense.raw[12:14]]).hex("/")


def local_reset() -> None:
    with open(SG, "r+b", buffering=0) as device:
        fcntl.ioctl(device, SG_SCSI_RESET, bytearray(struct.pack("i", RESET_ONLY_THE_LUN)))


def pending(future: Future) -> bool:
    return not wait([future], QUIET).done


def start_local(bench: Bench, cdb: bytes, data: bytes) -> Future:
    """Send a command on another thread, and return once LIO has counted it."""
    before = commands_in_lio(bench)
    future = _threads.submit(local, cdb, data)
    until(lambda: commands_in_lio(bench) > before, "LIO has the command of tcm_loop")
    return future


def lio_is_resetting() -> bool:
    for path in glob.glob("/proc/[0-9]*/stack"):
        with contextlib.suppress(OSError):
            if "core_tmr_lun_reset" in read_line(path):
                return True
    return False


def both_luns(bench: Bench) -> tuple[Unit, Unit]:
    channel = ready(bench.route.login())
    same(local(scsi.TEST_UNIT_READY), GOOD)
    return Unit(channel, HELD_LUN), Unit(channel, FREE_LUN)


@contextlib.contextmanager
def reserved(send: Callable, steps: tuple) -> Iterator[None]:
    for step in steps[0]:
        same(send(*step), GOOD)
    try:
        yield
    finally:
        same(send(*steps[1]), GOOD)


def plain_accesses(send: Callable) -> set[str]:
    return {send(scsi.read(0, BLOCK), length=BLOCK),
            send(scsi.write(0, BLOCK), os.urandom(BLOCK)),
            send(scsi.write_same(0, 1), os.urandom(BLOCK))}


def accesses(send: Callable) -> set[str]:
    """The outcomes of a read, and of each kind of change to block 0."""
    return plain_accesses(send) | {
        send(scsi.compare_and_write(0), on_disk(0, BLOCK) + os.urandom(BLOCK))}


@cases("{} that tcm_loop holds keeps out an SRP host, and its copies", RESERVATIONS)
def local_holder(bench: Bench, steps: tuple) -> None:
    shared, private = both_luns(bench)
    old = shared.fill(0, BLOCK)
    private.fill(FAR_LBA, BLOCK)
    with reserved(local, steps):
        same(accesses(shared.send), {CONFLICT})
        same(shared.try_copy(private, shared, (FAR_LBA, 0, 1)), CONFLICT)
        same(private.try_copy(shared, private, (FAR_LBA, 0, 1)), CONFLICT)
        same(on_disk(0, BLOCK), old)
        same(accesses(local), {GOOD})
    same(accesses(shared.send), {GOOD})


@cases("{} that an SRP host holds keeps out tcm_loop, and lets the holder copy", RESERVATIONS)
def srp_holder(bench: Bench, steps: tuple) -> None:
    shared, private = both_luns(bench)
    old, far = shared.fill(0, BLOCK), private.fill(FAR_LBA, BLOCK)
    with reserved(shared.send, steps):
        # LIO would break its semaphore in refusing a COMPARE AND WRITE of tcm_loop. See
        # caw-semaphore in patches/defects.ini.
        same(plain_accesses(local), {CONFLICT})
        same(on_disk(0, BLOCK), old)
        same(accesses(shared.send), {GOOD})
        same(shared.try_copy(private, shared, (FAR_LBA, 0, 1)), GOOD)
    same(on_disk(0, BLOCK), far)
    same(accesses(local), {GOOD})


@case("a copy to a disk that tcm_loop exports must be sent to that disk")
def unseen_copy(bench: Bench) -> None:
    shared, private = both_luns(bench)
    old, far = shared.fill(0, BLOCK), private.fill(FAR_LBA, BLOCK)
    same(private.try_copy(private, shared, (FAR_LBA, 0, 1)), UNREACHABLE)
    shared.holds(0, old)
    same(shared.try_copy(private, shared, (FAR_LBA, 0, 1)), GOOD)
    shared.holds(0, far)


@case("a LUN RESET over SRP waits for a write of tcm_loop")
def srp_reset(bench: Bench) -> None:
    channel = both_luns(bench)[0].channel
    with backend_held():
        write = start_local(bench, scsi.write(0, BLOCK), os.urandom(BLOCK))
        assert pending(write)
        reset = channel.submit(iu.TaskManagement(iu.LUN_RESET, lun=HELD_LUN))
        assert not answered(channel, reset), "the write could still land after the reset"
    same(channel.wait(reset).code, iu.TMF_COMPLETE)
    assert write.result(TIMEOUT) in (GOOD, ABORTED)


def reset_beside(unit: Unit, command: iu.Command, must_wait: bool = True) -> None:
    with backend_held():
        tag = unit.channel.submit(command)
        until(lambda: status("luns", oldest_in="backend"), "the backend has the command")
        assert not answered(unit.channel, tag)
        reset = _threads.submit(local_reset)
        until(lambda: reset.done() or lio_is_resetting(), "LIO has the reset")
        assert pending(reset) or not must_wait, "the command could still land after the reset"
    reset.result(TIMEOUT)
    assert unit.channel.wait(tag).status in (scsi.GOOD, scsi.TASK_ABORTED)
    ready(unit.channel)
    same(accesses(unit.send), {GOOD})
    same(accesses(local), {GOOD})


@cases("a LUN RESET through tcm_loop waits for {} over SRP", {
    "a write": lambda unit: (scsi.write(0, BLOCK), bytes(BLOCK)),
    "a WRITE SAME": lambda unit: (scsi.write_same(0, 8), os.urandom(BLOCK)),
    "a COMPARE AND WRITE": lambda unit: (scsi.compare_and_write(0), 2 * on_disk(0, BLOCK)),
    "a copy": lambda unit: scsi.copy(unit.name, FAR_LBA, unit.name, 0, 4096)})
def reset_by_loopback(bench: Bench, build: Callable) -> None:
    shared, _ = both_luns(bench)
    reset_beside(shared, shared.command(*build(shared)))


@case("a LUN RESET through tcm_loop is safe beside a copy that only reads its disk")
def reset_of_source(bench: Bench) -> None:
    shared, private = both_luns(bench)
    copy = private.command(*scsi.copy(shared.name, FAR_LBA, private.name, 0, 4096))
    reset_beside(private, copy, must_wait=False)


@cases("of two COMPARE AND WRITEs of one block in a held disk only one wins, with {} first",
       {"SRP": True, "tcm_loop": False})
def one_winner(bench: Bench, srp_first: bool) -> None:
    shared, _ = both_luns(bench)
    old, ours, theirs = shared.fill(0, BLOCK), os.urandom(BLOCK), os.urandom(BLOCK)

    def over_srp() -> int:
        tag = shared.channel.submit(shared.command(scsi.compare_and_write(0), old + ours))
        assert not answered(shared.channel, tag)
        return tag

    with backend_held():
        tag = over_srp() if srp_first else None
        rival = start_local(bench, scsi.compare_and_write(0), old + theirs)
        assert pending(rival)
        tag = tag or over_srp()
    outcomes = {outcome_of(shared.channel.wait(tag)): ours, rival.result(TIMEOUT): theirs}
    same(set(outcomes), {GOOD, MISCOMPARE})
    same(on_disk(0, BLOCK), outcomes[GOOD])


def count_up(send: Callable) -> None:
    won = 0
    while won < INCREMENTS:
        old = on_disk(0, BLOCK)
        new = (int.from_bytes(old, "big") + 1).to_bytes(BLOCK, "big")
        outcome = send(scsi.compare_and_write(0), old + new)
        assert outcome in (GOOD, MISCOMPARE), outcome
        won += outcome == GOOD


@case("the two fabrics race on one counter, and lose no update")
def race(bench: Bench) -> None:
    shared, _ = both_luns(bench)
    same(shared.try_write(0, bytes(BLOCK)), GOOD)
    rival = _threads.submit(count_up, local)
    count_up(shared.send)
    rival.result(TIMEOUT)
    same(int.from_bytes(on_disk(0, BLOCK), "big"), 2 * INCREMENTS)
