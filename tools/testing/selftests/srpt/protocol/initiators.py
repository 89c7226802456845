# SPDX-License-Identifier: GPL-2.0
"""ESXi, Windows and iPXE, simulated from their documented behaviour."""

import os

from bench import Bench, case
from fixture import (FREE_LUN, QUIET, TEST_UNIT_READY, Route, all_credits,
                     backend_held, barrier, on_disk, same, status, until,
                     verify_io)
from srpinit import iu, mad, scsi
from srpinit.channel import Channel, local_login
from srpinit.device import Transport

ESXI_IU_LENGTH = 580
ESXI_DESCRIPTORS = 32
IPXE_IU_LENGTH = 80
WINDOWS = Transport(read_depth=0)
IPXE = Transport(read_depth=1, recv_size=IPXE_IU_LENGTH, depth=2)


def esxi_login(route: Route) -> Channel:
    with mad.Agent(route.source, route.target.lid) as agent:
        service = agent.discover()
    same(service.service_id, route.path.service_id)
    login = iu.Login(route.target.gid[8:] + route.source.gid[8:],
                     service.target_id, ESXI_IU_LENGTH)
    same(route.refusal(login), iu.REJ_CHANNEL_LIMIT)
    route.admit(route.source.gid)
    channel = route.login(login)
    same(channel.accepted.flags & iu.IMMEDIATE, 0)
    return channel


def naa_id(channel: Channel) -> bytes:
    response = channel.execute(iu.Command(scsi.vpd(0x83, 512),
                                          channel.direct(0, 512)))
    same(response.status, scsi.GOOD)
    page = channel.peek(4, 508)
    while page[1] & 0x3F != 0x03:
        page = page[4 + page[3]:]
    return page[4:4 + page[3]]


@case("ESXi: port-GID ACLs admit both paths, which lead to one disk")
def esxi(bench: Bench) -> None:
    first, second = esxi_login(bench.route), esxi_login(bench.other)
    same(len({record["initiator_id"] for record in status("sessions")}), 2)
    same(naa_id(first), naa_id(second))
    same(len(naa_id(first)), 16)

    offsets = range(0, ESXI_DESCRIPTORS * 1024, 1024)
    data = os.urandom(ESXI_DESCRIPTORS * 1024)
    first.poke(0, data)
    write = iu.Command(scsi.write(0, len(data)), data_out=first.indirect(
        [first.region(at, 1024) for at in reversed(offsets)], len(data)))
    same(len(write.pack(0)), ESXI_IU_LENGTH)
    first.complete(write)
    same(second.read(0, len(data)),
         b"".join(data[at:at + 1024] for at in reversed(offsets)))


def only_responses(channel: Channel) -> None:
    """Abort and reset held commands: no credit may need an SRP_CRED_REQ."""
    for function in iu.ABORT_TASK, iu.LUN_RESET:
        channel.complete(TEST_UNIT_READY)
        with backend_held():
            victim = channel.submit(channel.read_command(0, 512))
            barrier(channel)
            tag = channel.submit(iu.TaskManagement(function, victim))
            channel.drain(QUIET)
        same(channel.wait(tag).code, iu.TMF_COMPLETE)
    channel.drain(QUIET)
    same(channel.credit_requests, 0)
    all_credits(channel)
    verify_io(channel)


@case("Windows: one port ID on two ports, and a relogin ends only its own")
def windows_ports(bench: Bench) -> None:
    login = bench.route.initiator()
    bench.other.admit(login.port_id)
    first = bench.route.login(login, WINDOWS)
    second = bench.other.login(login, WINDOWS)
    assert first.credits >= 3 and second.credits >= 3
    verify_io(first)

    again = bench.route.login(login, WINDOWS)
    first.wait_closed()
    verify_io(again)
    verify_io(second)


@case("Windows: receives no IU but responses")
def windows_responses(bench: Bench) -> None:
    only_responses(bench.route.login(transport=WINDOWS))


def ipxe_login(route: Route) -> iu.Login:
    return route.initiator(iu_length=IPXE_IU_LENGTH, formats=iu.FORMAT_DIRECT)


@case("iPXE: receives only responses, which fit in 80 bytes")
def ipxe_responses(bench: Bench) -> None:
    channel = bench.route.login(ipxe_login(bench.route), IPXE)
    assert channel.accepted.max_ti_iu_length <= IPXE_IU_LENGTH
    verify_io(channel, length=32768)
    response = channel.execute(channel.read_command(1 << 40, 512, FREE_LUN))
    same(response.sense_key, scsi.ILLEGAL_REQUEST)
    only_responses(channel)


@case("iPXE: the booted system logs in over the firmware's dead channel")
def ipxe_handover(bench: Bench) -> None:
    login = ipxe_login(bench.route)
    firmware = bench.route.login(login, IPXE)
    verify_io(firmware)
    firmware.vanish()

    system = bench.route.login(local_login(login.port_id))
    same(system.accepted.flags, iu.CHANNELS_TERMINATED)
    same(system.read(0, 4096), on_disk(0, 4096))
    verify_io(system)
    until(lambda: [record["channels"] for record in status("sessions")]
          == ["1"], "the dead channel has gone")
