# SPDX-License-Identifier: GPL-2.0
"""Failures of power and of links, and gateways that hang."""

import time

from cases import case
from gateways import Gateways, expect, expect_in
from machines import Machine, wait_for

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


@case("power")
def stale_gateway_waits(cluster: Gateways) -> None:
    """with both powered off, the one with old data starts first, and is not promoted"""
    stale = cluster.cut_active()
    fresh = cluster.other(stale)
    time.sleep(3)
    fresh.power_off()
    stale.power_on()
    stale.await_boot()
    stale.until("grep -sx standby /sys/kernel/config/target/srpt/*/tpgt_1/role")
    stale.until("crm_mon -1 | grep 'without access to UpToDate data'")
    expect(not stale.is_active, "the gateway with old data was promoted")
    expect_in("no gateway is active", stale.start("srptctl doctor").finish()[1])
    fresh.power_on()
    fresh.await_boot()
    cluster.await_standby(cluster.standby)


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
