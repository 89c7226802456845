# SPDX-License-Identifier: GPL-2.0
"""The command cluster, which goes from one gateway to two."""

import ipaddress
import os
import re
from argparse import Namespace
from pathlib import Path

from rtslib_fb import RTSRoot

from . import backing, durability, engines, gateway, gateway_keys
from .apply import module_file
from .commit import exclusively
from .config import Config, Json, Port
from .describe import describe_disk, describe_tpg, drop_clustered
from .files import as_text
from .gateway_storage import with_new_disks
from .known_luns import recall
from .pair import DESCRIPTION, IDENTITIES, VERSION, Pair, read_pair
from .ports import rdma_ports
from .saved import SAVED, merge, read_running, read_saved, write_saved
from .words import command, parse_gid, plain, refuse, say

# DRBD's devices keep clear of those that the administrator may have numbered from 0.
FIRST_MINOR = 100
META_SUFFIX = "_meta"


def own_ports(config: Config) -> list[Port]:
    """They are in the order of srptctl status. A port whose card is absent comes last."""
    present = rdma_ports()
    ports = sorted((port for port in config.ports if port.luns), key=lambda port: next(
        (index for index, here in enumerate(present) if here.is_named(port.wwn)), len(present)))
    if not ports:
        refuse("this gateway exports nothing; make it work alone first")
    for port in ports:
        if port.in_demo_mode or not port.tpg.get("enable", True) or port.tpg["tag"] != 1:
            refuse(f"{port.wwn} is disabled, in demo mode, or not tpgt_1; each port of a "
                   "cluster must serve hosts that srptctl host add has named")
        durability.check_written_through(
            port.wwn, port.tpg,
            f"first run: echo none >{gateway.tpg_of(port.wwn)}/attrib/write_back")
    return ports


def exported_disks(config: Config, ports: list[Port]) -> dict[str, Json]:
    if config.dormant:
        refuse(f"{config.dormant[0]} is saved, but not running; srptctl doctor says why")
    keys = sorted({lun["storage_object"] for port in ports for lun in port.luns},
                  key=os.path.basename)
    for port in config.all_ports:
        if port not in ports and any(map(port.lun_of, keys)):
            refuse(f"{port.wwn} exports one of these disks too, and would not fail over")
    if len(set(map(os.path.basename, keys))) < len(keys):
        refuse("two of the disks have one name; rename one in the saved configuration")
    return {key: config.disks[key] for key in keys}


def block_device(text: str, purpose: str) -> str:
    path = backing.checked_path(plain(text))
    if not path.is_block_device():
        refuse(f"{path} is no block device; {purpose}")
    return str(path)


def by_disk(config: Config, texts: list[str]) -> dict[str, str]:
    if bad := [text for text in texts if "=" not in text]:
        refuse(f'"{bad[0]}" is not of the form DISK=DEVICE')
    return {config.find_disk(text.partition("=")[0]): text.partition("=")[2] for text in texts}


def volume_of(disk: Json, given: str) -> str:
    if not given and disk["plugin"] != "block":
        refuse(f"{disk['name']} is not exported as a block device; make a volume for it, and "
               f"give --volume {disk['name']}=DEVICE")
    device = block_device(given or disk["dev"], f"it is to hold {disk['name']}")
    if backing.device_size(Path(device)) < disk.get("size", 0):
        refuse(f"{device} is smaller than {disk['name']}")
    return device


def check_spare(devices: list[str], volumes: list[str]) -> None:
    """The steps that follow overwrite these."""
    paths = list(map(Path, devices))
    for index, path in enumerate(paths):
        if any(backing.is_same(path, other) for other in (*paths[:index], *map(Path, volumes))):
            refuse(f"{path} is given for two purposes")
        backing.check_device_free(path)


def parse_address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(plain(text)))
    except ValueError:
        refuse(f'"{text}" is not an IP address')


def replicate(data: Json, addresses: list[str], metas: list[str]) -> None:
    """The metadata is apart, so that the disks keep every block."""
    backings = [(data["state"], "internal"),
                *((disk["dev"], meta) for disk, meta in zip(data["disks"], metas))]
    data["drbd"] = {"addresses": list(map(parse_address, addresses)),
                    "volumes": [{"device": f"/dev/drbd{minor}", "disk": disk, "meta": meta}
                                for minor, (disk, meta) in enumerate(backings, FIRST_MINOR)]}
    data["state"], *devices = (volume["device"] for volume in data["drbd"]["volumes"])
    for disk, device in zip(data["disks"], devices):
        disk["dev"] = device


def describe_gateways(args: Namespace, ports: list[Port]) -> list[Json]:
    names = os.uname().nodename, plain(args.peer)
    if names[0] == names[1] or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", names[1], re.ASCII):
        refuse(f'"{args.peer}" can\'t be the peer; give what uname -n prints on the other gateway')
    own = [port.wwn for port in ports]
    theirs = [parse_gid(word) for text in args.gids for word in text.split(",") if word]
    if len(theirs) != len(own) or len({*own, *theirs}) != 2 * len(own):
        refuse(f"give one port of {names[1]} for each of these: {', '.join(own)}")
    return [{"name": name, "ports": wwns} for name, wwns in zip(names, (own, theirs))]


def describe(args: Namespace) -> Pair:
    config = merge(read_running(), read_saved())[0]
    ports = own_ports(config)
    disks = exported_disks(config, ports)
    given, given_metas = by_disk(config, args.volume), by_disk(config, args.meta)
    volumes = {key: volume_of(disk, given.get(key, "")) for key, disk in disks.items()}
    tpgs = list(map(describe_tpg, ports))
    for lun in (lun for tpg in tpgs for lun in tpg["luns"]):
        lun["storage_object"] = "/backstores/block/" + disks[lun["storage_object"]]["name"]
    data = {"version": VERSION, "generation": 1, "gateways": describe_gateways(args, ports),
            "reservations": f"{RTSRoot().dbroot}/pr", "tpgs": tpgs,
            "numbers": recall(config).numbers,
            "state": block_device(args.state, "--state needs a spare volume of 64 MiB"),
            "disks": [describe_disk(disk, volumes[key]) for key, disk in disks.items()]}
    metas = [block_device(given_metas.get(key, volume + META_SUFFIX),
                          f"make it for DRBD's metadata, or give --meta {key}=DEVICE")
             for key, volume in volumes.items() if args.drbd]
    check_spare([data["state"], *metas], list(volumes.values()))
    durability.check_synced([data["state"], *metas, *volumes.values()])
    if args.drbd:
        replicate(data, args.drbd, metas)
    else:
        data[IDENTITIES] = with_new_disks(Pair(data))
    return Pair(data)


def create(args: Namespace) -> int:
    with exclusively(args.dry_run):
        if gateway.marked_tpgs():
            refuse("this is a gateway of a cluster already, which the other commands change")
        pair = describe(args)
        if args.dry_run:
            print(as_text(pair.data), end="")
            return 0
        pair.save()
    for own, peer in zip(pair.own.ports, pair.peer.ports):
        say(f"{peer} of {pair.peer.name} stands by for {own}")
    say(f"{', '.join(pair.disks)} described in {DESCRIPTION}; from now on a boot leaves them "
        "to Pacemaker")
    if args.volume:
        say(f"after {command('cluster', 'release')}, copy each disk to its --volume")
    return 0


def check_keys_are_saved(pair: Pair) -> None:
    for store in gateway.all_stores(pair):
        keys = gateway.get(store / "pr/res_pr_registered_i_pts")
        if " Key: " in keys and "Activated" not in gateway.get(store / "pr/res_aptpl_active"):
            refuse(f"hosts have reservation keys on {store.name} that are not saved; have them "
                   "register again with APTPL")


def stop_single_gateway(pair: Pair) -> None:
    tpgs = gateway.all_tpgs(pair)
    for tpg in tpgs:
        module_file(str(tpg), "fence")
    gateway.dismantle(pair)
    if not os.path.ismount(pair.reservations):
        for disk in pair.disks.values():
            gateway_keys.adopt(pair, disk, True)


def release(args: Namespace) -> int:
    with exclusively(args.dry_run):
        pair, saved = read_pair(), read_saved()
        single = not gateway.marked_tpgs()
        if single:
            check_keys_are_saved(pair)
        dropped = drop_clustered(saved)
        if args.dry_run:
            say("A dry run changes nothing. This would be the result:")
        else:
            if single:
                stop_single_gateway(pair)
            if dropped:
                write_saved(saved)
    if single:
        say("the disks are closed, and hosts wait until Pacemaker exports them")
    say(f"{SAVED} has nothing of the cluster")
    return 0


def print_drbd(_: Namespace) -> int:
    print(engines.drbd_resource(read_pair()), end="")
    return 0


def print_pacemaker(_: Namespace) -> int:
    print(engines.pacemaker_configuration(read_pair()))
    return 0
