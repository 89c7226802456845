# SPDX-License-Identifier: GPL-2.0
"""The defects that lose data."""

import struct

from case import PATIENCE, Symptom, judge, reproducer, same, tasks_in, until
from disks import BLOCK, Mapper, fileio, iblock, image, loop_device, medium, new_name
from host import (BAD_CDB, BAD_IU, CONFLICT, COPY_ABORTED, FUA, GOOD, IO_ERROR, ONES,
                  TEST_UNIT_READY, TWOS, ZEROS, Command, Host, compare_and_write, copy, flush, read,
                  write, write_same)
from tcmu import Daemon

RESERVE_6, RELEASE_6 = Command(b"\x16" + bytes(5)), Command(b"\x17" + bytes(5))
MISCOMPARE, NO_SUCH_LUN = "e/1d/00", "5/25/00"
UNMAP_BIT, RDPROTECT_UNCHECKED = 0x08, 3 << 5


@reproducer("iblock-fua")
def iblock_fua() -> None:
    """the power fails after a write with FUA, to a device without"""
    Host(iblock("/dev/volatile0")).must(write(ONES, flags=FUA))
    judge(medium("volatile0"), right=ONES, wrong=ZEROS)


@reproducer("fileio-sync", patch="0011")
def fileio_aio() -> None:
    """the power fails after a write through aio, with no cache reported"""
    Host(fileio("/dev/volatile1", "fd_async_io=1")).must(write(ONES))
    judge(medium("volatile1"), right=ONES, wrong=ZEROS)


def failing_with_cached_write() -> tuple[Mapper, Host]:
    device = Mapper()
    host = Host(fileio(device.path, "fd_buffered_io=1"))
    host.must(write(ONES))
    device.become("error")
    return device, host


@reproducer("fileio-sync", patch="0010")
def fileio_fua() -> None:
    """the disk fails a buffered write with FUA"""
    _, host = failing_with_cached_write()
    judge(host.send(write(ONES, 1, FUA)), right=IO_ERROR, wrong=GOOD)


@reproducer("fileio-sync", patch="0012")
def fileio_flush() -> None:
    """a flush follows the loss of a cached write, in another command's sync"""
    device, host = failing_with_cached_write()
    # This block is in the same page.
    host.send(write(ONES, 1, FUA))
    device.become("zero")
    judge(host.send(flush()), right=IO_ERROR, wrong=GOOD)
    host.must(flush())


@reproducer("caw-semaphore")
def caw_semaphore() -> None:
    """two hosts take one lock, after a COMPARE AND WRITE has met a conflict"""
    # Writes are delayed, so that the first cannot pass the second command's read.
    device = Mapper("delay {0} 0 0 {0} 0 500".format(loop_device()))
    disk = iblock(device.path)
    a, b = Host(disk), Host(disk)
    a.must(RESERVE_6)
    same(b.send(compare_and_write(ZEROS, TWOS)), CONFLICT)
    a.must(RELEASE_6)
    with device.stalled():
        first = a.start_in_backend(compare_and_write(ZEROS, ONES))
        second, barrier = b.start(compare_and_write(ZEROS, TWOS)), b.start(TEST_UNIT_READY)
        until(lambda: barrier.answered() or tasks_in("sbc_compare_and_write"))
    same(first.answer(), GOOD)
    judge(second.answer(), right=MISCOMPARE, wrong=GOOD)


@reproducer("write-no-data")
def write_no_data() -> None:
    """a WRITE has no buffer"""
    judge(Host(image()).send(write(b"")), right=BAD_IU, wrong=GOOD)


@reproducer("length-wrap")
def length_wrap() -> None:
    """a WRITE of 4 GiB and one block brings one block"""
    command = write(ONES, blocks=(4 << 30) // BLOCK + 1)
    judge(Host(image(8 << 30)).send(command), right=BAD_CDB, wrong=GOOD)


@reproducer("protect-length")
def protect_length() -> None:
    """a READ of eight blocks with RDPROTECT has a buffer for one"""
    command = Command(struct.pack(">BBQI2x", 0x88, RDPROTECT_UNCHECKED, 0, 8), data_in=BLOCK)
    judge(Host(image(pi_prot_type=1, pi_prot_format=1)).send(command), right=BAD_IU, wrong=GOOD)


@reproducer("write-same-unmap")
def write_same_pattern() -> None:
    """WRITE SAME of a pattern has the UNMAP bit"""
    host = Host(image(emulate_tpws=1))
    host.must(write_same(ONES, UNMAP_BIT))
    judge(host.fetch(read()).data(), right=ONES, wrong=ZEROS)


@reproducer("write-same-unmap", not_on="6.1")
def write_same_zeros() -> None:
    """WRITE SAME of zeros has the UNMAP bit, and brd discards only whole pages"""
    host = Host(iblock("/dev/ram0", emulate_tpws=1, unmap_zeroes_data=1))
    host.must(write(ONES))
    host.must(write_same(ZEROS, UNMAP_BIT))
    judge(host.fetch(read()).data(), right=ZEROS, wrong=ONES)


@reproducer("copy-twins")
def copy_twins() -> None:
    """a copy within a disk whose name another has too"""
    serial = new_name()
    host = Host(image(serial=serial), image(serial=serial))
    host.must(write(ONES), lun=0)
    host.must(write(TWOS), lun=1)
    answer = host.send(copy(host.designator(), host.designator()))
    judge((answer, host.fetch(read(1)).data()), right=(COPY_ABORTED, ZEROS), wrong=(GOOD, TWOS))


@reproducer("copy-read-only")
def copy_read_only() -> None:
    """a copy to a disk that has become read-only"""
    host = Host(image(), image())
    command = copy(host.designator(0), host.designator(1))
    host.must(write(ONES))
    host.must(command)
    (host.map(1, 1).parent / "write_protect").write_text("1")
    host.must(write(TWOS))
    answer = host.send(command)
    judge((answer, host.fetch(read(1), lun=1).data()),
          right=(COPY_ABORTED, ONES), wrong=(GOOD, TWOS))


@reproducer("lun0-ramdisk")
def lun0_ramdisk() -> None:
    """LUN 0 is read after it was unmapped"""
    host = Host(image())
    host.map().unlink()
    judge(host.send(read()), right=NO_SUCH_LUN, wrong=GOOD)


@reproducer("tcmu-timeout")
def tcmu_timeout() -> None:
    """tcmu's daemon keeps a write for longer than cmd_time_out"""
    seconds = 2
    daemon = Daemon(seconds)
    request = Host(daemon.disk).start(write(ONES))
    until(daemon.has_write.is_set)
    if request.answered(seconds + PATIENCE):
        same(request.answer(), IO_ERROR)
        raise Symptom("the write has ended, and the daemon can still carry it out")
    daemon.go_on.set()
    same(request.answer(), GOOD)
