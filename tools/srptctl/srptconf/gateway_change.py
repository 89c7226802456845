# SPDX-License-Identifier: GPL-2.0
"""The commands on a gateway, where they change the running active role and the description."""

import copy
import shlex
from argparse import Namespace
from typing import Iterator

from . import disks, drain, durability, gateway, gateway_storage, replace
from .change import Change
from .config import Config, Json, Port, first_free, ports_of
from .describe import is_clustered
from .pair import DESCRIPTION, Pair, read_pair
from .saved import Clash, read_running
from .status import Status
from .words import parse_gid, refuse, say


def move_advice(pair: Pair) -> str:
    return (f"move the disks to {pair.peer.name} with: crm_resource --resource srpt-storage "
            f"--move --node {shlex.quote(pair.peer.name)}")


class GatewayChange(Change):
    """A command sees only the clustered disks and this gateway's own ports."""

    saved_in = DESCRIPTION

    def __init__(self, command: str, pair: Pair) -> None:
        self.pair, self.peer_targets = pair, []
        super().__init__(command)
        self.plan.pair = pair.data
        self.hints.append(self.how_to_copy)

    def read(self) -> tuple[Json, Config, list[Clash]]:
        running = read_running()
        stores = list(filter(is_clustered, running["storage_objects"]))
        own = [target for target in running["targets"] if target["wwn"] in self.pair.own.ports]
        peers = [target for target in running["targets"]
                 if gateway.role_of(gateway.tpg_of(target["wwn"])) == gateway.PEER]
        self.peer_targets = copy.deepcopy(peers)
        return ({"storage_objects": stores, "targets": own + peers},
                Config(copy.deepcopy({"storage_objects": stores, "targets": own}), []), [])

    def use_all_ports(self) -> list[Port]:
        return self.config.ports

    def how_to_copy(self, _: Status) -> Iterator[str]:
        yield (f"run here (gives {self.pair.peer.name} the same paths in standby): "
               f"scp {DESCRIPTION} {shlex.quote(self.pair.peer.name)}:{DESCRIPTION}")

    def enlist(self, key: str, disk: Json) -> None:
        """Make a new disk as the agent would."""
        if disk["plugin"] != "block":
            refuse("a gateway can't export an image; add a volume to DRBD or to the shared "
                   "storage, and give its device")
        durability.check_synced([disk["dev"]])
        disk["attributes"]["force_pr_aptpl"] = 1
        disk["alua_tpgs"] = [
            {"name": side.group, "tg_pt_gp_id": side.number,
             "alua_access_type": gateway.IMPLICIT_ALUA,
             "alua_access_state": gateway.ALUA_STATES[role]}
            for side, role in ((self.pair.own, gateway.ACTIVE), (self.pair.peer, gateway.STANDBY))]
        for port in (port for target in self.peer_targets for port in ports_of(target)):
            port.luns.append({"storage_object": key, "alua_tg_pt_gp_name": self.pair.peer.group,
                              "index": first_free(lun["index"] for lun in port.luns)})
        self.results.append(f"{disk['dev']} must fail over with srpt-storage, or "
                            f"{self.pair.peer.name} can't be promoted")

    def keep_groups(self) -> None:
        """Each of our LUNs is in this gateway's group, and not in one of its own."""
        for disk in self.config.disks.values():
            disk["alua_tpgs"] = [group for group in disk["alua_tpgs"]
                                 if not group["name"].startswith("srp")]
        for port in self.config.ports:
            for lun in port.luns:
                lun["alua_tg_pt_gp_name"] = self.pair.own.group

    def finish(self, dry_run: bool) -> int:
        for key, disk in self.config.disks.items():
            if not is_clustered(disk):
                self.enlist(key, disk)
        self.keep_groups()
        for port in (port for target in self.peer_targets for port in ports_of(target)):
            for key in {lun["storage_object"] for lun in port.luns} - self.config.disks.keys():
                port.withdraw(key)
        own = self.config.data["targets"]
        self.plan.after = {**self.config.data, "targets": (
            own + self.peer_targets if self.pair.own.number == 1 else self.peer_targets + own)}
        return super().finish(dry_run)

    def replace_peer_port(self, old: str, new: str) -> None:
        """A promotion leaves only the active gateway's names in the saved reservations."""
        if new in self.pair.ports:
            refuse(f"{new} is a gateway's port already")
        self.plan.pair = data = copy.deepcopy(self.pair.data)
        data["gateways"][self.pair.peer.number - 1]["ports"] = [
            new if port == old else port for port in self.pair.peer.ports]
        self.results.append(f"{new} of {self.pair.peer.name} has all that {old} had")


def change_gateway(args: Namespace) -> int:
    pair, role = read_pair(), gateway.whole_role()
    if args.edit is disks.accept:
        result = gateway_storage.accept(pair, args.name, args.dry_run)
        if args.dry_run:
            say("A dry run changes nothing. This would be the result:")
        say(result)
        return 0
    if role != gateway.ACTIVE:
        refuse(f"this gateway is {'in standby' if role else 'not running'}; make the change on "
               "the active one, which srptctl status names")
    if not all(gateway.tpg_of(port).exists() for port in pair.own.ports):
        refuse(f"{DESCRIPTION} gives this gateway other ports than it serves; {move_advice(pair)}")
    change = GatewayChange(args.command, pair)
    old = drain.port_name(change, args.old) if args.edit is replace.replace else None
    if args.edit in (drain.drain, drain.undrain):
        refuse(f"a gateway's ports share one role; to work on one, {move_advice(pair)}")
    if old in pair.own.ports:
        refuse(f"replace this port from the other gateway; first {move_advice(pair)}")
    if old in pair.peer.ports:
        change.replace_peer_port(old, parse_gid(args.new))
    else:
        args.edit(change, args)
    return change.finish(args.dry_run)
