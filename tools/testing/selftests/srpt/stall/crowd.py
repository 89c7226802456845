# SPDX-License-Identifier: GPL-2.0
"""Six hundred channels write to one stalled disk."""

from bench import Bench, case
from fixture import FREE_LUN, backend_held, good, on_disk, same, total, until, with_parameter
from sleepers import MOST_THREADS, PAGE, SPARES_OF_ONE_DISK, asleep, lba_of, sleepers, warm
from srpinit import iu, scsi
from srpinit.channel import Channel, local_login
from srpinit.device import Transport

HOSTS, CHANNELS_EACH = 20, 30
LIMIT_MB, WRITE_PAGES = 32, 16
TINY = Transport(memory_size=2 * PAGE, depth=1)


def long_write(channel: Channel, number: int, lun: int = 0) -> iu.Command:
    """The channel's first page over and over, in a place of its own."""
    regions = [channel.region(0, PAGE)] * WRITE_PAGES
    return iu.Command(scsi.write(lba_of(number * WRITE_PAGES), WRITE_PAGES * PAGE), lun=lun,
                      data_out=channel.indirect(regions, PAGE))


def log_in_crowd(bench: Bench) -> list[Channel]:
    route = bench.route
    route.admit(route.source.gid)
    logins = [local_login(route.new_id())._replace(flags=iu.MULTICHANNEL) for _ in range(HOSTS)]
    channels = [route.login(login, TINY) for login in logins * CHANNELS_EACH]
    warm(channels[0])
    return channels


@case("600 channels on a stalled disk leave threads and buffers for another")
def crowd(bench: Bench) -> None:
    channels, neighbour = log_in_crowd(bench), bench.route.login()
    data = warm(neighbour)
    assert len(channels) * WRITE_PAGES * PAGE > LIMIT_MB << 20
    with with_parameter("max_buffer_mb", LIMIT_MB):
        with backend_held():
            for channel in channels:
                channel.poke(0, data)
            tags = [channel.submit(long_write(channel, number))
                    for number, channel in enumerate(channels)]
            asleep(SPARES_OF_ONE_DISK)
            until(lambda: total("sessions", "buffer_waits") >= len(channels) // 2, "most wait")
            assert sleepers() <= MOST_THREADS
            assert total("devices", "busy_bytes") <= (LIMIT_MB << 20) // 2

            good(neighbour, [neighbour.submit(long_write(neighbour, 700 + each, FREE_LUN))
                             for each in range(32)])
            same(total("sessions", "buffer_waits",
                       initiator_id=neighbour.login.port_id.hex()), 0)
            channels[-1].complete(long_write(channels[-1], 800, FREE_LUN))
        for channel, tag in zip(channels, tags):
            good(channel, [tag])
    for number in range(0, len(channels), 50):
        same(on_disk(lba_of(number * WRITE_PAGES), PAGE), data)
