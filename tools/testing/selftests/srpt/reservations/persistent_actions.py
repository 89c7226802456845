# SPDX-License-Identifier: GPL-2.0
"""The service actions of persistent reservations, compared with a model."""

import contextlib
import ipaddress
import os
import random
import struct
from typing import Callable, Iterator, NamedTuple, Optional

from bench import Bench, case, cases
from fixture import Route, same
from reserve_host import (READ_FULL_STATUS, READ_KEYS, READ_RESERVATION, REPORT_CAPABILITIES,
                          Host, Registration, acl, cleared_afterwards, demo_mode, foreign,
                          foreign_attention, lio_full_status, named_host, new_port_id, transport_id)
from reserve_model import (BAD_CDB, BAD_PARAMETER, CLEAR, CONFLICT, GOOD, IGNORE_KEY, MOVE,
                           PREEMPT, PREEMPT_AND_ABORT, REGISTER, RELEASE, RESERVE, TYPES, Model,
                           Nexus, Request)
from srpinit import scsi


class Kind(NamedTuple):
    """How a host's ACL is named. A host has another address on each port."""

    name: Optional[Callable[[Route, bytes], str]]
    ports: int = 2


def address(route: Route) -> ipaddress.IPv6Address:
    return ipaddress.IPv6Address(route.path.dst)


PORT_ID = Kind(lambda _, port_id: f"0x{port_id.hex()}")
GID = Kind(lambda _, port_id: f"0xfe80000000000000{port_id[8:].hex()}")
DEMO_MODE = Kind(None)
KINDS = {
    "a port ID": PORT_ID,
    "a port ID in capitals, without 0x": Kind(lambda _, port_id: port_id.hex().upper()),
    "a port ID with colons": Kind(lambda _, port_id: f"ib.{port_id.hex(':', 2)}"),
    "a GID": GID,
    "a GUID": Kind(lambda _, port_id: port_id[8:].hex()),
    "a GUID with colons": Kind(lambda _, port_id: port_id[8:].hex(":", 2)),
    "an address": Kind(lambda route, _: str(address(route).ipv4_mapped), ports=1),
    "an address in hex": Kind(lambda route, _: f"0x{route.path.dst.hex()}", ports=1),
    "an address with colons": Kind(lambda route, _: address(route).compressed, ports=1),
    "a host in demo mode": DEMO_MODE,
}


class Sharers:
    """Hosts whose every request is checked against the model, with all its effects."""

    def __init__(self, hosts: dict[Nexus, Host]) -> None:
        self.hosts = hosts
        self._ports = {nexus: host.relative_port() for nexus, host in hosts.items()}
        generation, = struct.unpack_from(">I", hosts[Nexus(0)].report(READ_KEYS))
        self.model = Model([*hosts], generation)

    def send(self, sender: Nexus, request: Request) -> str:
        host = self.hosts[sender]
        outcome = host.send(request, [self.hosts[nexus] for nexus in request.named])
        try:
            same(outcome, self.model.apply(sender, request))
            self.check_access()
            self.check_full_status(host)
        except AssertionError as error:
            raise AssertionError(f"after {request} from {sender}") from error
        return outcome

    def reconnect(self, nexus: Nexus) -> None:
        """Without a key, a host in demo mode gets a new ACL, whose LUNs are news."""
        self.hosts[nexus].reconnect()
        if nexus not in self.model.keys:
            self.hosts[nexus].take_attentions()

    def check_access(self) -> None:
        for nexus, host in self.hosts.items():
            if nexus in self.model.attentions:
                same((nexus, host.write()), (nexus, self.model.attentions.pop(nexus)))
            same((nexus, host.write()), (nexus, GOOD if self.model.may_write(nexus) else CONFLICT))

    def check_summaries(self, host: Host) -> None:
        """These reports name no host, so the kind of ACL can't matter to them."""
        model = self.model
        same(host.keys(), sorted(model.keys.values()))
        held = struct.pack(">Q5xB2x", model.holder_key(), model.type) if model.type else b""
        same(host.report(READ_RESERVATION), struct.pack(">II", model.generation, len(held)) + held)
        same(host.report(REPORT_CAPABILITIES)[3] & 1, model.aptpl)

    def check_full_status(self, host: Host) -> None:
        model = self.model
        same(host.full_status(), sorted(
            Registration(self.hosts[nexus].port_id, self._ports[nexus], key,
                         model.type if model.holds(nexus) else 0)
            for nexus, key in model.keys.items()))


@contextlib.contextmanager
def sharers_of(bench: Bench, *kinds: Kind) -> Iterator[Sharers]:
    hosts = {}
    with contextlib.ExitStack() as stack:
        stack.enter_context(cleared_afterwards(bench.route))
        for number, kind in enumerate(kinds):
            port_id = new_port_id()
            for port, route in enumerate((bench.route, bench.other)[:kind.ports]):
                stack.enter_context(acl(route, kind.name(route, port_id)) if kind.name
                                    else demo_mode(route))
                hosts[Nexus(number, port)] = Host(route, port_id)
        yield Sharers(hosts)


A, B, FAR_B = Nexus(0), Nexus(1), Nexus(1, 1)
RECONNECT = None
# A has the ACL under test. It sends each action, and is named by each that can.
TOUR = (
    (A, Request(RESERVE, 0, type=1)),
    (B, Request(REGISTER, 0, 2, named=(A,))),
    (A, RECONNECT),
    (A, Request(REGISTER, 2, 1, aptpl=True)),
    (A, Request(RESERVE, 1, type=3)),
    (A, RECONNECT),
    (A, Request(MOVE, 1, 3, named=(FAR_B,), unregister=True)),
    (FAR_B, Request(MOVE, 3, 1, named=(A,))),
    (A, Request(RELEASE, 1, type=1)),
    (A, Request(RELEASE, 1, type=3)),
    (A, Request(IGNORE_KEY, 9, 4, all_ports=True)),
    (A, Request(REGISTER, 4, 1, all_ports=True)),
    (B, Request(RESERVE, 2, type=7)),
    (A, Request(PREEMPT, 1, 2, type=5)),
    (A, Request(PREEMPT_AND_ABORT, 1, 0, type=5)),
    (A, Request(IGNORE_KEY, 0, 0, all_ports=True)),
    (A, Request(REGISTER, 0, 1, named=(B,))),
    (A, Request(PREEMPT, 1, 1, type=5)),
    (A, Request(REGISTER, 0, 1, named=(B,))),
    (A, Request(CLEAR, 1)),
)


@cases("every service action follows SPC for {}", KINDS)
def tour(bench: Bench, kind: Kind) -> None:
    with sharers_of(bench, kind, PORT_ID) as sharers:
        for sender, request in TOUR:
            if request:
                sharers.send(sender, request)
            else:
                sharers.reconnect(sender)


def random_request(dice: random.Random, model: Model, sender: Nexus) -> Request:
    """There are few keys, so that hosts often share one."""
    action, = dice.choices(range(8), weights=(8, 6, 2, 0.5, 4, 1, 5, 4))
    key = model.keys.get(sender, 0) if dice.random() < 0.9 else dice.randrange(4)
    action_key = dice.choice([0, 1, 2, 3, *model.keys.values()])
    request = Request(action, key, action_key, aptpl=dice.random() < 0.5,
                      type=model.type if model.type and dice.random() < 0.5 else dice.choice(TYPES))
    if action == MOVE:
        return request._replace(named=(dice.choice(model.nexuses),),
                                unregister=dice.random() < 0.5)
    if action == REGISTER and dice.random() < 0.3:
        return request._replace(named=(dice.choice(model.nexuses)._replace(port=sender.port),))
    return request._replace(all_ports=dice.random() < 0.3)


@case("every service action follows SPC in a random walk with mixed ACLs")
def random_walk(bench: Bench) -> None:
    """SRPT_STEPS makes the walk longer."""
    dice, seen = random.Random(252), set()
    with sharers_of(bench, PORT_ID, GID, DEMO_MODE) as sharers:
        model = sharers.model
        for _ in range(int(os.environ.get("SRPT_STEPS", 80))):
            holders = [nexus for nexus in model.nexuses if model.holds(nexus)]
            sender = dice.choice([*model.nexuses, *model.keys, *3 * holders])
            request = random_request(dice, model, sender)
            seen.add((request.action, sharers.send(sender, request)))
            sharers.check_summaries(sharers.hosts[sender])
            if dice.random() < 0.03:
                sharers.reconnect(sender)
    assert {(action, GOOD) for action in range(8)} <= seen, seen


@case("each type admits the commands that SBC lists")
def other_commands(bench: Bench) -> None:
    flushes = bytes([0x35]).ljust(10, b"\0"), bytes([0x91]).ljust(16, b"\0")
    capacities = bytes([0x25]).ljust(10, b"\0"), struct.pack(">BB8xI2x", 0x9E, 0x10, 8)
    with sharers_of(bench, PORT_ID, PORT_ID) as sharers:
        sizes = [sharers.hosts[A].fetch(cdb, 8) for cdb in capacities]
        sharers.send(A, Request(REGISTER, 0, 1))
        sharers.send(B, Request(REGISTER, 0, 2))
        for kind in TYPES:
            sharers.send(A, Request(RESERVE, 1, type=kind))
            for nexus, host in sharers.hosts.items():
                same([host.fetch(cdb, 8) for cdb in capacities], sizes)
                same(host.run(scsi.read(0, scsi.BLOCK), length=scsi.BLOCK),
                     GOOD if sharers.model.may_read(nexus) else CONFLICT)
                for flush in flushes:
                    same(host.run(flush), GOOD if sharers.model.may_write(nexus) else CONFLICT)
            sharers.send(A, Request(RELEASE, 1, type=kind))


@case("a short allocation length gets the start of the whole report")
def short_reports(bench: Bench) -> None:
    host = named_host(bench.route)
    named_host(bench.route).must(Request(REGISTER, 0, 1 << 63))
    host.must(Request(REGISTER, 0, 1 << 62), Request(RESERVE, 1 << 62, type=1))
    for action in READ_KEYS, READ_RESERVATION, REPORT_CAPABILITIES, READ_FULL_STATUS:
        whole = host.report(action)
        for length in 0, 4, 8, 12, 21, 60:
            same(host.report(action, length), whole[:length])


@case("a malformed request, or one for an unknown host, changes nothing")
def refusals(bench: Bench) -> None:
    with sharers_of(bench, PORT_ID, PORT_ID) as sharers:
        sharers.send(A, Request(REGISTER, 0, 1))
        holder, other = sharers.hosts[A], sharers.hosts[B]
        for kind in 2, 0x11:
            same(holder.send(Request(RESERVE, 1, type=kind)), BAD_CDB)
        sharers.send(A, Request(RESERVE, 1, type=1))
        stranger = named_host(bench.route)
        same(other.send(Request(REGISTER, 0, 2, all_ports=True), [stranger]), BAD_PARAMETER)
        stranger.port_id = new_port_id()
        same(holder.send(Request(MOVE, 1, 2), [stranger]), BAD_PARAMETER)
        same(other.send(Request(REGISTER, 0, 2), [other, stranger]), BAD_PARAMETER)
        same(other.send(Request(REGISTER, 0, 2), 257 * [other]), "05/55/04")
        # A Data-In buffer would be taken for parameters of zeros, which unregister.
        same(holder.run(struct.pack(">BB3xIx", 0x5F, IGNORE_KEY, 24), length=24), BAD_CDB)
        sharers.check_full_status(holder)


@case("ports that share an ACL are one registrant, under the port ID that registered")
def shared_acl(bench: Bench) -> None:
    port_id = new_port_id()
    with acl(bench.route, port_id[8:].hex()):
        first = Host(bench.route, port_id)
        second = Host(bench.route, bytes(8) + port_id[8:])
        first.must(Request(REGISTER, 0, 1), Request(RESERVE, 1, type=3))
        second.reconnect()
        same(second.write(), GOOD)
        same(second.send(Request(REGISTER, 0, 2)), CONFLICT)
        same(second.send(Request(MOVE, 1, 2), [first]), BAD_PARAMETER)
        same(second.full_status(), [Registration(port_id, first.relative_port(), 1, 3)])


@case("another fabric's registration is listed beside a GUID's, as LIO would name it")
def other_fabric(bench: Bench) -> None:
    port_id = new_port_id()
    with cleared_afterwards(bench.route), acl(bench.route, port_id[8:].hex()):
        foreign("--register", "--param-sark=2")
        alone = lio_full_status(os.environ["LOOPBACK_SG"])
        host = Host(bench.route, port_id)
        host.must(Request(REGISTER, 0, 1))
        report = host.report(READ_FULL_STATUS)
        same((len(report), report[8:56]), (8 + 2 * 48, alone[8:]))
        same(report[-24:], transport_id(port_id))


# The other fabric has the key 2, and may have reserved first. The sender has the first number.
FOREIGN_VICTIMS = {
    "as the holder": (1, 5, Request(PREEMPT_AND_ABORT, 1, 2, type=3), [(1, 3)]),
    "as one of all registrants": (1, 7, Request(PREEMPT_AND_ABORT, 1, 2, type=2), [(1, 7)]),
    "with all registrants": (1, 7, Request(PREEMPT_AND_ABORT, 1, 0, type=1), [(1, 1)]),
    "with the sender, whose key it shares": (2, 0, Request(PREEMPT_AND_ABORT, 2, 2), []),
    "without an abort": (1, 5, Request(PREEMPT, 1, 2, type=3), [(1, 3)]),
}


@cases("another fabric's host is preempted {}", FOREIGN_VICTIMS)
def foreign_victim(bench: Bench, step: tuple[int, int, Request, list]) -> None:
    key, held, request, left = step
    host = named_host(bench.route)
    with cleared_afterwards(bench.route):
        foreign("--register", "--param-sark=2")
        if held:
            foreign("--reserve", "--param-rk=2", f"--prout-type={held}")
        host.must(Request(REGISTER, 0, key, aptpl=True), request)
        same([(each.key, each.type) for each in host.full_status()], left)
        same(host.report(REPORT_CAPABILITIES)[3] & 1, 1)
        assert "Registrations preempted" in foreign_attention()
