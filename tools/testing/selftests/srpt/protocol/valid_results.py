# SPDX-License-Identifier: GPL-2.0
"""What a command carries to LIO, and what its response says."""

import os
import struct

from bench import Bench, case, cases
from fixture import (FREE_LUN, TEST_UNIT_READY, answered, backend_held,
                     barrier, good, on_disk, same)
from srpinit import iu, scsi
from srpinit.channel import Channel

UNTOUCHED = b"\xa5" * 4096


def ready(bench: Bench, **fields: int) -> Channel:
    channel = bench.route.login(bench.route.initiator(**fields))
    channel.complete(TEST_UNIT_READY)
    return channel


@case("ORDERED waits for earlier commands, and only HEAD OF QUEUE passes it")
def task_attributes(bench: Bench) -> None:
    channel = ready(bench)
    with backend_held():
        held = channel.submit(channel.read_command(0, 512))
        channel.complete(TEST_UNIT_READY)
        ordered = channel.submit(TEST_UNIT_READY._replace(task_attr=iu.ORDERED))
        simple = channel.submit(TEST_UNIT_READY)
        barrier(channel)
        channel.complete(TEST_UNIT_READY._replace(task_attr=iu.HEAD_OF_QUEUE))
        assert not answered(channel, ordered) and not answered(channel, simple)
    good(channel, [held, ordered, simple])


@case("the ACA attribute, which LIO lacks, is an illegal request")
def aca(bench: Bench) -> None:
    response = ready(bench).execute(TEST_UNIT_READY._replace(task_attr=iu.ACA))
    same(response.sense_key, scsi.ILLEGAL_REQUEST)


@cases("{} gets whole sense data and no padding", {
    "a read past the end": (scsi.read(1 << 40, 512), 0x21),
    "an unknown opcode": (bytes([0xC7]), 0x20),
    "an unknown VPD page": (scsi.vpd(0xEE, 512), 0x24),
})
def sense(bench: Bench, row: tuple[bytes, int]) -> None:
    cdb, code = row
    channel = ready(bench)
    channel.poke(0, UNTOUCHED)
    response = channel.execute(iu.Command(cdb, channel.direct(0, 512)))
    same((response.status, response.sense_key, response.sense[12]),
         (scsi.CHECK_CONDITION, scsi.ILLEGAL_REQUEST, code))
    same(response.length, iu.RSP_SIZE + 8 + response.sense[7])
    same(channel.peek(0, 4096), UNTOUCHED)


def data_in(channel: Channel, cdb: bytes, space: int, whole: bytes) -> None:
    """The command has @whole to give, and its buffer is @space bytes."""
    channel.poke(0, UNTOUCHED)
    response = channel.execute(iu.Command(cdb, channel.direct(0, space)))
    flag = iu.DIUNDER if space > len(whole) else iu.DIOVER
    same((response.status, response.flags, response.in_residual,
          response.out_residual),
         (scsi.GOOD, flag, abs(space - len(whole)), 0))
    same(channel.peek(0, 4096), whole[:space].ljust(4096, b"\xa5"))


@cases("a read of 1024 bytes into {} has the exact residual",
       {str(space): space for space in (1, 512, 1000, 1025, 4096)})
def read_residual(bench: Bench, space: int) -> None:
    channel, data = ready(bench), os.urandom(1024)
    channel.write(0, data)
    data_in(channel, scsi.read(0, len(data)), space, data)


@case("an INQUIRY has the exact residual, in a short buffer and a long one")
def inquiry_residual(bench: Bench) -> None:
    channel, cdb = ready(bench), scsi.inquiry(36)
    channel.complete(iu.Command(cdb, channel.direct(0, 36)))
    whole = channel.peek(0, 36)
    same(whole[8:15], b"LIO-ORG")
    for space in 20, 100:
        data_in(channel, cdb, space, whole)


@case("a write whose buffer has another length is refused, with a residual")
def write_residual(bench: Bench) -> None:
    channel, before, data = ready(bench), os.urandom(2048), os.urandom(2048)
    channel.write(0, before)
    write = channel.write_command(0, data)
    for buffer in channel.direct(0, 1024), iu.NO_BUFFER:
        response = channel.execute(write._replace(data_out=buffer))
        same(response.sense_key, scsi.ILLEGAL_REQUEST)
    same(on_disk(0, 2048), before)

    response = channel.execute(write._replace(cdb=scsi.write(0, 512)))
    same((response.sense_key, response.flags & (iu.DOUNDER | iu.DOOVER),
          response.out_residual, response.in_residual),
         (scsi.ILLEGAL_REQUEST, iu.DOUNDER, 1536, 0))
    same(on_disk(0, 2048), before)


@case("a descriptor and immediate data are found after a 32-byte CDB")
def long_cdb(bench: Bench) -> None:
    channel = ready(bench, flags=iu.IMMEDIATE,
                    immediate_offset=iu.IMMEDIATE_OFFSET)
    write_same = struct.pack(">B6xBH2xQ8xI", 0x7F, 24, 0x0D, 8, 2)
    # A block backend offloads this, and can repeat nothing but zeroes.
    zeroes = bytes(512)
    channel.poke(4096, zeroes)
    for buffer in (channel.direct(4096, 512),
                   iu.immediate(zeroes, cdb_length=len(write_same))):
        before = os.urandom(2048)
        channel.write(8, before, FREE_LUN)
        channel.complete(iu.Command(write_same, data_out=buffer, lun=FREE_LUN))
        same(on_disk(8, 2048), zeroes * 2 + before[1024:])


@cases("immediate data at Linux's offset verifies, with use_srq={}",
       {"0": 0, "1": 1})
def immediate_data(bench: Bench, use_srq: int) -> None:
    with bench.route.attribute("use_srq", use_srq):
        channel = ready(bench, flags=iu.IMMEDIATE,
                        iu_length=iu.IMMEDIATE_OFFSET + 8192,
                        immediate_offset=iu.IMMEDIATE_OFFSET)
        same(channel.accepted.flags, iu.IMMEDIATE)
        for length in 512, 4096, 8192:
            data = os.urandom(length)
            channel.complete(iu.Command(scsi.write(0, length),
                                        data_out=iu.immediate(data)))
            same(on_disk(0, length), data)
