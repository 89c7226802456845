# SPDX-License-Identifier: GPL-2.0
"""crowd.py PATHS CHANNELS: log in as Linux hosts do, read, and print what the reads cost.

The initiator's half of every channel then stays as it is until the input ends,
so that the caller can see what the target's half holds.
"""

import json
import subprocess
import sys
import time
from os import environ

from fixture import FREE_LUN, Route, good
from linux_host import LinuxHost
from srpinit.channel import Channel

READS, IN_FLIGHT, LENGTH = 2048, 32, 4096


def others_instructions() -> int:
    """This process costs far more than a kernel's initiator, and so is left out."""
    return int(subprocess.check_output(["bench-meter", "busy"])) - time.process_time_ns()


def read_in_turn(channels: list[Channel], reads: int) -> None:
    for first in range(0, reads, IN_FLIGHT):
        batch = [channels[(first + each) % len(channels)] for each in range(IN_FLIGHT)]
        tags = [channel.submit(channel.read_command(0, LENGTH, FREE_LUN)) for channel in batch]
        for channel, tag in zip(batch, tags):
            good(channel, [tag])


def main(path_count: int, channel_count: int) -> None:
    route = Route(environ["SRPT_ROUTES"])
    paths = [LinuxHost(route) for _ in range(path_count)]
    for path in paths:
        if path.log_in(channel_count) != channel_count:
            sys.exit("a host was refused a channel")
    channels = [channel for path in paths for channel in path.channels]
    read_in_turn(channels, len(channels))
    start = others_instructions()
    read_in_turn(channels, READS)
    print(json.dumps({"per_io": (others_instructions() - start) / READS,
                      "depth": min(path.depth for path in paths)}), flush=True)
    sys.stdin.read()


main(*map(int, sys.argv[1:]))
