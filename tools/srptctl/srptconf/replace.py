# SPDX-License-Identifier: GPL-2.0
"""The command replace, for a port of a host or of the target."""

import copy
from argparse import Namespace

from . import hints
from .apply import module_file, open_acl
from .change import Change
from .config import Config, Json, Port, check_no_rival, host_of
from .drain import check_paths_remain, port_name, target_named
from .parts import key_of, without
from .reservations import has_demo_keys
from .words import GUID_DIGITS, command, covers, guid_of, is_port_id, refuse


def acls_of_port(config: Config, wwn: str) -> list[tuple[Port, Json]]:
    return [(port, acl) for port, acl in config.acls() if covers(wwn, acl["node_wwn"])]


def mapping_terms(acl: Json) -> dict[tuple[int, int, bool], Json]:
    return {(each["index"], each["tpg_lun"], bool(each.get("write_protect"))): each
            for each in acl["mapped_luns"]}


def inherit(change: Change, source: Port, acl: Json, port: Port, wwn: str) -> None:
    """Give a port an ACL like another. If it has one of that name, the two must agree."""
    if source.wwn not in change.config.dormant:
        module_file(open_acl((key_of(source), acl["node_wwn"])).path, "inherit")
    heir = port.acl_named(wwn)
    if not heir:
        heir = {"node_wwn": wwn, "mapped_luns": []}
        port.acls.append(heir)
    if heir.get("tag") not in (None, acl.get("tag")):
        refuse(f"{wwn} belongs to {heir['tag']} already")
    heir.update(copy.deepcopy(without(acl, "node_wwn", "mapped_luns")))
    wanted, own = mapping_terms(acl), mapping_terms(heir)
    if own.keys() - wanted.keys():
        refuse(f"{wwn} has other disks, LUN numbers or rights than {acl['node_wwn']} "
               f"on {change.label(port)}; unmap those first")
    heir["mapped_luns"] += [dict(mapping) for terms, mapping in wanted.items() if terms not in own]
    change.plan.heirs.append(((key_of(source), acl["node_wwn"]), (key_of(port), wwn)))


def renamed(name: str, old: str, new: str) -> str:
    """An ACL for a port ID keeps its extension."""
    return name[:-GUID_DIGITS] + guid_of(new) if name != old and is_port_id(name) else new


def replace_host_port(change: Change, old: str, new: str) -> None:
    found = acls_of_port(change.config, old)
    hosts = ", ".join(sorted({host_of(acl) for _, acl in found}))
    check_paths_remain(change, lambda _, acl: any(acl is each for _, each in found), only_live=True)
    for port, acl in found:
        inherit(change, port, acl, port, renamed(acl["node_wwn"], old, new))
        port.acls.remove(acl)
    for wwn, tag in sorted({(renamed(acl["node_wwn"], old, new), acl.get("tag") or "")
                            for _, acl in found}):
        host = host_of({"node_wwn": wwn, "tag": tag})
        change.config.check_unclaimed(wwn, host)
        change.check_not_logged_in(wwn, host)
    change.results.append(f"{new} has the name, disks and reservations that {old} had, of {hosts}")
    change.hints.append(lambda status: hints.how_to_log_in(status, hosts))


def move_lun(lun: Json, port: Port) -> None:
    """Saved reservations hold the LUN's number, so it must not change."""
    rivals = [other for other in port.luns
              if any(other[key] == lun[key] for key in ("index", "storage_object"))]
    if any(other[key] != lun[key] for other in rivals for key in ("index", "storage_object")):
        refuse(f"{port.wwn} has other LUNs than the old port; delete its target in targetcli")
    if not rivals:
        port.luns.append(dict(lun))


def replace_target_port(change: Change, source: Port, new: str) -> None:
    config = change.config
    rdma_port = change.rdma_port(new) or refuse(
        f"no port is named {new}; srptctl status lists the names")
    if source.wwn in config.dormant:
        refuse(f"{source.wwn} is saved, but not running; first run: "
               f"srptctl restore --missing {source.wwn}")
    check_paths_remain(change, lambda port, _: port.wwn == source.wwn, only_live=True)
    port = change.use_port(rdma_port)
    if source.in_demo_mode != port.in_demo_mode and (port.luns or port.acls):
        refuse("only one of the two ports is in demo mode")
    own = [disk for disk in port.write_back if port.lun_of(disk) and not source.lun_of(disk)]
    port.tpg.update(copy.deepcopy(without(source.tpg, "luns", "node_acls", "tag")))
    for disk in own:
        port.set_write_back(disk, True)
    for lun in source.luns:
        move_lun(lun, port)
    others = [acl for acl in port.acls if not source.acl_named(acl["node_wwn"])]
    for acl in source.acls:
        check_no_rival(acl["node_wwn"], host_of(acl), others)
        inherit(change, source, acl, port, acl["node_wwn"])
    check_no_demo_keys(change, source)
    config.data["targets"][:] = [target for target in config.data["targets"]
                                 if (target["fabric"], target["wwn"]) != ("srpt", source.wwn)]
    change.results.append(f"{rdma_port.label} has the LUNs, ACLs and reservations of {source.wwn}")
    if config.is_drained(port):
        change.results.append("it is drained too; to use it, run: "
                              + command("undrain", rdma_port.label))
    change.hints.append(lambda status: hints.how_to_log_in(status, "each host", rdma_port.label))


def check_no_demo_keys(change: Change, source: Port) -> None:
    """A host in demo mode has no ACL on the new port to inherit its key."""
    for lun in source.luns:
        disk = change.config.disks[lun["storage_object"]]
        if has_demo_keys(disk, source.wwn):
            refuse(f"hosts in demo mode have reservation keys on {disk['name']}, "
                   "and those can't be moved")


def replace(change: Change, args: Namespace) -> None:
    config, change.forced = change.config, args.force
    old, new = port_name(change, args.old), port_name(change, args.new)
    if covers(old, new):
        refuse("the old and the new port are the same")
    # On a machine that is its own host, a port that is still here is taken for the host's.
    source = target_named(change, old)
    if source and change.rdma_port(new) and not change.rdma_port(old):
        replace_target_port(change, source, new)
    elif acls_of_port(config, old):
        replace_host_port(change, old, new)
    elif source and not acls_of_port(config, new):
        replace_target_port(change, source, new)
    elif acls_of_port(config, new) or target_named(change, new):
        change.results.append(f"no host or target has the port {old}, and {new} is set up already")
    else:
        refuse(f"no host or target has the port {old}; srptctl status lists them")
