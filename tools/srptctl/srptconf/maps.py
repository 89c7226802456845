# SPDX-License-Identifier: GPL-2.0
"""The commands map and unmap, and how a host comes to have the same disks on every port."""

from argparse import Namespace
from typing import Iterable, Iterator, Optional

from . import hints
from .change import Change
from .config import Config, Json, Port, first_free, host_of
from .known_luns import MAX_LUN
from .status import Status
from .words import command, plain, refuse


def mappings_of(config: Config, host: str) -> Iterator[tuple[str, Json]]:
    for port, acl in config.acls_of(host):
        yield from port.mappings(acl)


def put_mapping(config: Config, port: Port, acl: Json, disk: str, like: Json) -> bool:
    """Return false where a new LUN would reach every host, through demo mode."""
    if port.in_demo_mode and not port.lun_of(disk):
        return False
    tpg_lun = config.offer(port, disk)["index"]
    if mapping := dict(port.mappings(acl)).get(disk):
        mapping["write_protect"] = like["write_protect"]
    else:
        acl["mapped_luns"].append({"index": like["index"], "tpg_lun": tpg_lun,
                                   "write_protect": like.get("write_protect", False)})
    return True


def complete_acl(change: Change, port: Port, acl: Json) -> None:
    """Give an ACL the limits, the block and the disks that its host has elsewhere."""
    config, host = change.config, host_of(acl)
    for _, other in config.acls_of(host):
        for name, value in other.get("attributes", {}).items():
            if value and not acl.get("attributes", {}).get(name):
                acl.setdefault("attributes", {})[name] = value
    numbers = {disk: mapping["index"] for disk, mapping in port.mappings(acl)}
    # Where the others differ, read-only wins.
    for disk, like in sorted(mappings_of(config, host),
                             key=lambda item: not item[1].get("write_protect")):
        if disk in numbers:
            continue
        if like["index"] in numbers.values():
            change.results.append(f"{host} lacks {disk} on {change.label(port)}, "
                                  f"where its LUN {like['index']} is another disk")
        elif put_mapping(config, port, acl, disk, like):
            numbers[disk] = like["index"]


def add_acl(change: Change, port: Port, wwn: str, host: str) -> None:
    """A tag has no dot, so a host whose name has one has no tag."""
    change.config.check_unclaimed(wwn, host)
    acl: Json = {"node_wwn": wwn, "mapped_luns": []}
    if not host.startswith("ib."):
        acl["tag"] = host
    port.acls.append(acl)
    # Until now, demo mode has shown the host each LUN under the TPG's number.
    for lun in port.luns if port.in_demo_mode else ():
        change.known.note_disk(acl, lun["index"], change.config.disks[lun["storage_object"]])
    complete_acl(change, port, acl)


def admit_everywhere(change: Change, host: str, more: Iterable[str] = ()) -> None:
    config = change.config
    ports = change.use_all_ports()
    for wwn in sorted({*more, *(acl["node_wwn"] for _, acl in config.acls_of(host))}):
        lacking = [port for port in ports if not port.acl_named(wwn)]
        for port in lacking:
            add_acl(change, port, wwn, host)
        if lacking:
            change.results.append(f"{host} may log in from {wwn} to {change.labels(lacking)}")


def parse_lun(text: str) -> int:
    word = plain(text)
    if not (word.isascii() and word.isdigit() and len(word) < 9 and int(word) <= MAX_LUN):
        refuse(f'--lun takes a number from 0 to {MAX_LUN}, not "{text}"')
    return int(word)


def number_for_all(change: Change, disk: str, hosts: list[str]) -> int:
    """ESXi wants a shared disk at one number, so one that the disk has already is best."""
    config, entry = change.config, change.config.disks[disk]
    used = {mapping["index"] for host in hosts for its, mapping in mappings_of(config, host)
            if its != disk}
    acls = [acl for host in hosts for _, acl in config.acls_of(host)]
    barred = used | change.known.barred(acls, entry)
    # A number that the hosts know, and that is not barred, was this disk's.
    choices = [*(mapping["index"] for _, mapping in config.mappings_to(disk)),
               *sorted(change.known.of(acls)), first_free(barred)]
    number = next(number for number in choices if number not in barred)
    if number > MAX_LUN >= first_free(used):
        refuse(f"every LUN from 0 to {MAX_LUN} is in use, or may still be known as another disk; "
               f"ask for --lun {first_free(used)} to see how to make the hosts forget that one")
    return number


def number_for(config: Config, disk: str, host: str, wanted: Optional[int], default: int) -> int:
    mappings = list(mappings_of(config, host))
    own = {mapping["index"] for its, mapping in mappings if its == disk}
    number = min(own, default=default) if wanted is None else wanted
    if own - {number}:
        refuse(f"{host} has {disk} as LUN {max(own - {number})}; to renumber it, first run: "
               + command("unmap", "--", disk, host))
    for its, mapping in mappings:
        if mapping["index"] == number and its != disk:
            refuse(f"LUN {number} of {host} is {its} already")
    if number > MAX_LUN:
        refuse(f"no LUN from 0 to {MAX_LUN} is free on all of these hosts")
    return number


def map_to_host(change: Change, disk: str, host: str, like: Json) -> None:
    config, name = change.config, change.config.disks[disk]["name"]
    ports = [port for port, acl in config.acls_of(host)
             if put_mapping(config, port, acl, disk, like)]
    if not ports:
        refuse(f"every port is in demo mode, where any host would get {name}; "
               "set generate_node_acls=0 in targetcli")
    change.results.append(f"{host} has {name} as LUN {like['index']}, "
                          f"read-{'only' if like['write_protect'] else 'write'}, "
                          f"through {change.labels(ports)}")


def how_to_use(status: Status, config: Config, disk: str, hosts: list[str]) -> Iterator[str]:
    yield from hints.how_to_find(status, config, hosts)
    if wwid := status.wwid(config, disk):
        yield f"Linux calls the disk /dev/disk/by-id/scsi-3{wwid}, and ESXi naa.{wwid}"


def find_hosts(config: Config, texts: list[str]) -> list[str]:
    return list(dict.fromkeys(map(config.find_host, texts)))


def map_disk(change: Change, args: Namespace) -> None:
    config = change.config
    disk, hosts = config.find_disk(args.disk), find_hosts(config, args.hosts)
    wanted = None if args.lun is None else parse_lun(args.lun)
    change.forced = args.force
    for host in hosts:
        admit_everywhere(change, host)
    chooses = wanted is None and set(hosts) - set(config.hosts_with(disk))
    default = number_for_all(change, disk, hosts) if chooses else 0
    for host in hosts:
        number = number_for(config, disk, host, wanted, default)
        map_to_host(change, disk, host, {"index": number, "write_protect": args.read_only})
    writers = {host for host, mapping in config.mappings_to(disk)
               if not mapping.get("write_protect")}
    if len(writers) > 1:
        change.results.append(f"{len(writers)} hosts can write to it, which corrupts any file "
                              "system but a cluster's")
    if disk in config.dormant:
        change.results.append("the disk is absent, and is mapped when it arrives")
    else:
        change.hints.append(lambda status: how_to_use(status, config, disk, hosts))


def unmap_disk(change: Change, args: Namespace) -> None:
    config = change.config
    disk, hosts = config.find_disk(args.disk), find_hosts(config, args.hosts)
    losers = [host for host in config.hosts_with(disk) if host in hosts]
    for host in hosts:
        for port, acl in config.acls_of(host):
            port.unmap(acl, disk)
        change.results.append(f"{host} does not have {config.disks[disk]['name']}")
    if losers and disk not in config.dormant:
        change.hints.append(lambda status: hints.how_to_forget(status.wwid(config, disk), losers))
