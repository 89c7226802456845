# SPDX-License-Identifier: GPL-2.0
"""The commands host add, host remove, limit, block and unblock."""

from argparse import Namespace

from . import hints, refusals
from .change import Change
from .config import Config, is_blocked
from .maps import admit_everywhere, complete_acl, mappings_of
from .status import Status
from .words import covers, gid_or_none, new_name, parse_gid, parse_limit, refuse

# The module's least value for each, and what it counts
LIMITS = {"iops": (20, "commands a second"), "mbps": (10, "MB/s"),
          "depth": (1, "commands at once")}
MAX_LIMIT = 10_000_000


def ask_for_gids(args: Namespace) -> None:
    """This comes before the lock is taken, since a person may be slow to answer."""
    # rtslib takes no dot in the name of a group of ACLs.
    args.name = new_name(args.name, "host", "_-")
    args.gids = [parse_gid(word) for text in args.gids for word in text.split(",") if word] \
        or refusals.choose(args.name)


def adopt(config: Config, name: str, wwn: str) -> None:
    """An ACL for one of the port's port IDs wins over that for its GID, so it is named too."""
    for _, acl in config.acls():
        if covers(wwn, acl["node_wwn"]) and not acl.get("tag"):
            acl["tag"] = name


def add(change: Change, args: Namespace) -> None:
    config, name = change.config, args.name
    change.forced = args.force
    if not args.gids and not config.acls_of(name):
        refuse(f"{name} has no port yet; give its GID, or let it try to log in and run this "
               "again. srptctl status prints the login command")
    for wwn in args.gids:
        adopt(config, name, wwn)
    for wwn in args.gids:
        config.check_unclaimed(wwn, name)
        change.check_not_logged_in(wwn, name)
    admit_everywhere(change, name, args.gids)
    for port, acl in config.acls_of(name):
        complete_acl(change, port, acl)
    disks = sorted({config.disks[disk]["name"] for disk, _ in mappings_of(config, name)})
    change.results.append(f"host {name} has " + (
        ", ".join(disks) or "no disk; srptctl map gives it one"))
    if disks:
        change.hints.append(lambda status: hints.how_to_log_in(status, name))


def note_demo_mode(change: Change, host: str) -> None:
    covered = [port.wwn for port, _ in change.config.acls_of(host)]
    for port in change.config.ports:
        if port.in_demo_mode and port.wwn not in covered:
            change.results.append(f"demo mode admits it to every LUN of {change.label(port)}")


def remove(change: Change, args: Namespace) -> None:
    """A GID stands for that port alone."""
    config, wwn = change.config, gid_or_none(args.name)
    host = config.host_or_none(args.name)
    if not host:
        change.results.append(f'there is no host "{args.name}"')
        return
    status = Status()
    for port, acl in config.acls_of(host):
        if not wwn or covers(wwn, acl["node_wwn"]):
            change.known.share(host, status.login_names(acl))
            port.acls.remove(acl)
    change.results.append(f"{wwn or host} has no ACL, and so no session and no reservation; "
                          "its disks stay")
    note_demo_mode(change, host)


def set_attribute(config: Config, host: str, name: str, value: int) -> None:
    for _, acl in config.acls_of(host):
        acl.setdefault("attributes", {})[name] = value


def limit(change: Change, args: Namespace) -> None:
    """A limit that is not given stays as it is. The strictest of a host's ACLs counts."""
    config, host, words = change.config, change.config.find_host(args.host), []
    change.only_shows = all(getattr(args, option) is None for option in LIMITS)
    if host.startswith("ib.") and len({acl["node_wwn"] for _, acl in config.acls_of(host)}) > 1:
        refuse("a limit needs a name for this host, to cover all of its paths; "
               f"give it one with srptctl host add, and its GID {host}")
    for option, (least, unit) in LIMITS.items():
        name, text = f"limit_{option}", getattr(args, option)
        if text is not None:
            set_attribute(config, host, name, parse_limit(text, f"--{option}", least, MAX_LIMIT))
        values = {acl.get("attributes", {}).get(name, 0) for _, acl in config.acls_of(host)} - {0}
        if values:
            words.append(f"{min(values)} {unit}")
    change.results.append(f"{host} is limited to {', '.join(words)}, over all of its paths"
                          if words else f"{host} has no limit")


def block(change: Change, args: Namespace) -> None:
    config, host = change.config, change.config.find_host(args.host)
    set_attribute(config, host, "blocked", 1)
    change.results.append(f"{host} is blocked: it has no session, and keeps its disks")
    note_demo_mode(change, host)


def unblock(change: Change, args: Namespace) -> None:
    config, host = change.config, change.config.find_host(args.host)
    if any(is_blocked(acl) for _, acl in config.acls_of(host)):
        change.hints.append(lambda status: hints.how_to_log_in(
            status, f"{host}, if it has given up trying"))
    set_attribute(config, host, "blocked", 0)
    change.results.append(f"{host} may log in")
