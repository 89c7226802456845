# SPDX-License-Identifier: GPL-2.0
"""An agent that is killed, and gateways that are set up wrongly."""

import contextlib
import shlex
from typing import Iterator

from cases import case
from gateways import AGENT, DESCRIPTION, Gateways, expect, expect_in
from machines import Machine, log

SAVED = "/etc/rtslib-fb-target/saveconfig.json"


@contextlib.contextmanager
def unmanaged(cluster: Gateways) -> Iterator[Machine]:
    """Give the active gateway, which must be active again at the end."""
    active = cluster.active
    active.run("crm_attribute --name maintenance-mode --update true; crm_resource --wait")
    yield active
    active.run("crm_attribute --name maintenance-mode --delete; crm_resource --wait")


def doctor(gateway: Machine) -> str:
    return gateway.start("srptctl doctor").finish()[1]


def edit_description(gateway: Machine, change: str) -> None:
    gateway.run(f"cp {DESCRIPTION} /run/good.json; jq {shlex.quote(change)} /run/good.json "
                f">/run/edited.json; cp /run/edited.json {DESCRIPTION}")


def mend(cluster: Gateways, gateway: Machine, command: str) -> None:
    gateway.run(f"{command}; crm_resource --cleanup --resource srpt-gateway")
    cluster.await_io()
    cluster.await_standby(cluster.standby)


@case("agent")
def ocf_tester(cluster: Gateways) -> None:
    """the agent passes ocf-tester"""
    with unmanaged(cluster) as active:
        expect_in("passed all tests", active.run(f"ocf-tester -n srpt-gateway {AGENT}"))
        active.run(f"export OCF_RESOURCE_INSTANCE=srpt-gateway; {AGENT} start; {AGENT} promote")


@case("agent")
def kill_each_step(cluster: Gateways) -> None:
    """the agent is killed at each step of demote and of promote, and repeats either"""
    with unmanaged(cluster) as active:
        steps = active.run("kill-agent", 900).split()[-2:]
        log(f"demote and promote have {steps} steps")
        expect(min(map(int, steps)) > 40, f"only {steps} steps were seen")


@case("agent")
def kill_under_pacemaker(cluster: Gateways) -> None:
    """Pacemaker recovers from an agent that is killed in promote"""
    new = cluster.standby
    killer = new.start(f"""fence=$(echo /sys/kernel/config/target/srpt/*{new.name[-1]}/tpgt_1/fence)
        until agent=$(pgrep -f 'gateway promote'); do sleep 0.2; done
        until read -r fenced <$fence && ((fenced)); do :; done
        kill -KILL $agent""")
    cluster.move()
    killer.output()
    expect_in("srpt-gateway promote", new.run("crm_mon -1"))
    new.run("crm_resource --cleanup --resource srpt-gateway")


@case("agent")
def boot_with_saved_file(cluster: Gateways) -> None:
    """a gateway that targetcli has saved while active boots as the standby"""
    old = cluster.active
    old.run("targetcli saveconfig; sync")
    expect_in("a restore would make a second active gateway", doctor(old))
    cluster.cut_active()
    cluster.bring_back(old)
    expect_in("only Pacemaker may export it", old.run("journalctl -u rtslib-fb-targetctl"))
    old.run(f"srptctl cluster release; ! grep vm1 {SAVED}")
    expect_in("a boot leaves the disks to Pacemaker", doctor(old))


@case("agent")
def unequal_sizes(cluster: Gateways) -> None:
    """a gateway whose disk is too small is not promoted, and doctor sees disks that differ"""
    old, new = cluster.active, cluster.standby
    terms = len(new.terms)
    edit_description(new, '.disks[0].dev = "/dev/vdc" | .disks[0].size *= 4')
    old.until("srptctl doctor | grep 'vm1 differs between the gateways'")
    new.run(cluster.move_command())
    expect_in("bytes here, but vm1 has", new.run("crm_mon -1"))
    expect(len(new.terms) == terms, "a disk that is too small was exported")
    cluster.await_takeover(old)
    mend(cluster, new, f"cp /run/good.json {DESCRIPTION}")


@case("agent")
def doctor_sees_no_fencing(cluster: Gateways) -> None:
    """doctor passes a sound cluster, and fails one without fencing"""
    active = cluster.active
    active.until("srptctl doctor | grep '0 errors, 0 warnings'")
    active.run("crm_attribute --name stonith-enabled --update False")
    status, report = active.start("srptctl doctor").finish()
    active.run("crm_attribute --name stonith-enabled --delete")
    expect(status == 1, f"doctor ended with {status}")
    expect_in("Pacemaker has no fencing", report)


@case("agent")
def commands_outlast_a_move(cluster: Gateways) -> None:
    """a host that was blocked on the active stays so after a move, with no copy made"""
    old, new = cluster.active, cluster.standby
    expect_in("is in standby", new.start("srptctl block rival").finish()[1])
    old.run("srptctl block rival")
    old.until("srptctl doctor | grep 'different descriptions'")
    cluster.move()
    expect_in("rival is blocked", doctor(new))
    new.run(new.run("srptctl unblock rival | sed -n 's/^run here [^)]*): //p'"))
    cluster.deliver(old)
    old.until("! grep -sx 1 /sys/kernel/config/target/srpt/*/tpgt_1/acls/*/attrib/blocked")
    cluster.await_standby(old)
    expect(cluster.rival(old, "write") == ["2/04/0b"], "the standby does not admit the host")
