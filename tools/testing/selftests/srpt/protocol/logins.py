# SPDX-License-Identifier: GPL-2.0
"""Good and bad logins through either CM, while a second initiator works."""

from bench import Bench, case, cases
from fixture import TEST_UNIT_READY, same, verify_io
from srpinit import iu
from srpinit.channel import Rejected
from srpinit.device import Connection, Transport

BYSTANDER = True

LOGINS = {
    "another opcode": ({"opcode": iu.CMD}, iu.REJ_UNABLE),
    "a reserved multichannel action": ({"flags": 2}, iu.REJ_UNABLE),
    "an IU length of 0": ({"iu_length": 0}, iu.REJ_IU_LENGTH),
    "an IU length of 4 GiB": ({"iu_length": 2**32 - 1}, iu.REJ_IU_LENGTH),
    "an unknown buffer format": ({"formats": 0x8002}, iu.REJ_FORMAT),
    "the wrong target port ID": ({"target_id": b"?" * 16}, iu.REJ_ASSOCIATE),
    "an unknown port ID": ({"port_id": b"?" * 16}, iu.REJ_CHANNEL_LIMIT),
}


@cases("a login with {} is rejected, and the old channel stays", LOGINS)
def bad_login(bench: Bench, row: tuple[dict, int]) -> None:
    fields, reason = row
    login = bench.route.initiator()
    channel = bench.route.login(login)
    same(bench.route.refusal(login._replace(**fields)), reason)
    channel.complete(TEST_UNIT_READY)


@case("empty, cut and all-ones logins are rejected")
def shapeless_login(bench: Bench) -> None:
    for data in b"\0", b"\0" * 20, b"\xff" * 56:
        connection = Connection(bench.route.path, data, Transport())
        connection.close()
        assert connection.reply.cm_reject, data
        assert Rejected(0, connection.reply.data).reason, data


@case("the login response says what became of earlier channels")
def multichannel_result(bench: Bench) -> None:
    login = bench.route.initiator()
    first = bench.route.login(login)
    second = bench.route.login(login._replace(flags=iu.MULTICHANNEL))
    verify_io(first)
    third = bench.route.login(login)
    same([channel.accepted.flags for channel in (first, second, third)],
         [iu.CHANNELS_NONE, iu.CHANNELS_MAINTAINED, iu.CHANNELS_TERMINATED])
    first.wait_closed()
    second.wait_closed()
    verify_io(third)
