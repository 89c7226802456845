# SPDX-License-Identifier: GPL-2.0
"""No write lands after a later one that overlaps it, from whichever host."""

import contextlib
import os
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

from bench import Bench, case, cases
from fixture import (CAN_UNMAP, FREE_LUN, HELD_LUN, TEST_UNIT_READY, answered, backend_held,
                     barrier, good, on_disk, same, setting, stall, status, store, until)
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.scsi import BLOCK
from volumes import backstore, exported, settle
from waits import (FAR_LBA, PLACES, Build, commands_in_lio, for_data, host, in_backend, name_of,
                   ready, with_data, writes)

# Each kind of write changes this page, and no block beside it.
LBA, BLOCKS = 16, 8
LAST = LBA + BLOCKS - 1
# A command whose list of blocks takes longer than this loses its place, and gets BUSY.
LIST_SECONDS = 3


def stays_behind(bench: Bench, wait: Callable, build: Build, lba: int = LAST) -> None:
    """Another host, on another port, writes a block that a waiting command writes."""
    login, other, new = host(bench), ready(bench.other.login()), os.urandom(BLOCK)
    with wait(bench, login, build) as old:
        before = commands_in_lio(bench)
        tag = other.submit(other.write_command(lba, new))
        barrier(other)
        assert not answered(other, tag), "the later write was acknowledged first"
        assert commands_in_lio(bench) == before, "the backend could reorder the two"
    good(old.channel, [old.tag])
    good(other, [tag])
    same(on_disk(lba, BLOCK), new)


@cases("a write that waits {} is not passed by a later one", PLACES)
def wherever(bench: Bench, wait: Callable) -> None:
    stays_behind(bench, wait, writes(LBA, os.urandom(BLOCKS * BLOCK)))


@case("nor is one that a task attribute holds back")
def behind_ordered(bench: Bench) -> None:
    first, second = ready(bench.route.login()), ready(bench.other.login())
    new = os.urandom(BLOCK)
    with backend_held():
        tags = [first.submit(first.read_command(0, BLOCK, offset=4096)._replace(
                    task_attr=iu.ORDERED)),
                first.submit(first.write_command(LBA, os.urandom(BLOCK)))]
        barrier(first)
        tag = second.submit(second.write_command(LBA, new)._replace(task_attr=iu.HEAD_OF_QUEUE))
        barrier(second)
    good(first, tags)
    good(second, [tag])
    same(on_disk(LBA, BLOCK), new)


def plain(cdb: bytes, blocks: int = BLOCKS) -> Callable[[Bench], Build]:
    return lambda _: lambda channel: with_data(channel, cdb, os.urandom(blocks * BLOCK))


def swap(_: Bench) -> Build:
    return lambda channel: with_data(channel, scsi.compare_and_write(LAST),
                                     on_disk(LAST, BLOCK) + os.urandom(BLOCK))


def unmap(_: Bench) -> Build:
    return lambda channel: with_data(channel, *scsi.unmap(LBA, BLOCKS))


def long_unmap(_: Bench) -> Build:
    """The target reads only a page of a list ahead of the command."""
    cdb, data = scsi.unmap(LBA, BLOCKS)
    return lambda channel: with_data(channel, cdb[:7] + struct.pack(">Hx", 8192),
                                     data.ljust(8192, b"\0"))


def copy(bench: Bench, source: int = HELD_LUN, via: int = HELD_LUN,
         start: int = FAR_LBA) -> Build:
    asker = ready(bench.route.login())
    request = scsi.copy(name_of(asker, source), start, name_of(asker, HELD_LUN), LBA, BLOCKS)
    return lambda channel: with_data(channel, *request, via)


BLOCKS_IN_CDB = {
    "WRITE(6)": plain(struct.pack(">BxHBx", 0x0A, LBA, BLOCKS)),
    "WRITE(10)": plain(struct.pack(">BxIxHx", 0x2A, LBA, BLOCKS)),
    "WRITE(12)": plain(struct.pack(">BxII2x", 0xAA, LBA, BLOCKS)),
    "WRITE AND VERIFY(10)": plain(struct.pack(">BxIxHx", 0x2E, LBA, BLOCKS)),
    "WRITE AND VERIFY(16)": plain(struct.pack(">BxQI2x", 0x8E, LBA, BLOCKS)),
    "WRITE SAME(10)": plain(struct.pack(">BxIxHx", 0x41, LBA, BLOCKS), 1),
    "WRITE SAME(16)": plain(struct.pack(">BxQI2x", 0x93, LBA, BLOCKS), 1),
    "WRITE SAME(32)": plain(struct.pack(">B6xBH2xQ8xI", 0x7F, 24, 0x0D, LBA, BLOCKS), 1),
    "COMPARE AND WRITE": swap,
}
BLOCKS_IN_LIST = {
    "EXTENDED COPY": copy,
    **({"UNMAP": unmap} if CAN_UNMAP else {}),
}
LISTS = {**BLOCKS_IN_LIST,
         "EXTENDED COPY from another disk": lambda bench: copy(bench, FREE_LUN, FREE_LUN)}


def unmap_offered(bench: Bench) -> contextlib.AbstractContextManager:
    return setting(f"{bench.route.tpg}/lun/lun_{HELD_LUN}/backstore/attrib/emulate_tpu",
                   int(CAN_UNMAP))


@cases("{} is not passed while it waits for its data", BLOCKS_IN_CDB)
def every_kind(bench: Bench, kind: Callable[[Bench], Build]) -> None:
    stays_behind(bench, for_data, kind(bench))


@cases("{} is not passed once its list has arrived", LISTS)
def list_arrived(bench: Bench, kind: Callable[[Bench], Build]) -> None:
    with unmap_offered(bench):
        stays_behind(bench, in_backend, kind(bench))


@cases("{} in the backend holds up no write beside it", BLOCKS_IN_CDB | LISTS)
def neighbours(bench: Bench, kind: Callable[[Bench], Build]) -> None:
    other = ready(bench.other.login())
    with unmap_offered(bench), in_backend(bench, host(bench), kind(bench)) as old:
        before = commands_in_lio(bench)
        tags = [other.submit(other.write_command(lba, bytes(BLOCK))) for lba in (LBA - 1, LAST + 1)]
        until(lambda: commands_in_lio(bench) == before + 2, "both are in the backend too")
    good(old.channel, [old.tag])
    good(other, tags)


def kept_place(status_byte: int, began: float) -> bool:
    """On a slow machine any list may be too late."""
    if status_byte == scsi.BUSY and time.monotonic() - began >= LIST_SECONDS:
        return False
    same(status_byte, scsi.GOOD)
    return True


@cases("{} is not passed while its list is on the way", BLOCKS_IN_LIST)
def list_on_the_way(bench: Bench, kind: Callable[[Bench], Build]) -> None:
    other, login, build = ready(bench.other.login()), host(bench), kind(bench)
    new, began = os.urandom(BLOCK), time.monotonic()
    with unmap_offered(bench):
        with for_data(bench, login, build) as old:
            tag = other.submit(other.write_command(LAST, new))
            passed = answered(other, tag)
        assert not (kept_place(old.channel.wait(old.tag).status, began) and passed)
    good(other, [tag])
    same(on_disk(LAST, BLOCK), new)


@cases("{} whose list doesn't come holds up another host only briefly, and never runs",
       BLOCKS_IN_LIST | {"a long UNMAP": long_unmap})
def list_missing(bench: Bench, kind: Callable[[Bench], Build]) -> None:
    """The target can't tell this host from a dead one. It must not wait to find out."""
    other, new = ready(bench.other.login()), os.urandom(2 * BLOCK)
    with unmap_offered(bench):
        with for_data(bench, host(bench), kind(bench)) as old:
            other.write(LAST, new)
        same(old.channel.wait(old.tag).status, scsi.BUSY)
    same(on_disk(LAST, len(new)), new)


@case("a copy from another disk takes its place there when its list arrives")
def late_list(bench: Bench) -> None:
    other, login = ready(bench.other.login()), host(bench)
    build, new = copy(bench, FREE_LUN, FREE_LUN), os.urandom(BLOCK)
    began = time.monotonic()
    with for_data(bench, login, build) as old:
        other.write(LAST, new)
    copied = kept_place(old.channel.wait(old.tag).status, began)
    same(on_disk(LAST, BLOCK), on_disk(FAR_LBA + BLOCKS - 1, BLOCK) if copied else new)


@case("but it never overwrites what follows its retry")
def retried_copy(bench: Bench) -> None:
    other, login = ready(bench.other.login()), host(bench)
    build, new = copy(bench, FREE_LUN, FREE_LUN), os.urandom(BLOCK)
    with for_data(bench, login, build) as old:
        other.complete(build(other))
        other.write(LAST, new)
    same(old.channel.wait(old.tag).status, scsi.BUSY)
    same(on_disk(LAST, BLOCK), new)


@case("nor a later copy, if its list comes in time")
def overtaken_copy(bench: Bench) -> None:
    other, login, new = ready(bench.other.login()), host(bench), os.urandom(BLOCKS * BLOCK)
    other.write(FAR_LBA + BLOCKS, new)
    first, second = (copy(bench, FREE_LUN, FREE_LUN, FAR_LBA + start) for start in (0, BLOCKS))
    began = time.monotonic()
    with for_data(bench, login, first) as old:
        tag = other.submit(second(other))
        answered(other, tag)
    kept_place(old.channel.wait(old.tag).status, began)
    good(other, [tag])
    same(on_disk(LBA, len(new)), new)


@case("a copy from another disk waits for an older write to its blocks")
def copy_meets_write(bench: Bench) -> None:
    copier = ready(bench.route.login())
    copier.write(FAR_LBA, os.urandom(BLOCKS * BLOCK))
    command = copy(bench, FREE_LUN, FREE_LUN)(copier)
    with for_data(bench, host(bench), writes(LAST, os.urandom(BLOCK))) as old:
        tag = copier.submit(command)
        assert not answered(copier, tag), "the copy has passed the write, or was refused"
    good(old.channel, [old.tag])
    good(copier, [tag])
    same(on_disk(LBA, BLOCKS * BLOCK), on_disk(FAR_LBA, BLOCKS * BLOCK))


def copy_away(bench: Bench, channel: Channel, source: int, lba: int) -> iu.Command:
    """A copy from LUN @source to the other disk, which is sent to its source."""
    asker, destination = ready(bench.route.login()), HELD_LUN + FREE_LUN - source
    request = scsi.copy(name_of(asker, source), FAR_LBA, name_of(asker, destination), lba, BLOCKS)
    return with_data(channel, *request, source, offset=source * BLOCK)


def all_at_once(channel: Channel, commands: list[iu.Command]) -> list[int]:
    """Return the statuses of commands that all arrive before the first one's data."""
    assert not answered(channel, stall(channel))
    tags = [channel.submit(command) for command in commands]
    assert not answered(channel, tags[-1])
    channel.post_recv(len(tags) + 1)
    return [channel.wait(tag).status for tag in tags]


@case("opposite copies between two disks that overlap nothing get no BUSY")
def opposite_copies(bench: Bench) -> None:
    data = os.urandom(BLOCKS * BLOCK)
    ready(bench.route.login()).write(FAR_LBA, data)
    channel = bench.route.login(host(bench), receive=False)
    places = {HELD_LUN: LBA, FREE_LUN: LAST + 1}
    copies = [copy_away(bench, channel, source, lba) for source, lba in places.items()]
    began = time.monotonic()
    for outcome, lba in zip(all_at_once(channel, copies), places.values()):
        if kept_place(outcome, began):
            same(on_disk(lba, len(data)), data)


@cases("opposite copies all end, though each overlaps a write {}", {
    "behind the other": (iu.SIMPLE, iu.SIMPLE),
    "that is ORDERED behind the other": (iu.SIMPLE, iu.ORDERED),
    "behind the other, which is ORDERED": (iu.ORDERED, iu.SIMPLE)})
def crossed_copies(bench: Bench, attributes: tuple[int, int]) -> None:
    """If each copy waited for the write on the other disk, the four could wait in a circle."""
    channel, commands = bench.route.login(host(bench), receive=False), []
    for lun in HELD_LUN, FREE_LUN:
        pair = (copy_away(bench, channel, lun, LBA),
                channel.write_command(LAST, os.urandom(BLOCK), lun, offset=4096))
        commands += [each._replace(task_attr=kind) for each, kind in zip(pair, attributes)]
    began = time.monotonic()
    outcomes = all_at_once(channel, commands)
    same(outcomes[1::2], [scsi.GOOD] * 2)
    for outcome in outcomes[::2]:
        if outcome != scsi.BUSY or iu.ORDERED not in attributes:
            kept_place(outcome, began)


@case("a copy from another disk does not get past write protection")
def copy_forbidden(bench: Bench) -> None:
    copier, build = ready(bench.route.login()), copy(bench, FREE_LUN, FREE_LUN)
    copier.write(FAR_LBA, os.urandom(BLOCKS * BLOCK))
    before = on_disk(LBA, BLOCKS * BLOCK)
    store(f"{bench.route.acl_of(copier.login)}/lun_{HELD_LUN}/write_protect", 1)
    same(copier.execute(build(copier)).sense_key, scsi.DATA_PROTECT)
    same(on_disk(LBA, BLOCKS * BLOCK), before)


@case("a write that has waited does not reach the next disk at its LUN")
def remapped(bench: Bench) -> None:
    channel, before = ready(bench.route.login()), on_disk(LBA, BLOCK)
    acl, tpg = bench.route.acl_of(channel.login), bench.route.tpg
    ordered = iu.Command(TEST_UNIT_READY.cdb, task_attr=iu.ORDERED)
    channel = bench.route.login(channel.login, receive=False)
    assert not answered(channel, channel.submit(ordered))
    tag = channel.submit(channel.write_command(LBA, os.urandom(BLOCK)))
    assert not answered(channel, tag)
    for lun in HELD_LUN, FREE_LUN:
        os.unlink(f"{acl}/lun_{lun}/map")
    for lun, disk in (FREE_LUN, HELD_LUN), (HELD_LUN, FREE_LUN):
        os.symlink(f"{tpg}/lun/lun_{disk}", f"{acl}/lun_{lun}/map")
    channel.post_recv(4)
    same(channel.wait(tag).sense_key, scsi.ILLEGAL_REQUEST)
    same(on_disk(LBA, BLOCK), before)


@case("nor a disk that has got the memory of its deleted backstore")
def reborn(bench: Bench) -> None:
    """The allocator picks who gets that memory, so each old disk is followed by each new one."""
    channel = ready(bench.route.login())
    olds, news = range(3), range(4)
    luns = {(old, new): 2 + old * len(news) + new for old in olds for new in news}

    def export(stack: contextlib.ExitStack, name: str, numbers: list[int]) -> None:
        path = stack.enter_context(backstore(f"rd_mcp_0/{name}", "rd_pages=1"))
        stack.enter_context(exported(bench.route, channel.login, path, *numbers))

    with contextlib.ExitStack() as later:
        store(f"{bench.route.acl_of(channel.login)}/attrib/limit_depth", 1)
        with backend_held():
            # This fills the host's depth, so the writes wait outside LIO, for up to 8 seconds.
            assert not answered(channel, channel.submit(channel.read_command(FAR_LBA, BLOCK)))
            with contextlib.ExitStack() as earlier:
                for old in olds:
                    export(earlier, f"old{old}", [luns[old, new] for new in news])
                began = time.monotonic()
                tags = [channel.submit(channel.write_command(0, os.urandom(BLOCK), lun))
                        for lun in luns.values()]
                channel.complete(TEST_UNIT_READY)
            in_time = time.monotonic() - began < 8
            for new in news:
                export(later, f"new{new}", [luns[old, new] for old in olds])
            settle(channel, *luns.values())
        keys = {channel.wait(tag).sense_key for tag in tags}
        assert keys == {scsi.ILLEGAL_REQUEST} or not in_time, keys
        same({channel.read(0, BLOCK, lun) for lun in luns.values()}, {bytes(BLOCK)})


@case("a write that gets its data while its LUN is being deleted does not land")
def deleted(bench: Bench) -> None:
    """The LUN's reservations may have gone by then."""
    login, lun = host(bench), 2
    other, probe = bench.route.login(login), TEST_UNIT_READY._replace(lun=lun)
    with backstore("rd_mcp_0/going", "rd_pages=1") as path:
        with exported(bench.route, login, path, lun), ThreadPoolExecutor() as threads:
            settle(other, lun)
            link = f"{bench.route.tpg}/lun/lun_{lun}/link"
            with for_data(bench, login,
                          lambda channel: channel.write_command(0, b"x" * BLOCK, lun)) as old:
                deletion = threads.submit(os.unlink, link)
                until(lambda: other.execute(probe).sense_key == scsi.ILLEGAL_REQUEST,
                      "the LUN is going")
            sense_key = old.channel.wait(old.tag).sense_key
            deletion.result()
            os.symlink(path, link)
        same(sense_key, scsi.ILLEGAL_REQUEST)


@case("a later write goes on when the path of the earlier one dies")
def dead_path(bench: Bench) -> None:
    other, new = ready(bench.other.login()), os.urandom(BLOCK)
    stuck = bench.route.login(receive=False)
    assert not answered(stuck, stuck.submit(TEST_UNIT_READY))
    assert not answered(stuck, stuck.submit(stuck.write_command(LBA, os.urandom(BLOCK))))
    tag = other.submit(other.write_command(LBA, new))
    assert not answered(other, tag)
    stuck.close()
    good(other, [tag])
    until(lambda: len(status("sessions")) == 1, "the dead path's session has ended")
    same(on_disk(LBA, BLOCK), new)
