# SPDX-License-Identifier: GPL-2.0
"""What "make demo-cluster" shows."""

import setup
from gateways import Gateways
from machines import Machine


def heading(text: str) -> None:
    print(f"\n== {text}")


def step(machine: Machine, command: str) -> None:
    print(f"{machine.name}# {command}\n{machine.run(command)}")


def show(cluster: Gateways) -> int:
    heading("Three guests boot, and gw1 exports a volume to the host (about a minute)")
    setup.single_gateway(cluster)
    heading("The manual's steps add gw2, with DRBD and Pacemaker (about three minutes)")
    setup.over_drbd(cluster)
    old, new = cluster.active, cluster.standby
    step(old, "crm_mon -1 --exclude=summary")
    step(cluster.host, "multipath -ll")

    heading(f"The host writes and verifies, and {old.name} loses its power")
    with cluster.verified_io() as load:
        cluster.host.run("sleep 3")
        cluster.cut_active()
        step(new, "crm_mon -1 --exclude=summary")
        step(new, "srptctl status")
        step(cluster.host, "multipath -ll")
    heading(f"I/O went on through {new.name} after {load.pause:.0f} s, with no error, and none of "
            f"{load.writes} writes was lost")
    print("Documentation/two-gateways.rst has the same steps for real machines.")
    return 0
