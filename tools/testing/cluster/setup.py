# SPDX-License-Identifier: GPL-2.0
"""Makes a single gateway, and then follows the manual from one to two."""

import json
import re
from typing import Callable

from gateways import DEVICE, RESERVATIONS, Gateways, manual
from machines import Machine

RIVAL_ADDRESS = "198.18.0.9"
VOLUME = "/dev/mapper/tank-vm1"


def page(block: str) -> str:
    return manual("two-gateways", block)


def log_in(cluster: Gateways, gateway: Machine) -> None:
    cluster.host.run(re.search("Linux login: (.*)", gateway.run("srptctl status"))[1])


def start_host(host: Machine) -> None:
    """The second address is the rival's. The lab starts no service by itself."""
    host.run(f"""modprobe -a ib_srp sd_mod sg scsi_dh_alua dm-multipath dm-round-robin srp_initiator
                 ip address add {RIVAL_ADDRESS}/24 dev eth0
                 rm /run/systemd/system/multipathd.service
                 systemctl daemon-reload""")


def boot(cluster: Gateways) -> None:
    machines = *cluster.pair, cluster.host
    for machine in machines:
        machine.power_on()
    for machine in machines:
        machine.await_boot()


def export(cluster: Gateways, device: str) -> None:
    exported = cluster.gw1.start(f"""modprobe ib_srpt
                                     srptctl disk add vm1 {device}
                                     srptctl host add web1 {cluster.host.address}
                                     srptctl host add rival {RIVAL_ADDRESS}
                                     srptctl map vm1 web1 rival""")
    start_host(cluster.host)
    cluster.host.run(manual("linux-initiator", "multipath"))
    exported.output()
    log_in(cluster, cluster.gw1)
    cluster.host.run("udevadm settle\n" + page("one-path"))
    cluster.host.until(f"test -b {DEVICE}")


def single_gateway(cluster: Gateways) -> None:
    boot(cluster)
    if cluster.storage == "drbd":
        cluster.on_both("vgcreate tank /dev/vdd")
    else:
        cluster.gw1.run("vgcreate tank /dev/vdd; lvcreate -L 64M -n state tank")
    cluster.gw1.run("lvcreate -L 32M -n vm1 tank")
    export(cluster, VOLUME)


def peer_gid(cluster: Gateways) -> str:
    return "ib." + json.loads(cluster.gw2.run("srptctl status --json"))["ports"][0]["gid"]


def form(cluster: Gateways, edit: Callable[[str], str] = str) -> None:
    cluster.host.run(page("prepare-host") + page("prepare-third"))
    cluster.gw1.run(f"gid={peer_gid(cluster)}\n" + edit(page("describe")))
    cluster.deliver(cluster.gw2)
    cluster.on_both(page("start-cluster"))
    cluster.gw1.until("crm_mon -1 | grep 'Online.*gw1 gw2'")
    cluster.gw1.run(page("fencing").replace("fence_ipmilan", "fence_lab"))


def hand_over(cluster: Gateways, edit: Callable[[str], str] = str) -> None:
    """Pacemaker may promote either gateway, so the host needs both paths before its I/O resumes."""
    cluster.gw1.run(edit(page("hand-over")))
    cluster.on_both("sync")
    cluster.gw2.until("grep -x 0 /sys/kernel/config/target/srpt/*/tpgt_1/fence")
    log_in(cluster, cluster.gw2)
    cluster.await_takeover(cluster.active)
    cluster.await_standby(cluster.standby)


def over_drbd(cluster: Gateways) -> None:
    cluster.on_both(page("prepare-both"))
    cluster.gw2.run(page("prepare-second"))
    form(cluster)
    cluster.gw1.run(page("release"))
    cluster.on_both(page("start-drbd"))
    cluster.gw1.run(page("first-copy"))
    hand_over(cluster)


def without_drbd(text: str) -> str:
    """This is what the manual's "Shared disks" says to change."""
    text = re.sub("--drbd .*", "--shared", text).replace("/etc/drbd.d/srpt.res /", "/")
    return re.sub("srptctl cluster drbd.*", "", text)


def over_shared_disk(cluster: Gateways) -> None:
    cluster.gw2.run("pvscan; vgchange -ay tank")
    form(cluster, without_drbd)
    cluster.gw1.run(page("release") + f"mkfs.ext4 -q -d {RESERVATIONS} /dev/mapper/tank-state")
    hand_over(cluster)
