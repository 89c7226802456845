# SPDX-License-Identifier: GPL-2.0
"""What a command works on: the configuration that it wants, and what it has to say."""

from __future__ import annotations

import copy
from functools import cached_property
from pathlib import Path
from typing import Callable, Iterable

from .backing import check_free, why_absent
from .blocks import check_not_exported
from .commit import LISTENER, LISTENER_PORT, REFUSED, UNSAVED, Plan, commit
from .config import Config, Json, Port, host_of, is_on_path, ports_of
from .key_file import place_of, places
from .known_luns import MAX_LUN, KnownLuns, check_names, new_mappings, recall
from .ledger import read_ledger
from .ports import RdmaPort, rdma_ports
from .reservations import records_of
from .saved import SAVED, Clash, merge, read_running, read_saved
from .status import Status
from .storage import record_of, why_unfit
from .words import covers, refuse, say


class Change:
    saved_in = SAVED

    def __init__(self, command: str) -> None:
        running, self.config, self.clashes = self.read()
        self.known.settle(Config(running, []))
        self._unchanged = copy.deepcopy(self.config)
        self.plan = Plan(command, running, self.config.data, [])
        self.rdma_ports = rdma_ports()
        self.only_shows = self.forced = False
        # These are sentences about the result, so that they suit a dry run too.
        self.results: list[str] = []
        self.hints: list[Callable[[Status], Iterable[str]]] = []

    def read(self) -> tuple[Json, Config, list[Clash]]:
        """Return what runs, and what a command may edit."""
        running, disks = read_running(), self.saved.disks
        return running, *merge(running, self.saved.data,
                               lambda acl, disk: self.known.barred([acl], disks[disk]))

    @cached_property
    def saved(self) -> Config:
        return Config(read_saved(), [])

    @cached_property
    def known(self) -> KnownLuns:
        return recall(self.saved)

    @cached_property
    def records(self) -> Json:
        return read_ledger()["disks"]

    def record_of(self, key: str) -> Json:
        """Return which storage a disk is, unless this change is to say so."""
        return {} if key in self.plan.accepted else record_of(self.records, self.config.disks[key])

    @cached_property
    def status(self) -> Status:
        """This is how things stand before the change."""
        return Status().require_sessions()

    def rdma_port(self, wwn: str) -> RdmaPort | None:
        return next((port for port in self.rdma_ports if port.is_named(wwn)), None)

    def label(self, port: Port) -> str:
        found = self.rdma_port(port.wwn)
        return found.label if found else port.wwn

    def labels(self, ports: Iterable[Port]) -> str:
        return ", ".join(sorted(set(map(self.label, ports))))

    def use_port(self, rdma_port: RdmaPort) -> Port:
        """Return a port's TPG, which is made or restored if it is not running."""
        targets = self.config.data["targets"]
        target = next((target for target in targets
                       if target["fabric"] == "srpt" and rdma_port.is_named(target["wwn"])), None)
        if not target:
            target = {"fabric": "srpt", "wwn": rdma_port.wwn, "tpgs": []}
            targets.append(target)
        if not target["tpgs"] or target["wwn"] in self.config.dormant:
            self.results.append(f"{rdma_port.label} has the target {target['wwn']}")
        target["tpgs"] = target["tpgs"] or [{"tag": 1, "enable": True}]
        self.config.wake(target["wwn"])
        if not rdma_port.infiniband:
            self.listen()
        return ports_of(target)[0]

    def listen(self) -> None:
        saved = any(port.tpg.get("attributes", {}).get("rdma_cm_port")
                    for port in self.config.ports if port.wwn not in self.config.dormant)
        if not (self.plan.listens or saved or LISTENER.exists() and int(LISTENER.read_text())):
            self.plan.listens = True
            self.results.append(f"Ethernet ports listen on port {LISTENER_PORT}")

    def use_all_ports(self) -> list[Port]:
        """The result includes the targets whose card is absent, since it may only be late."""
        for rdma_port in self.rdma_ports:
            self.use_port(rdma_port)
        ports = self.config.ports
        if not ports:
            refuse("this machine has no RDMA port; srptctl doctor says why")
        for port in ports:
            if not port.tpg.get("enable", True):
                self.results.append(f"{self.label(port)} stays disabled, and admits nobody")
        return ports

    def check_not_logged_in(self, wwn: str, host: str) -> None:
        """Only a session shows that an address and a port ID are the same port's."""
        if others := [acl for _, acl in self.config.acls() if host_of(acl) != host]:
            status = Status()
            for acl in others:
                if any(covers(wwn, name) for name in status.login_names(acl)):
                    refuse(f"{wwn} belongs to {host_of(acl)} already, which is logged in "
                           f"from it as {acl['node_wwn']}")

    def restore_disk(self, name: str) -> None:
        disks, dormant = self.config.disks, set(self.config.dormant)
        if reason := why_absent(disks[name]):
            refuse(reason)
        if is_on_path(disks[name]):
            path = Path(disks[name]["dev"])
            check_not_exported(path, (disk for key, disk in disks.items() if key not in dormant),
                               (), self.records)
            check_free(path)
        if reason := why_unfit(disks[name], self.record_of(name)):
            refuse(reason)
        for clash in self.clashes:
            if clash.disk == name:
                refuse(f"another disk is {clash.place}")
        self.config.wake(name)

    def note_clashes(self) -> None:
        for clash in self.clashes:
            if clash.disk not in self.config.dormant or clash.disk not in self.config.disks:
                continue
            if records_of(self.config.disks[clash.disk]):
                self.plan.saves = False
                outcome = "this is not saved, as that would lose the reservations of"
            elif clash.instead > MAX_LUN:
                self.plan.saves = False
                outcome = "this is not saved, as no number is left for"
            else:
                outcome = f"LUN {clash.instead} is saved for"
            self.results.append(f"another disk is {clash.place}, so {outcome} "
                                f"the absent {clash.disk}")

    def check_keys_can_end(self) -> None:
        """The module takes a deletion in a disabled TPG for a shutdown, and keeps the key."""
        disabled = [port for port in self._unchanged.ports if not port.tpg.get("enable", True)]
        for key, disk in self._unchanged.disks.items() if disabled and not self.plan.heirs else ():
            had, has = (places(((port.wwn, port.tpg) for port in ports), key)
                        for ports in (disabled, self.config.ports))
            if key not in self._unchanged.dormant and had - has and any(
                    place_of(record) in had - has for record in records_of(disk)):
                refuse(f"a host's saved key on {disk['name']} can't be ended through a disabled "
                       "target; enable the target first")

    def check_mappings(self) -> None:
        """Every command's new mappings pass here, however it has chosen their numbers."""
        new = new_mappings(self._unchanged, self.config)
        check_names(self.config, new)
        self.check_keys_can_end()
        if not self.forced:
            self.known.check(new)
        self.plan.numbers = self.known.note(self.config).numbers
        if self.plan.pair:
            self.plan.pair = {**self.plan.pair, "numbers": self.plan.numbers}

    def commit(self) -> bool:
        self.plan.dormant = self.config.dormant
        status = commit(self.plan)
        if status == UNSAVED:
            self.plan.saves = False
        return status != REFUSED

    def finish(self, dry_run: bool) -> int:
        """Return the exit status."""
        if self.only_shows:
            self.print_results()
            return 0
        self.check_mappings()
        self.note_clashes()
        if dry_run:
            say("A dry run changes nothing. This would be the result:")
            self.print_results()
            return 0
        if not self.commit():
            return REFUSED
        self.print_results()
        if self.plan.saves:
            same = self.config == self._unchanged and not (
                self.plan.listens or self.plan.resized or self.plan.accepted)
            say(f"{'nothing had to change; ' if same else ''}saved in {self.saved_in}")
        self.print_hints()
        return 0 if self.plan.saves else UNSAVED

    def print_results(self) -> None:
        for line in dict.fromkeys(self.results):
            say(line)

    def print_hints(self) -> None:
        status = Status() if self.hints else None
        for hint in self.hints:
            for line in hint(status):
                say(line)
