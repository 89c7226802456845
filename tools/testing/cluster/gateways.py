# SPDX-License-Identifier: GPL-2.0
"""Two gateways and a host, and what every test of them does and checks."""

import contextlib
import itertools
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterator

from machines import Failed, Machine, log, make_disk, start_switch, wait_for

TESTING = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTING / "history"))
import record  # noqa: E402
import report  # noqa: E402
from checker import Checker  # noqa: E402

SELFTEST_LIBRARY = TESTING / "selftests/srpt/lib"
DEVICE = "/dev/mapper/3*"
AGENT = "/usr/lib/ocf/resource.d/srpt-ng/gateway"
DESCRIPTION = "/etc/srpt-ng/cluster.json"
RESERVATIONS = "/etc/rtslib-fb-target/pr"
SHORTEST_FAILOVER_US = 3_000_000
# Linux 6.12's DRBD sleeps in an RCU read section when it resumes I/O after fencing its peer.
DRBD_SLEEPS_IN_RCU = re.compile(r"WARNING:.*rcu_note_context_switch(?s:.*)drbd_uuid_new_current")


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise Failed(problem)


def expect_in(part: str, text: str) -> None:
    expect(part in text, f'"{part}" is not in:\n{text}')


def manual(page: str, block: str) -> str:
    return subprocess.check_output(["bash", "-c", '. "$0"; manual_commands "$@"',
                                    SELFTEST_LIBRARY / "manual.sh", page, block], text=True)


def kernel_trouble() -> str:
    found = subprocess.run(["bash", "-c", '. "$0"; grep -a -P -A 30 "$KLOG_TROUBLE" *.console',
                            SELFTEST_LIBRARY / "klog.sh"], capture_output=True, text=True).stdout
    return "".join(each for each in re.split(r"(?m)^(?=.*WARNING:)", found)
                   if not DRBD_SLEEPS_IN_RCU.search(each))


def excuse_early_reads(events: list[record.Event]) -> None:
    """A read may see a write that DRBD is holding, and that a failover undoes until its retry.

    The checker accepts a torn block only while a write to it is in progress.
    """
    held = {event.id: event.answered for event in events
            if event.kind == record.WRITE and event.answered - event.sent > SHORTEST_FAILOVER_US}
    for read in (event for event in events if event.values):
        read.values = [record.TORN if held.get(value, 0) > read.answered else value
                       for value in read.values]


class Load:
    """@pause is the longest that a request took, in seconds."""

    pause, writes = 0.0, 0

    def judge(self, events: list[record.Event]) -> None:
        self.pause = max(event.answered - event.sent for event in events) / 1e6
        self.writes = sum(event.kind == record.WRITE for event in events)
        log(f"the longest pause was {self.pause:.1f} s")
        for event in events:
            expect(event.outcome == record.GOOD, f"the host saw an error: {report.line(event)}")
        excuse_early_reads(events)
        for violation in Checker(events).violations():
            raise Failed(report.describe(violation, events))


class Gateways:
    def __init__(self, storage: str) -> None:
        self.storage, self.fencing_works = storage, True
        self.refused_fencings = 0
        self._switch = start_switch()
        self._histories = itertools.count(1)
        self.gw1, self.gw2 = self.pair = [
            Machine(name, [make_disk("shared" if storage == "shared" else name, 256 << 20)],
                    self._cut_power) for name in ("gw1", "gw2")]
        self.host = Machine("host", [], self._cut_power)

    def close(self) -> None:
        for machine in *self.pair, self.host:
            machine.power_off()
        self._switch.kill()

    def _cut_power(self, name: str) -> bool:
        if self.fencing_works:
            getattr(self, name).power_off()
        else:
            self.refused_fencings += 1
        return self.fencing_works

    def other(self, gateway: Machine) -> Machine:
        return self.pair[gateway is self.gw1]

    @property
    def active(self) -> Machine:
        wait_for("an active gateway", lambda: any(each.is_active for each in self.pair))
        return self.pair[self.gw2.is_active]

    @property
    def standby(self) -> Machine:
        return self.other(self.active)

    def on_both(self, text: str) -> list[str]:
        return [script.output() for script in [each.start(text) for each in self.pair]]

    def deliver(self, gateway: Machine) -> None:
        """The guests' scp leaves its files with the host."""
        gateway.run(f"cd /out/post/{gateway.name}\n"
                    "find . -type f -exec cp -p {} /{} ';' -delete; sync")

    def await_io(self) -> None:
        self.host.run(f"dd if=$(echo {DEVICE}) of=/dev/null count=1 iflag=direct")

    def await_takeover(self, gateway: Machine) -> None:
        wait_for(f"{gateway.name} to be active", lambda: gateway.is_active)
        self.await_io()

    def await_standby(self, gateway: Machine) -> None:
        """It can take over when it has good data, and the host has its path."""
        if self.storage == "drbd":
            gateway.until("[[ $(grep -sc ds:UpToDate/UpToDate /proc/drbd) == "
                          "$(drbdadm sh-dev srpt | wc -l) ]]")
            gateway.until("! cibadmin --query --scope constraints | grep drbd-fence")
        gateway.until("grep -s 'state=live.*commands=[1-9]' /sys/kernel/debug/ib_srpt/sessions")
        gateway.run("crm_resource --wait")
        self.host.until("[[ $(multipathd show paths format '%T' | grep -c 'ready\\|ghost') == 2 ]]")

    def bring_back(self, gateway: Machine) -> None:
        gateway.power_on()
        gateway.await_boot()
        self.await_standby(gateway)

    def move_command(self) -> str:
        return manual("two-gateways", "move").replace("gw2", self.standby.name)

    def move(self) -> None:
        old, new = self.active, self.standby
        new.run(self.move_command())
        self.await_takeover(new)
        self.await_standby(old)
        expect(old.is_on, f"{old.name} was fenced in a planned move")

    def cut_active(self) -> Machine:
        old = self.active
        old.power_off()
        self.await_takeover(self.other(old))
        return old

    def rival(self, gateway: Machine, *requests: str) -> list[str]:
        guid = gateway.run("cat /sys/module/ib_srpt/parameters/srpt_service_guid")
        return self.host.run(f"rival {gateway.address} {guid} {' '.join(requests)}").split()

    def check_one_writer(self) -> None:
        for first, second in itertools.product(self.gw1.terms, self.gw2.terms):
            expect(first[1] < second[0] or second[1] < first[0], "both gateways were active")

    @contextlib.contextmanager
    def verified_io(self) -> Iterator[Load]:
        load, file = Load(), f"history-{next(self._histories)}.json.gz"
        script = self.host.start(f"load {DEVICE} /out/{file}")
        self.host.run("until [[ -s /run/load.pid ]]; do sleep 0.2; done")
        yield load
        self.await_io()
        self.host.run("sleep 1; kill $(</run/load.pid)")
        script.output()
        load.judge(record.load(file))
        self.check_one_writer()
        expect(not (trouble := kernel_trouble()), trouble)
