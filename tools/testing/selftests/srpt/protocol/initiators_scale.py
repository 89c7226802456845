# SPDX-License-Identifier: GPL-2.0
"""The default limits are above real use."""

import os

from bench import Bench, case
from fixture import TEST_UNIT_READY, good, on_disk, same, status
from srpinit import iu, scsi
from srpinit.channel import local_login
from srpinit.device import Transport

LOGINS, CHANNELS_EACH = 128, 2
TINY = Transport(memory_size=4096, depth=1)


@case("the defaults admit 128 logins and 256 channels from one port")
def defaults(bench: Bench) -> None:
    route = bench.route
    route.admit(route.source.gid)
    first = local_login(route.new_id())._replace(flags=iu.MULTICHANNEL)
    logins = [first._replace(port_id=route.new_id()) for _ in range(LOGINS)]
    channels = [route.login(login, TINY) for login in logins * CHANNELS_EACH]
    for channel in channels[:LOGINS]:
        channel.complete(TEST_UNIT_READY)

    blocks = [os.urandom(scsi.BLOCK) for _ in channels]
    tags = [channel.submit(channel.write_command(lba, blocks[lba]))
            for lba, channel in enumerate(channels)]
    for channel, tag in zip(channels, tags):
        good(channel, [tag])
    same(on_disk(0, len(blocks) * scsi.BLOCK), b"".join(blocks))
    same([record["channels"] for record in status("sessions")],
         [str(CHANNELS_EACH)] * LOGINS)
