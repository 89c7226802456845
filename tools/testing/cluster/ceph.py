# SPDX-License-Identifier: GPL-2.0
"""Two gateways over Ceph RBD. The host's guest runs the one monitor and the one OSD."""

import uuid

import setup
from gateways import RESERVATIONS, Gateways

IMAGES = "state", "vm1"


def configuration(cluster: Gateways) -> str:
    """The OSD keeps its objects in memory, and has the network that DRBD would have had."""
    return f"""cat >/etc/ceph/ceph.conf <<EOF
[global]
fsid = {uuid.uuid5(uuid.NAMESPACE_DNS, cluster.host.address)}
mon host = 198.18.1.3
auth cluster required = none
auth service required = none
auth client required = none
osd pool default size = 1
osd objectstore = memstore
mon data avail crit = 0
rbd default map options = exclusive
rbd default features = 5
EOF
"""


def start_ceph(cluster: Gateways) -> None:
    cluster.host.run(configuration(cluster) + """
        mkdir -p /run/ceph /var/lib/ceph/{mon/ceph-a,osd/ceph-0}
        ceph-mon --mkfs -i a --public-addr 198.18.1.3
        ceph-mon -i a --public-addr 198.18.1.3
        id=$(</proc/sys/kernel/random/uuid)
        ceph osd new $id
        ceph-osd -i 0 --mkfs --osd-uuid $id
        ceph-osd -i 0 --public-addr 198.18.1.3
        ceph osd pool create rbd 1
        rbd create state --size 64M
        rbd create vm1 --size 32M""", 600)


def add_images(cluster: Gateways) -> str:
    """Return a command that prints Pacemaker's resources, with the images first in the group."""
    images = "".join(f"<primitive id='rbd-{name}' class='ocf' provider='ceph' type='rbd'>"
                     f"<instance_attributes id='rbd-{name}-values'>"
                     f"<nvpair id='rbd-{name}-name' name='name' value='{name}'/>"
                     f"<nvpair id='rbd-{name}-conf' name='cephconf' value='/etc/ceph/ceph.conf'/>"
                     "</instance_attributes><operations>"
                     f"<op id='rbd-{name}-start' name='start' interval='0' timeout='120s'/>"
                     "</operations></primitive>" for name in IMAGES)
    return f'srptctl cluster pacemaker | sed "/<primitive.*srpt-reservations/i {images}"'


def over_ceph(cluster: Gateways) -> None:
    setup.boot(cluster)
    start_ceph(cluster)
    cluster.on_both(configuration(cluster))
    cluster.gw1.run("".join(f"rbd map {name}\n" for name in IMAGES) + "udevadm settle")
    setup.export(cluster, "/dev/rbd/rbd/vm1")
    setup.form(cluster, lambda text: setup.without_drbd(text).replace(
        "/dev/mapper/tank-state", "/dev/rbd/rbd/state"))
    cluster.gw1.run(setup.page("release") + f"mkfs.ext4 -q -d {RESERVATIONS} /dev/rbd/rbd/state")
    setup.hand_over(cluster, lambda text: text.replace("srptctl cluster pacemaker",
                                                       add_images(cluster)))
