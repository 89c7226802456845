# SPDX-License-Identifier: GPL-2.0
"""Discovery and logins in a partition other than the default."""

from bench import Bench, case
from fixture import same, verify_io
from srpinit import mad

# As fabric/partitions.sh configures the subnet manager
STORAGE, DEFAULT = 0x8123, 0xFFFF


@case("discovery answers in the partition in which it was asked")
def discovery(bench: Bench) -> None:
    route = bench.route
    for pkey in STORAGE, DEFAULT:
        index = route.source.pkey_index(pkey)
        with mad.Agent(route.source, route.target.lid, index) as agent:
            same(agent.discover().service_id, route.path.service_id)
            same(agent.reply_pkey_index, index)


@case("channels in two partitions serve at once")
def two_partitions(bench: Bench) -> None:
    route = bench.route
    default = route.login()
    route.path = route.path._replace(pkey=STORAGE)
    verify_io(route.login())
    verify_io(default)
