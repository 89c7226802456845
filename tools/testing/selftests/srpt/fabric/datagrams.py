# SPDX-License-Identifier: GPL-2.0
"""Malformed and unknown device-management datagrams."""

from bench import Bench, case, cases
from fixture import QUIET, same
from srpinit import mad
from srpinit.mad import Request

# Statuses, from sections 13.4.7 and 16.3.1.1 of the InfiniBand specification
BAD_VERSION, BAD_METHOD, BAD_ATTRIBUTE, BAD_VALUE = 0x04, 0x08, 0x0C, 0x1C

SLOT_1 = 1 << 16

REFUSED = {
    "attribute 0": (Request(0), BAD_ATTRIBUTE),
    "an unknown attribute": (Request(0xFFFF), BAD_ATTRIBUTE),
    "a diagnostic attribute": (Request(0x20), BAD_ATTRIBUTE),
    "a Set": (Request(mad.UNIT_INFO, method=mad.SET), BAD_ATTRIBUTE),
    "the profile of slot 0": (Request(mad.PROFILE, 0), BAD_VALUE),
    "the profile of slot 255": (Request(mad.PROFILE, 255), BAD_VALUE),
    "a slot that is 1 in its low half":
        (Request(mad.PROFILE, 0xFFFF0001), BAD_VALUE),
    "the services of slot 0": (Request(mad.SERVICE_ENTRIES, 0), BAD_VALUE),
    "the services of slot 65535":
        (Request(mad.SERVICE_ENTRIES, 0xFFFF0000), BAD_VALUE),
    "a reversed range of services":
        (Request(mad.SERVICE_ENTRIES, SLOT_1 | 0x0001), BAD_VALUE),
    "more services than fit":
        (Request(mad.SERVICE_ENTRIES, SLOT_1 | 0xFF00), BAD_VALUE),
    "a service that doesn't exist":
        (Request(mad.SERVICE_ENTRIES, SLOT_1 | 0x0101), BAD_VALUE),
}

# The MAD layer takes these before any agent. It drops some, and answers the
# rest with a status of its own choice.
UNDELIVERABLE = {
    "base version 0": Request(mad.UNIT_INFO, base_version=0),
    "base version 255": Request(mad.UNIT_INFO, base_version=255),
    "class version 2": Request(mad.UNIT_INFO, class_version=2),
    "class version 255": Request(mad.UNIT_INFO, class_version=255),
    "an unknown method": Request(mad.UNIT_INFO, method=0x7F),
}

UNANSWERED = {"a Send": 0x03, "a Trap": 0x05, "a TrapRepress": 0x07,
              "a response": mad.GET_RESPONSE}


def agent_for(bench: Bench) -> mad.Agent:
    return mad.Agent(bench.route.source, bench.route.target.lid)


def still_answers(bench: Bench, agent: mad.Agent) -> None:
    same(agent.discover().service_id, bench.route.path.service_id)


@cases("asking for {} gets its status and no data", REFUSED)
def refused(bench: Bench, row: tuple[Request, int]) -> None:
    request, expected = row
    with agent_for(bench) as agent:
        same(agent.query(request),
             mad.Reply(mad.GET_RESPONSE, expected, request.attribute,
                       request.modifier, bytes(mad.SIZE - mad.DATA_OFFSET)))
        still_answers(bench, agent)


@cases("a datagram with {} is refused or dropped", UNDELIVERABLE)
def undeliverable(bench: Bench, request: Request) -> None:
    with agent_for(bench) as agent:
        reply = agent.query(request, QUIET)
        assert not reply or reply.status in (BAD_VERSION, BAD_METHOD,
                                             BAD_ATTRIBUTE), reply
        still_answers(bench, agent)


@cases("{} is not answered", UNANSWERED)
def unanswered(bench: Bench, method: int) -> None:
    with agent_for(bench) as agent:
        same(agent.query(Request(mad.UNIT_INFO, method=method), QUIET), None)
        still_answers(bench, agent)


@case("rubbish after a request's header does not reach the reply")
def rubbish(bench: Bench) -> None:
    with agent_for(bench) as agent:
        for attribute, modifier in ((mad.CLASS_PORT_INFO, 0),
                                    (mad.UNIT_INFO, 0), (mad.PROFILE, 1),
                                    (mad.SERVICE_ENTRIES, SLOT_1)):
            reply = agent.query(Request(attribute, modifier, fill=0xA4))
            assert reply
            same(reply.data, agent.get(attribute, modifier))
