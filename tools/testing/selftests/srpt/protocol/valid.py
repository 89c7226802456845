# SPDX-License-Identifier: GPL-2.0
"""Parts of SRP that are valid, but that Linux's initiator never uses."""

import os

from bench import Bench, case, cases
from fixture import (FREE_LUN, TEST_UNIT_READY, all_credits, answered, gone,
                     good, on_disk, same, stall, total, until, verify_io)
from srpinit import iu, scsi
from srpinit.device import Transport

PAST_THE_END = 1 << 40


@case("I_LOGOUT ends its own channel and no other")
def logout(bench: Bench) -> None:
    login = bench.route.initiator(flags=iu.MULTICHANNEL)
    leaving, staying = bench.route.login(login), bench.route.login(login)
    leaving.send(iu.bare(iu.I_LOGOUT, 0))
    leaving.wait_closed()
    verify_io(staying)
    staying.send(iu.bare(iu.I_LOGOUT, 0))
    staying.wait_closed()
    gone(login)


@case("a response is solicited exactly when its request asked for that")
def solicited_notification(bench: Bench) -> None:
    channel = bench.route.login()
    channel.complete(TEST_UNIT_READY)
    requests = (
        (TEST_UNIT_READY, iu.SCSOLNT),
        (channel.read_command(PAST_THE_END, 512), iu.UCSOLNT),
        (iu.TaskManagement(iu.ABORT_TASK), iu.SCSOLNT),
        (iu.TaskManagement(0xFF), iu.UCSOLNT),
    )
    for request, outcome in requests:
        for asked in 0, iu.SCSOLNT, iu.UCSOLNT, iu.SCSOLNT | iu.UCSOLNT:
            response = channel.execute(request._replace(sol_not=asked))
            same(response.sol_not, iu.SOLNT if asked & outcome else 0)


@case("task management functions that the target lacks are not supported")
def unsupported_functions(bench: Bench) -> None:
    channel = bench.route.login()
    for function in iu.CLEAR_ACA, 0x00, 0xFF:
        same(channel.execute(iu.TaskManagement(function)).code,
             iu.TMF_NOT_SUPPORTED)
    all_credits(channel)
    verify_io(channel)


@case("aborting a command that has finished succeeds")
def late_abort(bench: Bench) -> None:
    channel = bench.route.login()
    tag = channel.execute(TEST_UNIT_READY).tag
    same(channel.execute(iu.TaskManagement(iu.ABORT_TASK, tag)).code,
         iu.TMF_COMPLETE)
    all_credits(channel)


@case("sense data is cut to srp_max_rsp_size")
def sense_truncation(bench: Bench) -> None:
    size = iu.RSP_SIZE + 8
    with bench.route.attribute("srp_max_rsp_size", size):
        channel = bench.route.login(transport=Transport(recv_size=size))
    same(channel.accepted.max_ti_iu_length, size)
    channel.complete(TEST_UNIT_READY)
    response = channel.execute(channel.read_command(PAST_THE_END, 512))
    same((response.sense_key, len(response.sense)), (scsi.ILLEGAL_REQUEST, 8))


@cases("queued writes verify at read depth {}", {"0": 0, "1": 1, "4": 4})
def read_depth(bench: Bench, offer: int) -> None:
    channel = bench.route.login(transport=Transport(read_depth=offer))
    same(channel.reply.read_depth, max(offer, 1))
    channel.complete(TEST_UNIT_READY)
    data = os.urandom(8 * 4096)
    good(channel, [
        channel.submit(channel.write_command(at // scsi.BLOCK,
                                             data[at:at + 4096], offset=at))
        for at in range(0, len(data), 4096)])
    same(on_disk(0, len(data)), data)


@case("commands sent without an RTU are served, in order")
def no_rtu(bench: Bench) -> None:
    channel = bench.route.login(establish=False)
    tags = [channel.submit(TEST_UNIT_READY._replace(task_attr=iu.ORDERED))
            for _ in range(8)]
    while channel.outstanding:
        channel.process()
    same([response.tag for response in channel.responses], tags)
    verify_io(channel)


@case("a table is fetched when the IU holds none or part of it")
def partial_table(bench: Bench) -> None:
    channel = bench.route.login()
    # Odd lengths, an empty descriptor, and memory order against data order
    regions = [channel.region(offset, length) for offset, length in
               ((9000, 1), (5000, 1022), (4000, 0), (0, 1025))]
    for in_iu in 0, 2, 4:
        memory = os.urandom(10000)
        channel.poke(0, memory)
        channel.complete(iu.Command(
            scsi.write(0, 2048), lun=FREE_LUN,
            data_out=channel.indirect(regions, 16384, in_iu)))
        same(on_disk(0, 2048),
             memory[9000:9001] + memory[5000:6022] + memory[:1025])


@case("a response that was never sent is not counted")
def unsent_response(bench: Bench) -> None:
    login = bench.route.initiator(flags=iu.MULTICHANNEL)
    heard, deaf = bench.route.login(login), bench.route.login(login, receive=False)
    heard.execute(TEST_UNIT_READY)
    assert not answered(deaf, stall(deaf))
    deaf.close()
    until(lambda: total("devices", "channels") == 1, "the deaf channel has gone")
    same(total("sessions", "commands"), 1)
