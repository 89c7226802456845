# SPDX-License-Identifier: GPL-2.0
"""Reservations across failovers, and what a host can do through the standby."""

import setup
from cases import case
from gateways import DEVICE, Gateways, expect, expect_in

HOST_KEY, RIVAL_KEY = "0x600d", "0xbad"
IN_STANDBY, NO_SUCH_COMMAND = "2/04/0b", "5/20/00"


def persist(cluster: Gateways, options: str) -> str:
    return cluster.host.run(f"mpathpersist {options} {DEVICE}")


def reserve(cluster: Gateways) -> None:
    """Only those who have registered may then write, and the rival has."""
    persist(cluster, f"--out --register-ignore --param-sark={HOST_KEY}")
    persist(cluster, f"--out --reserve --param-rk={HOST_KEY} --prout-type=5")
    expect_rival(cluster, ["register", "write"], ["good", "good"])


def preempt(cluster: Gateways) -> None:
    persist(cluster, f"--out --preempt-abort --param-rk={HOST_KEY} --param-sark={RIVAL_KEY} "
                     "--prout-type=5")


def expect_rival(cluster: Gateways, requests: list[str], outcomes: list[str]) -> None:
    found = cluster.rival(cluster.active, *requests)
    expect(found == outcomes, f"the rival's {requests} got {found}, and not {outcomes}")


def expect_fenced(cluster: Gateways) -> None:
    expect_rival(cluster, ["write"], ["conflict"])
    expect_in(HOST_KEY, persist(cluster, "--in --read-reservation"))


@case("reservations")
def fenced_host_stays_out(cluster: Gateways) -> None:
    """a preempted host stays out after a crash just past the GOOD, and after a move back"""
    reserve(cluster)
    preempt(cluster)
    old = cluster.cut_active()
    expect_fenced(cluster)
    cluster.bring_back(old)
    cluster.move()
    expect_fenced(cluster)


@case("standby")
def standby_changes_nothing(cluster: Gateways) -> None:
    """nothing through the standby changes data, keys or roles, and mpathpersist registers"""
    reserve(cluster)
    active, terms = cluster.active, len(cluster.active.terms)
    before = persist(cluster, "--in --read-keys")
    found = cluster.rival(cluster.standby, "register", "preempt", "activate1", "activate2", "swap",
                          "write")
    expect(found == ["good"] + [IN_STANDBY] * 5, f"the standby answered {found}")
    expect_rival(cluster, ["activate1", "activate2"], [NO_SUCH_COMMAND] * 2)
    expect(persist(cluster, "--in --read-keys") == before, "the keys have changed")
    expect_in(HOST_KEY, persist(cluster, "--in --read-reservation"))
    expect(active.is_active and len(active.terms) == terms, "the roles have changed")
    persist(cluster, f"--out --clear --param-rk={HOST_KEY}")


@case("standby")
def same_disk_on_both(cluster: Gateways) -> None:
    """both gateways give a host the same identity, cache, limits and port groups"""
    questions = """
        sg_modes --six --page=8 --dbd --hex $path | tail -n +2
        sg_vpd --page=di_lu $path; sg_vpd --page=bdc $path
        sg_vpd --page=bl $path | grep -v 'Maximum transfer length'
        sg_vpd --page=lbpv $path || true
        sg_readcap --16 $path; sg_rtpg $path | grep -v 'status code'"""
    first, second = (cluster.host.run(f"path=/dev/{path}{questions}") for path in ("sda", "sdb"))
    expect(first == second, f"the gateways differ:\n{first}\n{second}")
    expect(first.count("target port group id") == 2, f"a port group is missing:\n{first}")


def commands_of_fsync(cluster: Gateways) -> str:
    return cluster.host.run(f"""
        mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
        cd /sys/kernel/tracing
        echo 1 >events/scsi/scsi_dispatch_cmd_done/enable
        dd if=/dev/zero of=$(echo {DEVICE}) seek=8192 count=1 conv=fsync
        echo 0 >events/scsi/scsi_dispatch_cmd_done/enable
        grep SAM_STAT_GOOD trace""")


def boot_host_beside_standby(cluster: Gateways) -> None:
    """a host that boots with only the standby up outlasts dev_loss_tmo, and flushes"""
    old, new, host = cluster.active, cluster.standby, cluster.host
    host.run("sync")
    host.power_off()
    host.power_on()
    host.await_boot()
    setup.start_host(host)
    host.run("systemctl start multipathd corosync-qnetd")
    setup.log_in(cluster, new)
    host.until("multipath -ll | grep ghost")
    setup.log_in(cluster, old)
    host.until(f"test -b {DEVICE}")
    host.run("udevadm settle; echo 5 >/sys/class/srp_remote_ports/port-1:1/dev_loss_tmo")
    new.until("corosync-quorumtool | grep 'Total votes: *3'")
    with cluster.verified_io():
        cluster.cut_active()
        host.until("! test -e /sys/block/sdb")
        expect_in("SYNCHRONIZE_CACHE", commands_of_fsync(cluster))
