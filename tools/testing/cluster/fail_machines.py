# SPDX-License-Identifier: GPL-2.0
"""Failures of power and of links, and gateways that hang."""

import time

from cases import case
from gateways import DESCRIPTION, DEVICE, Gateways, expect, expect_in
from machines import Machine, wait_for
from setup import page

# Corosync and DRBD have both given up on a peer within this many seconds.
NOTICE_SECONDS = 25


def await_fencing(cluster: Gateways) -> Machine:
    """Return the gateway that has lost its power, once the other serves."""
    wait_for("a gateway to be fenced", lambda: not all(each.is_on for each in cluster.pair))
    victim = cluster.pair[cluster.gw1.is_on]
    cluster.await_takeover(cluster.other(victim))
    return victim


def stays_active(gateway: Machine, terms: int) -> None:
    expect(gateway.is_active and len(gateway.terms) == terms,
           f"{gateway.name} stopped serving for no need")


@case("power")
def move_and_back(cluster: Gateways) -> None:
    """the disks move, and move back"""
    cluster.move()
    cluster.move()


@case("power")
def power_off_each(cluster: Gateways) -> None:
    """the active loses its power, and then the standby; each returns as the standby"""
    old = cluster.cut_active()
    new, terms = cluster.other(old), len(cluster.other(old).terms)
    cluster.bring_back(old)
    old.power_off()
    new.until(f"crm_mon -1 | grep 'OFFLINE.*{old.name}'")
    cluster.await_io()
    cluster.bring_back(old)
    stays_active(new, terms)


def await_decision(gateway: Machine, instances: int) -> None:
    """Pacemaker has then started our agent on so many gateways, and done all that follows."""
    gateway.until("[[ $(attrd_updater --query --all --name srpt-gateway | "
                  f"grep -c 'value=\"[as]') == {instances} ]]")
    gateway.run("crm_resource --wait")


@case("stale")
def stale_gateway_waits(cluster: Gateways) -> None:
    """old data is not promoted, alone or after a cleanup and beside a peer without its volumes"""
    stale = cluster.cut_active()
    fresh = cluster.other(stale)
    # The load keeps to the first blocks.
    mark, block = "newer", f"$(echo {DEVICE}) bs=512 count=1"
    cluster.host.run(f"printf %-512s {mark} | dd of={block} seek=8192 oflag=direct")
    fresh.run("lvchange --setactivationskip y tank; sync")
    fresh.power_off()
    stale.power_on()
    stale.await_boot()
    await_decision(stale, 1)
    expect_in("no gateway is active", stale.start("srptctl doctor").finish()[1])
    stale.run("crm_resource --cleanup; crm_resource --wait")
    fresh.power_on()
    fresh.await_boot()
    await_decision(stale, 2)
    expect(not stale.is_active, "the gateway with old data was promoted")
    fresh.run("lvchange --setactivationskip n tank; vgchange -ay tank; drbdadm adjust srpt\n"
              "crm_resource --cleanup")
    cluster.await_takeover(cluster.active)
    found = cluster.host.run(f"dd if={block} skip=8192 iflag=direct status=none | tr -d '\\0'")
    expect(found == mark, f"{cluster.active.name} serves, and a write is gone")
    cluster.await_standby(cluster.standby)


@case("stale")
def add_volume(cluster: Gateways) -> None:
    """a volume that has no good copy yet is added as the manual says, and no disk stops"""
    active, terms = cluster.active, len(cluster.active.terms)
    active.run(page("stand-back"))
    cluster.on_both(page("add-volume"))
    active.run(page("add-disk") + "crm_resource --wait")
    cluster.await_standby(cluster.other(active))
    stays_active(active, terms)
    cluster.move()
    for gateway in cluster.pair:
        gateway.until("jq -e '.backing | length == 2' /etc/srpt-ng/storage.json")
    expect_in("drbd:srpt/2", cluster.active.run(f"jq .identities {DESCRIPTION}"))
    cluster.active.run("srptctl disk remove vm2\n"
                       f"scp {DESCRIPTION} {active.name}:{DESCRIPTION}")
    cluster.deliver(active)
    active.until("! ls /sys/kernel/config/target/core/*/vm2")
    cluster.await_standby(active)


@case("links")
def cut_replication(cluster: Gateways) -> None:
    """without DRBD's link the active goes on, and the standby can't take over"""
    active, standby = cluster.active, cluster.standby
    terms = len(active.terms)
    standby.plug("drbd", False)
    active.until("cibadmin --query --scope constraints | grep drbd-fence")
    cluster.await_io()
    standby.plug("drbd", True)
    cluster.await_standby(standby)
    stays_active(active, terms)


def split(cluster: Gateways, *networks: str) -> None:
    standby = cluster.standby
    for network in networks:
        standby.plug(network, False)
    victim = await_fencing(cluster)
    for network in networks if standby.is_on else ():
        standby.plug(network, True)
    cluster.bring_back(victim)


@case("links")
def cut_corosync(cluster: Gateways) -> None:
    """without corosync's link, one gateway powers the other off"""
    split(cluster, "corosync")


@case("links")
def cut_both(cluster: Gateways) -> None:
    """without either link, one gateway powers the other off"""
    split(cluster, "corosync", "drbd")


@case("links")
def cut_quorum_device(cluster: Gateways) -> None:
    """without the tie-breaker, nothing changes"""
    active, terms = cluster.active, len(cluster.active.terms)
    cluster.host.plug("quorum", False)
    active.until("corosync-quorumtool | grep 'Total votes: *2'")
    cluster.await_io()
    cluster.host.plug("quorum", True)
    active.until("corosync-quorumtool | grep 'Total votes: *3'")
    stays_active(active, terms)


@case("links")
def cut_srp(cluster: Gateways) -> None:
    """an active gateway that has lost its SRP link hands over, and does not take back"""
    old, new = cluster.active, cluster.standby
    old.plug("srp", False)
    cluster.await_takeover(new)
    terms = len(new.terms)
    expect_in(f"no port of {old.name} is up", new.start("srptctl doctor").finish()[1])
    old.plug("srp", True)
    old.until("crm_attribute --promotion=srpt-gateway --query | grep value=500")
    cluster.await_standby(old)
    stays_active(new, terms)


@case("hangs")
def pause_active(cluster: Gateways) -> None:
    """an active gateway that pauses past the token is powered off before it can wake"""
    old = cluster.active
    old.pause(True)
    expect(await_fencing(cluster) is old, "the wrong gateway was fenced")
    cluster.bring_back(old)


@case("hangs")
def stuck_write(cluster: Gateways) -> None:
    """a gateway with a write stuck in its disk is powered off before its peer is promoted"""
    old, new = cluster.active, cluster.standby
    old.run("dmsetup suspend --nolockfs tank-vm1")
    old.until("grep '[1-9]' /sys/kernel/config/target/srpt/*/tpgt_1/backend_commands")
    moving = new.start(cluster.move_command())
    expect(await_fencing(cluster) is old, "the wrong gateway was fenced")
    moving.output()
    cluster.bring_back(old)


@case("hangs")
def fencing_fails(cluster: Gateways) -> None:
    """while fencing fails there is no takeover, and a paused gateway wakes without harm"""
    old, new = cluster.active, cluster.standby
    terms, refused = len(old.terms), cluster.refused_fencings
    cluster.fencing_works = False
    old.pause(True)
    wait_for("an attempt to fence", lambda: cluster.refused_fencings > refused)
    time.sleep(NOTICE_SECONDS)
    expect(not new.is_active, "the standby took over with no fencing")
    old.pause(False)
    new.until("crm_mon -1 | grep 'Online.*gw1 gw2'")
    cluster.await_io()
    cluster.await_standby(new)
    cluster.fencing_works = True
    new.run("stonith_admin --cleanup --history '*'")
    stays_active(old, terms)
