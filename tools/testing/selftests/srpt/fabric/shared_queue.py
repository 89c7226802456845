# SPDX-License-Identifier: GPL-2.0
"""Soft-RoCE loses its connection if a command finds no receive, so on RoCE none may."""

from bench import Bench, case, cases
from fixture import FREE_LUN, TEST_UNIT_READY, good, parameter, same, setting, total, until
from srpinit.path import read_line
from sweep import CARD

# A channel needs a receive for each credit, and one for SRP_CRED_RSP.
CREDITS, RECEIVES = 128, 129
# Together these outnumber the shared receives. Each burst fits in the initiator's send queue.
CHANNELS, BURST = 20, 15


def refusals() -> list[str]:
    """How often each card has sent a message that found no receive."""
    return [read_line(f"/sys/kernel/debug/softib/softib{card}/counters/rnr_waits")
            for card in (0, 1)]


@cases("every command finds a receive when {} fill the shared queue",
       {"RoCE channels": False, "InfiniBand channels beside a RoCE one": True})
def burst(bench: Bench, mixed: bool) -> None:
    """The interrupts are late, so the whole burst arrives before any receive is posted again."""
    infiniband, roce = bench.route, bench.other
    with roce.attribute("use_srq", 1), infiniband.attribute("use_srq", 1):
        channels = [roce.login()]
        channels += [(infiniband if mixed else roce).login() for _ in range(CHANNELS - 1)]
    same({channel.credits for channel in channels}, {CREDITS})
    probe = TEST_UNIT_READY._replace(lun=FREE_LUN)
    for channel in channels:
        channel.complete(probe)
    before = refusals()
    with setting(f"{CARD}event_delay_us", 1_000_000):
        tags = [[channel.submit(probe) for _ in range(BURST)] for channel in channels]
    for channel, own in zip(channels, tags):
        good(channel, own)
    same(refusals(), before)
    same(total("devices", "srq_promised"), parameter("srpt_srq_size"))


@case("a shared queue promises no receive that a closed RoCE channel may have lost")
def closed_channel(bench: Bench) -> None:
    roce = bench.other
    with roce.attribute("use_srq", 1):
        roce.login()
        leaving = roce.login()
        same(total("devices", "srq_promised"), 2 * RECEIVES)
        leaving.close()
        until(lambda: total("devices", "srq_promised") == RECEIVES, "it has left the queue")
        same(roce.login().credits, CREDITS)
        same(total("devices", "srq_promised"), RECEIVES)
