# SPDX-License-Identifier: GPL-2.0
"""Bad IUs and bad manners, while a second initiator works."""

import os
from typing import Callable

from bench import Bench, case, cases
from fixture import (FREE_LUN, QUIET, TEST_UNIT_READY, all_credits,
                     backend_held, barrier, gone, good, on_disk, same, stall,
                     status, verify_io)
from srpinit import iu, scsi
from srpinit.channel import Channel
from srpinit.device import Transport
from srpinit.iu import Buffer, Command, Region

BYSTANDER = True

IU_LENGTH = 996
READ, WRITE = scsi.read(0, 512), scsi.write(0, 512)
WRAPS = Region(2**64 - 8, 0, 512)


@case("an unusable offset turns immediate data off")
def bad_immediate_offset(bench: Bench) -> None:
    login = bench.route.initiator(flags=iu.IMMEDIATE)
    for offset in 0, iu.CMD_SIZE, IU_LENGTH, 0xFFFF:
        channel = bench.route.login(login._replace(immediate_offset=offset))
        same(channel.accepted.flags & iu.IMMEDIATE, 0)
        response = channel.execute(Command(WRITE,
                                           data_out=iu.immediate(bytes(512))))
        same(response.sense_key, scsi.ILLEGAL_REQUEST)


def write(buffer: Buffer) -> Command:
    return Command(WRITE, data_out=buffer)


def indirect(channel: Channel, regions: list[Region], length: int = 512,
             in_iu: int = 0, table_length: int = 0) -> Command:
    """A write whose header need not agree with its table."""
    table = iu.table(regions)
    channel.poke(8192, table)
    where = channel.region(8192, table_length or len(table))
    return write(iu.indirect(where, length, regions[:in_iu]))


def halves(channel: Channel) -> list[Region]:
    return [channel.region(0, 256), channel.region(256, 256)]


COMMANDS: dict[str, Callable[[Channel], Command]] = {
    "both directions": lambda c: Command(
        bytes([0x53, 0, 0, 0, 0, 0, 0, 0, 1, 0]), c.direct(512, 512),
        c.direct(0, 512)),
    "a write with both buffers": lambda c: Command(
        WRITE, c.direct(512, 512), c.direct(0, 512)),
    "a write with a Data-In buffer": lambda c: Command(WRITE,
                                                       c.direct(0, 512)),
    "a read with a Data-Out buffer": lambda c: Command(
        READ, data_out=c.direct(0, 512)),
    "an unknown Data-Out format": lambda c: write(
        c.direct(0, 512)._replace(format=15)),
    "an unknown Data-In format": lambda c: Command(
        READ, c.direct(0, 512)._replace(format=4)),
    "a CDB that runs past the IU": lambda c: write(
        c.direct(0, 512))._replace(add_cdb_len=252),
    "a variable CDB longer than its field": lambda c: Command(
        bytes([0x7F, 0, 0, 0, 0, 0, 0, 0xFC])),
    "a reserved task attribute": lambda c: write(
        c.direct(0, 512))._replace(task_attr=7),
    "a missing descriptor": lambda c: write(Buffer(iu.DESC_DIRECT, 1)),
    "a cut descriptor": lambda c: write(
        Buffer(iu.DESC_DIRECT, 1, c.direct(0, 512).body[:15])),
    "a descriptor that wraps": lambda c: write(iu.direct(WRAPS)),
    "a descriptor of 4 GiB": lambda c: write(c.direct(0, 2**32 - 1)),
    "a missing table header": lambda c: write(Buffer(iu.DESC_INDIRECT)),
    "more descriptors than the IU holds": lambda c: write(
        indirect(c, halves(c), in_iu=2).data_out._replace(descriptors=255)),
    "more descriptors than the table holds": lambda c: indirect(
        c, halves(c), in_iu=2, table_length=16),
    "a table of part of a descriptor": lambda c: indirect(
        c, halves(c), table_length=24),
    "an empty table": lambda c: indirect(c, []),
    "a table of 4 GiB": lambda c: indirect(c, halves(c),
                                           table_length=2**32 - 16),
    "a table that wraps": lambda c: write(iu.indirect(WRAPS, 512, [])),
    "immediate data longer than the IU": lambda c: write(
        iu.immediate(bytes(511), 512)),
    "immediate data of 4 GiB": lambda c: write(
        iu.immediate(bytes(512), 2**32 - 1)),
    "immediate data without a header": lambda c: write(
        Buffer(iu.DESC_IMMEDIATE)),
    "immediate Data-In": lambda c: Command(READ, iu.immediate(bytes(512))),
}

TABLES: dict[str, Callable[[Channel], list[Region]]] = {
    "too little": lambda c: halves(c)[:1],
    "too much": lambda c: halves(c) * 2,
    "512 bytes modulo 4 GiB": lambda c: [c.region(0, 2**31)] * 2 + halves(c),
    "a range that wraps": lambda c: [WRAPS],
}


def refused(channel: Channel, command: Command) -> None:
    before, memory = on_disk(0, 512), os.urandom(1024)
    channel.poke(0, memory)
    response = channel.execute(command)
    same((response.status, response.sense_key),
         (scsi.CHECK_CONDITION, scsi.ILLEGAL_REQUEST))
    same((on_disk(0, 512), channel.peek(0, 1024)), (before, memory))
    all_credits(channel)
    channel.complete(TEST_UNIT_READY)


@case("each malformed command is an illegal request, and moves no data")
def bad_commands(bench: Bench) -> None:
    channel = bench.route.login(bench.route.initiator(
        flags=iu.IMMEDIATE, immediate_offset=iu.IMMEDIATE_OFFSET))
    channel.complete(write(iu.immediate(b"\xa5" * 512)))
    channel.complete(indirect(channel, halves(channel)))
    channel.write(0, os.urandom(512))
    for name, make in COMMANDS.items():
        try:
            refused(channel, make(channel))
        except Exception as error:
            raise AssertionError(name) from error


@cases("a table that describes {} is refused, sent or fetched", TABLES)
def bad_table(bench: Bench, make: Callable[[Channel], list[Region]]) -> None:
    channel = bench.route.login()
    channel.complete(TEST_UNIT_READY)
    regions = make(channel)
    for in_iu in 0, len(regions):
        refused(channel, indirect(channel, regions, in_iu=in_iu))


@case("a LUN that doesn't exist refuses commands and task management")
def bad_lun(bench: Bench) -> None:
    channel = bench.route.login()
    refused(channel, write(channel.direct(0, 512))._replace(lun=0x3FFF))
    reset = iu.TaskManagement(iu.LUN_RESET, lun=0x3FFF)
    same(channel.execute(reset).code, iu.TMF_FAILED)
    all_credits(channel)


UNANSWERABLE = {
    "an empty IU": b"",
    "an IU without a whole tag": TEST_UNIT_READY.pack(1)[:15],
    "a cut command": TEST_UNIT_READY.pack(1)[:-1],
    "a cut task management request":
        iu.TaskManagement(iu.LUN_RESET).pack(1)[:-1],
    "an unknown opcode": iu.bare(0x7F, 1).ljust(64, b"\0"),
    "a login on a live channel": iu.bare(iu.LOGIN_REQ, 1).ljust(64, b"\0"),
    "a target's IU": iu.bare(iu.RSP, 1).ljust(64, b"\0"),
    "an IU that overflows any receive buffer":
        TEST_UNIT_READY.pack(1).ljust(65536, b"\0"),
}


@cases("{} ends the channel", UNANSWERABLE)
def unanswerable(bench: Bench, data: bytes) -> None:
    login = bench.route.initiator()
    channel = bench.route.login(login)
    channel.send(data)
    channel.wait_closed()
    gone(login)


@case("an SRP_CRED_RSP that answers nothing ends the channel")
def stray_credit_response(bench: Bench) -> None:
    unanswerable(bench, iu.bare(iu.CRED_RSP, 0))


def wrong_key(channel: Channel, length: int = 512) -> Region:
    return channel.region(0, length)._replace(key=channel.reply.rkey ^ 0x55)


BAD_MEMORY: dict[str, Callable[[Channel], Command]] = {
    "Data-In key": lambda c: Command(READ, iu.direct(wrong_key(c))),
    "Data-Out key": lambda c: write(iu.direct(wrong_key(c))),
    "table key": lambda c: write(iu.indirect(wrong_key(c, 16), 512, [])),
    "key in half of the data": lambda c: indirect(
        c, [c.region(0, 256), wrong_key(c, 256)]),
    "address": lambda c: write(c.direct(c.memory_size - 256, 512)),
    "COMPARE AND WRITE key": lambda c: Command(
        scsi.compare_and_write(0), data_out=iu.direct(wrong_key(c, 1024))),
}


@cases("a bad {} ends the channel, and nothing is written", BAD_MEMORY)
def bad_memory(bench: Bench, make: Callable[[Channel], Command]) -> None:
    login, before = bench.route.initiator(), os.urandom(512)
    channel = bench.route.login(login)
    channel.write(0, before)
    channel.poke(0, os.urandom(512))
    channel.submit(make(channel))
    channel.wait_closed()
    assert all(response.status for response in channel.responses)
    gone(login)
    same(on_disk(0, 512), before)

    # This would hang if the failure had left the device's lock taken.
    channel = bench.route.login(login)
    channel.poke(0, before * 2)
    channel.complete(Command(scsi.compare_and_write(0),
                             data_out=channel.direct(0, 1024)))


@case("every credit can be used, and one more ends the channel")
def credit_overrun(bench: Bench) -> None:
    channel = bench.route.login()
    channel.complete(TEST_UNIT_READY)
    read = channel.read_command(0, 512)
    with backend_held():
        tags = [channel.submit(read) for _ in range(channel.credits)]
        channel.drain(QUIET)
    good(channel, tags)
    all_credits(channel)

    with backend_held():
        for _ in range(channel.credits + 1):
            channel.submit(read)
        channel.wait_closed()
        bench.others_are_served()


@case("commands that share a tag are each served, or all aborted")
def reused_tag(bench: Bench) -> None:
    channel, data = bench.route.login(), os.urandom(2048)
    channel.complete(TEST_UNIT_READY)
    writes = [channel.write_command(at // 512, data[at:at + 512], offset=at)
              for at in range(0, len(data), 512)]
    with backend_held():
        tags = [channel.submit(command, tag=0) for command in writes]
        barrier(channel)
    good(channel, tags)
    same(on_disk(0, len(data)), data)

    with backend_held():
        for command in writes:
            channel.submit(command, tag=0)
        barrier(channel)
        abort = channel.submit(iu.TaskManagement(iu.ABORT_TASK, 0))
        channel.drain(QUIET)
    same(channel.wait(abort).code, iu.TMF_COMPLETE)
    channel.responses.clear()
    channel.drain(QUIET)
    same(channel.responses, [])
    all_credits(channel)


@case("an abort that names its own tag completes")
def self_abort(bench: Bench) -> None:
    channel = bench.route.login()
    tag = channel.submit(iu.TaskManagement(iu.ABORT_TASK, 0), tag=0)
    same(channel.wait(tag).code, iu.TMF_COMPLETE)


@case("an initiator that stops receiving delays only itself")
def stops_receiving(bench: Bench) -> None:
    channel = bench.route.login(receive=False)
    read = channel.read_command(0, 4096, FREE_LUN)
    tags = [channel.submit(read) for _ in range(channel.credits)]
    bench.others_are_served()
    channel.post_recv(16)
    good(channel, tags)
    all_credits(channel)
    verify_io(channel)


@case("one that also allows no retry is disconnected")
def no_retries(bench: Bench) -> None:
    channel = bench.route.login(transport=Transport(rnr_retry=0),
                                receive=False)
    stall(channel)
    channel.wait_closed()


@cases("an initiator that {} in mid-transfer leaves nothing behind",
       {"disconnects": Channel.close, "vanishes": Channel.vanish})
def leaves(bench: Bench, leave: Callable[[Channel], None]) -> None:
    login, before = bench.route.initiator(), os.urandom(512)
    bench.route.login(login).write(0, before)
    channel = bench.route.login(login, receive=False)
    stall(channel)
    channel.drain(QUIET)
    for command in (channel.read_command(8, 32768),
                    write(channel.direct(0, 512)),
                    indirect(channel, halves(channel)),
                    Command(scsi.compare_and_write(0),
                            data_out=channel.direct(0, 1024))):
        channel.submit(command)
    bench.others_are_served()
    same(len(status("sessions", initiator_id=login.port_id.hex())), 1)
    leave(channel)
    gone(login)
    same(on_disk(0, 512), before)
