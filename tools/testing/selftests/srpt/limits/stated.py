# SPDX-License-Identifier: GPL-2.0
"""Each stated limit from both sides, while a second initiator works."""

import time
import unittest

from bench import Bench, case
from fixture import (FREE_LUN, QUIET, TEST_UNIT_READY, all_credits,
                     backend_held, gone, good, on_disk, parameter, same, stall,
                     total, until, verify_io, with_parameter)
from long_io import KIB, MIB, PERIOD, holds_repeats, large_channel, long_write, repeated
from srpinit import iu, scsi
from srpinit.channel import Channel

BYSTANDER = True

MIN_IU_LENGTH = 64
MAX_DESCRIPTORS = 16384
HOG_SIZE, HOG_LBAS = 448 * KIB, range(0, 5120, 1024)


def counter(name: str, channel: Channel) -> int:
    return total("sessions", name, initiator_id=channel.login.port_id.hex())


# First, while the pool is still small.
@case("max_pool_mb bounds the pool, and commands beyond it still verify")
def pool(bench: Bench) -> None:
    channel, pattern = large_channel(bench)
    with with_parameter("max_pool_mb", 2):
        channel.complete(long_write(channel, 0, MIB))
        misses = counter("pool_misses", channel)
        channel.complete(long_write(channel, 0, MIB))
        same(counter("pool_misses", channel), misses)

        channel.complete(long_write(channel, 0, 2 * MIB + scsi.BLOCK))
        assert counter("pool_misses", channel) > misses
        assert total("devices", "pool_bytes") <= 2 * MIB
    holds_repeats(0, 2 * MIB + scsi.BLOCK, pattern)


@case("buffers are still recycled while busy ones alone exceed max_pool_mb")
def pool_beside_busy(bench: Bench) -> None:
    stalled, _ = large_channel(bench)
    channel, pattern = large_channel(bench)
    write = long_write(channel, 8192, 256 * KIB)._replace(lun=FREE_LUN)
    with with_parameter("max_pool_mb", 1):
        with backend_held():
            tags = [stalled.submit(long_write(stalled, at // scsi.BLOCK, MIB))
                    for at in range(0, 4 * MIB, MIB)]
            until(lambda: total("devices", "busy_bytes") >= 4 * MIB, "the writes have buffers")
            for _ in range(16):
                channel.complete(write)
            # A command may arrive just before the last one's buffer is back.
            assert counter("pool_misses", channel) <= 2
        good(stalled, tags)
        until(lambda: total("devices", "busy_bytes") < MIB, "the buffers are back")
        assert total("devices", "pool_bytes") <= MIB
    holds_repeats(8192, 256 * KIB, pattern)


@case("IU length: 64 and srp_max_req_size are admitted, and no more or less")
def iu_length(bench: Bench) -> None:
    login = bench.route.initiator()
    for length, beyond in ((MIN_IU_LENGTH, -1),
                           (parameter("srp_max_req_size"), 1)):
        same(bench.route.refusal(login._replace(iu_length=length + beyond)),
             iu.REJ_IU_LENGTH)
        channel = bench.route.login(login._replace(iu_length=length))
        channel.complete(TEST_UNIT_READY)
        verify_io(channel)
        good(channel, [channel.submit(TEST_UNIT_READY, length=length)])
        channel.submit(TEST_UNIT_READY, length=length + 1)
        channel.wait_closed()
        same(channel.responses, [])


@case("a command of max_io_size verifies, and one more block is refused")
def io_size(bench: Bench) -> None:
    limit = parameter("max_io_size")
    assert limit >= 32 * MIB
    channel, pattern = large_channel(bench)
    channel.complete(long_write(channel, 0, limit))
    holds_repeats(0, limit, pattern)

    channel.poke(0, bytes(PERIOD))
    channel.complete(iu.Command(scsi.read(0, limit), repeated(channel, limit)))
    same(channel.peek(0, PERIOD), pattern)

    channel.poke(0, bytes(PERIOD))
    for buffer in limit + scsi.BLOCK, limit:
        command = long_write(channel, 0, buffer)._replace(
            cdb=scsi.write(0, limit + scsi.BLOCK))
        same(channel.execute(command).sense_key, scsi.ILLEGAL_REQUEST)
    holds_repeats(0, PERIOD, pattern)


@case("16384 descriptors verify, and one more is refused")
def descriptors(bench: Bench) -> None:
    channel, pattern = large_channel(bench)
    size, length = 4, 4 * MAX_DESCRIPTORS
    # Every other word, so that no two descriptors can be merged
    offsets = range(0, 128 * 2 * size, 2 * size)
    laps = MAX_DESCRIPTORS // len(offsets)
    table = iu.table([channel.region(at, size) for at in offsets]) * laps
    channel.poke(64 * KIB, table + channel.region(0, 0).pack())

    def write(count: int) -> iu.Command:
        return iu.Command(scsi.write(0, length), data_out=iu.indirect(
            channel.region(64 * KIB, 16 * count), length, []))

    channel.complete(write(MAX_DESCRIPTORS))
    same(on_disk(0, length),
         b"".join(pattern[at:at + size] for at in offsets) * laps)
    same(channel.execute(write(MAX_DESCRIPTORS + 1)).sense_key,
         scsi.ILLEGAL_REQUEST)


def fill(bench: Bench, count: int) -> tuple[iu.Login, list[Channel]]:
    """Open @count channels, and see the next refused, whatever ID it has."""
    login = bench.route.initiator(flags=iu.MULTICHANNEL)
    channels = [bench.route.login(login) for _ in range(count)]
    for extra in login, bench.route.initiator():
        same(bench.route.refusal(extra), iu.REJ_CHANNEL_LIMIT)
    return login, channels


def one_leaves_one_enters(bench: Bench, login: iu.Login,
                          channels: list[Channel]) -> None:
    before = total("devices", "channels")
    channels.pop().close()
    until(lambda: total("devices", "channels") < before, "a channel has gone")
    for channel in channels + [bench.route.login(login)]:
        verify_io(channel)


@case("max_initiator_channels stops one port and not another")
def initiator_channels(bench: Bench) -> None:
    with with_parameter("max_initiator_channels", 3):
        login, channels = fill(bench, 3)
        verify_io(bench.other.login())
        one_leaves_one_enters(bench, login, channels)


@case("max_channels stops every port")
def all_channels(bench: Bench) -> None:
    with with_parameter("max_channels", total("devices", "channels") + 3):
        login, channels = fill(bench, 3)
        same(bench.other.refusal(bench.other.initiator()),
             iu.REJ_CHANNEL_LIMIT)
        one_leaves_one_enters(bench, login, channels)


@case("max_half_open stops one port until a login completes")
def half_open(bench: Bench) -> None:
    login = bench.route.initiator(flags=iu.MULTICHANNEL)
    with with_parameter("max_half_open", 3):
        channels = [bench.route.login(login, establish=False)
                    for _ in range(3)]
        same(bench.route.refusal(login), iu.REJ_RESOURCES)
        verify_io(bench.other.login())
        channels[0].establish()
        verify_io(channels[0])
        verify_io(bench.route.login(login))


@case("login_timeout ends a half-open login, and not a late RTU's")
def login_timeout(bench: Bench) -> None:
    first, second = bench.route.initiator(), bench.route.initiator()
    with with_parameter("login_timeout", 3):
        late = bench.route.login(first, establish=False)
        never = bench.route.login(second, establish=False)
        time.sleep(QUIET)
        late.establish()
        never.wait_closed()
    with unittest.TestCase().assertRaises(ConnectionResetError):
        never.establish()
    gone(second)
    verify_io(late)


def hog_buffers(channel: Channel) -> list[int]:
    """Submit five writes. At most two fit in 1 MiB, and one in the overdraft."""
    write = long_write(channel, 0, HOG_SIZE)
    writes = [write._replace(cdb=scsi.write(lba, HOG_SIZE)) for lba in HOG_LBAS]
    tags = [channel.submit(writes[0])]
    until(lambda: total("devices", "busy_bytes") >= HOG_SIZE,
          "a write has its buffer")
    same(counter("buffer_waits", channel), 0)
    tags += [channel.submit(each) for each in writes[1:]]
    until(lambda: counter("buffer_waits", channel), "a write waits")
    assert total("devices", "busy_bytes") < 4 * HOG_SIZE
    return tags


@case("max_buffer_mb makes the greedy wait, and starves nobody")
def buffer_limit(bench: Bench) -> None:
    greedy, pattern = large_channel(bench)
    modest, own = large_channel(bench)
    with with_parameter("max_buffer_mb", 1):
        with backend_held():
            tags = hog_buffers(greedy)
            bench.others_are_served()
            # Each of these is larger than the whole limit.
            write = long_write(modest, 8192, 2 * MIB)._replace(lun=FREE_LUN)
            good(modest, [modest.submit(write) for _ in range(3)])
        good(greedy, tags)
    holds_repeats(8192, 2 * MIB, own)
    for lba in HOG_LBAS:
        holds_repeats(lba, HOG_SIZE, pattern)
    all_credits(greedy)


@case("a stalled disk that fills max_buffer_mb leaves its host a buffer for another")
def buffer_for_each_disk(bench: Bench) -> None:
    channel, _ = large_channel(bench)
    with with_parameter("max_buffer_mb", 1):
        with backend_held():
            tag = channel.submit(long_write(channel, 0, 2 * MIB))
            until(lambda: total("devices", "busy_bytes") >= 2 * MIB, "the write has its buffer")
            channel.complete(long_write(channel, 8192, 2 * MIB)._replace(lun=FREE_LUN))
        good(channel, [tag])


@case("a large command that waits for buffers is not overtaken for ever")
def large_among_small(bench: Bench) -> None:
    channel, pattern = large_channel(bench)
    small = channel.read_command(8192, 64 * KIB, offset=512 * KIB)
    with with_parameter("max_buffer_mb", 1):
        with backend_held():
            for _ in range(8):
                channel.submit(small)
            # The first of these takes the overdraft.
            channel.submit(long_write(channel, 0, MIB))
            large = channel.submit(long_write(channel, 0, MIB))
            until(lambda: counter("buffer_waits", channel), "the write waits")
        for _ in range(200):
            channel.submit(small)
            channel.process()
            if large not in channel.outstanding:
                break
        assert large not in channel.outstanding
    good(channel, [large])
    holds_repeats(0, MIB, pattern)


@case("a command that waits for buffers can be aborted, or abandoned")
def abandoned_wait(bench: Bench) -> None:
    channel, _ = large_channel(bench)
    before = [on_disk(lba, 4096) for lba in HOG_LBAS[3:]]
    with with_parameter("max_buffer_mb", 1), backend_held():
        tags = hog_buffers(channel)
        abort = iu.TaskManagement(iu.ABORT_TASK, tags[3])
        same(channel.execute(abort).code, iu.TMF_COMPLETE)
        channel.send(iu.bare(iu.I_LOGOUT, 0))
        channel.wait_closed()
    gone(channel.login)
    same([on_disk(lba, 4096) for lba in HOG_LBAS[3:]], before)


@case("a peer that never receives, and an idle one that vanished, are dropped")
def dead_peers(bench: Bench) -> None:
    deaf = bench.route.login(receive=False)
    dead, idle = bench.route.login(), bench.route.login()
    stall(deaf)
    dead.complete(TEST_UNIT_READY)
    dead.vanish()
    for channel in dead, deaf:
        gone(channel.login, timeout=90)
    same(idle.responses, [])
    verify_io(idle)
