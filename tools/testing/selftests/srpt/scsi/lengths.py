# SPDX-License-Identifier: GPL-2.0
"""CDBs whose lengths disagree with their buffers, on each kind of backstore."""

import os
import struct
from typing import Iterable, Iterator

from bench import Bench, case, cases
from fixture import FREE_LUN, TEST_UNIT_READY, all_credits, same
from srpinit import iu, scsi
from srpinit.channel import Channel, local_login
from srpinit.device import Transport

PROTECTED_LUN, PASSED_LUN, HUGE_LUN = 4, 5, 6
EMULATED = {"iblock": FREE_LUN, "fileio": 2, "a ramdisk": 3,
            "iblock with PI": PROTECTED_LUN}

# As blocks this is three pages, and as bytes it is a reservation's parameters.
COUNT = 24
EXACT, LONG = COUNT * scsi.BLOCK, 4 * 4096
READS, WRITES = (0x28, 0xA8, 0x88), (0x2A, 0xAA, 0x8A, 0x2E, 0x8E, 0x41, 0x93)
VARIABLE_LENGTH, COMPARE_AND_WRITE = 0x7F, 0x89
WITH_ACTIONS = (0x5E, 0x5F, 0x83, 0x84, 0x9E, 0xA3, 0xA4)
BITS = [1 << bit for bit in range(8)]
PROTECT_FIELDS = [field << 5 for field in range(1, 8)]
INVALID_OPCODE, INVALID_FIELD = 0x20, 0x24
BATCH = 16


def connect(bench: Bench, lun: int) -> Channel:
    login = local_login(bytes.fromhex(os.environ["SRPT_PORT_ID"]))
    channel = bench.route.login(login._replace(
        flags=iu.IMMEDIATE, immediate_offset=iu.IMMEDIATE_OFFSET))
    channel.complete(TEST_UNIT_READY._replace(lun=lun))
    return channel


def make_cdb(opcode: int, flags: int, count: int = COUNT) -> bytes:
    """A CDB with @count where commands of its size have their length."""
    if opcode == VARIABLE_LENGTH:
        return struct.pack(">B6xBHB17xI", opcode, 24, 0x0D, flags, count)
    layout = {0: ">BB2xBx", 4: ">BB8xI2x", 5: ">BB4xI2x"}.get(opcode >> 5, ">BB5xHx")
    return struct.pack(layout, opcode, flags,
                       1 if opcode == COMPARE_AND_WRITE else count)


def with_each_buffer(channel: Channel, lun: int, cdb: bytes) -> list[iu.Command]:
    """Data-Out comes from the zeros that follow the space for Data-In."""
    bare = iu.Command(cdb, lun=lun)
    immediate = iu.immediate(bytes(scsi.BLOCK), cdb_length=max(len(cdb), 16))
    return [bare, bare._replace(data_out=immediate),
            *(bare._replace(data_in=channel.direct(0, size))
              for size in (8, 4096, LONG)),
            *(bare._replace(data_out=channel.direct(LONG, size))
              for size in (8, COUNT, EXACT, LONG))]


def execute_all(channel: Channel, commands: list[iu.Command]) -> Iterator[iu.Response]:
    for first in range(0, len(commands), BATCH):
        tags = [channel.submit(each) for each in commands[first:first + BATCH]]
        yield from map(channel.wait, tags)


def refused_with(response: iu.Response, code: int) -> bool:
    return response.sense_key == scsi.ILLEGAL_REQUEST and response.sense[12] == code


def flags_of(opcode: int) -> Iterable[int]:
    return sorted({0, 0xFF, *BITS, *PROTECT_FIELDS,
                   *(range(32) if opcode in WITH_ACTIONS else ())})


def sweep_opcode(channel: Channel, lun: int, opcode: int) -> bool:
    """Return whether the backstore knows @opcode.

    One that it refuses with every flag bit gets one buffer for each, in turn.
    """
    probes = [with_each_buffer(channel, lun, make_cdb(opcode, flags))[turn]
              for turn, flags in enumerate([0, *BITS])]
    unknown = [refused_with(response, INVALID_OPCODE)
               for response in execute_all(channel, probes)]
    if all(unknown) and opcode not in WITH_ACTIONS:
        return False
    commands = [command for flags in flags_of(opcode) for command in
                with_each_buffer(channel, lun, make_cdb(opcode, flags))]
    for command, response in zip(commands, execute_all(channel, commands)):
        if opcode in READS + WRITES and lun != PASSED_LUN and command.cdb[1] >> 5:
            assert response.sense_key == scsi.ILLEGAL_REQUEST, (command, response)
    return True


@case("a READ with RDPROTECT is refused, whatever its buffer")
def protect_field(bench: Bench) -> None:
    channel = connect(bench, PROTECTED_LUN)
    for count in 2048, 8, 0:
        response = channel.execute(iu.Command(
            make_cdb(0x28, 0x20, count), channel.direct(0, 4096), lun=PROTECTED_LUN))
        assert refused_with(response, INVALID_FIELD), response


@cases("a short or absent buffer gets the start of a read from {}", EMULATED)
def short_read(bench: Bench, lun: int) -> None:
    channel, data = connect(bench, lun), os.urandom(EXACT)
    channel.write(0, data, lun)
    for blocks, space in (0, 0), (COUNT, 0), (COUNT, 8), (COUNT, 4096), (2048, 4097):
        channel.poke(0, bytes(LONG))
        response = channel.execute(iu.Command(
            make_cdb(0x88, 0, blocks), channel.direct(0, space), lun=lun))
        same((response.status, response.in_residual),
             (scsi.GOOD, blocks * scsi.BLOCK - space))
        same(channel.peek(0, LONG), data[:space].ljust(LONG, b"\0"))


@case("a reply that fits after all is an underflow, though its CDB asked for more")
def fits_after_all(bench: Bench) -> None:
    channel = connect(bench, FREE_LUN)
    response = channel.execute(iu.Command(scsi.inquiry(1024), channel.direct(0, 512),
                                          lun=FREE_LUN))
    length = 5 + channel.peek(4, 1)[0]
    same((response.flags, response.in_residual), (iu.DIUNDER, 512 - length))


@cases("VERIFY and SYNCHRONIZE CACHE transfer nothing on {}", EMULATED)
def no_data(bench: Bench, lun: int) -> None:
    channel = connect(bench, lun)
    for opcode in 0x2F, 0x8F, 0x35, 0x91:
        bare = iu.Command(make_cdb(opcode, 0), lun=lun)
        response = channel.execute(bare)
        same((response.status, response.flags, response.in_residual), (scsi.GOOD, 0, 0))
        for space in 8, EXACT, LONG:
            response = channel.execute(bare._replace(data_in=channel.direct(0, space)))
            same((response.status, response.flags, response.in_residual),
                 (scsi.GOOD, iu.DIUNDER, space))


@case("a length that wraps at 4 GiB is refused, not taken for a short one")
def wrapped_length(bench: Bench) -> None:
    channel = connect(bench, HUGE_LUN)
    blocks, buffer = (1 << 23) + 1, channel.direct(0, scsi.BLOCK)
    for command in (*(iu.Command(make_cdb(opcode, 0, blocks), buffer)
                      for opcode in (0xA8, 0x88)),
                    *(iu.Command(make_cdb(opcode, 0, blocks), data_out=buffer)
                      for opcode in (0xAA, 0x8A, 0x8E))):
        response = channel.execute(command._replace(lun=HUGE_LUN))
        assert refused_with(response, INVALID_FIELD), (command, response)


def register_another(bench: Bench) -> None:
    cdb, data = scsi.reserve_out(scsi.REGISTER, 0, 1)
    with bench.route.login(transport=Transport(memory_size=4096, depth=1)) as other:
        other.poke(0, data)
        other.complete(iu.Command(cdb, data_out=other.direct(0, len(data)), lun=FREE_LUN))


@case("READ FULL STATUS stays within a buffer that ends inside a descriptor")
def full_status(bench: Bench) -> None:
    space, header, descriptor = 8192, 8, 48
    whole = (space - header) // descriptor
    for _ in range(whole + 1):
        register_another(bench)
    channel = connect(bench, FREE_LUN)
    channel.complete(iu.Command(make_cdb(0x5E, 3, space), channel.direct(0, space),
                                lun=FREE_LUN))
    same(channel.peek(header + whole * descriptor, 8), (1).to_bytes(8, "big"))


@cases("every opcode, flag and buffer is answered by {}", EMULATED | {"pscsi": PASSED_LUN})
def sweep(bench: Bench, lun: int) -> None:
    channel = connect(bench, lun)
    channel.poke(LONG, bytes(LONG))
    known = [opcode for opcode in range(256) if sweep_opcode(channel, lun, opcode)]
    assert {*READS, 0x2A, 0x12} <= {*known}, known
    all_credits(channel)
