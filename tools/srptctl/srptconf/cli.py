# SPDX-License-Identifier: GPL-2.0
"""Reads the command line, and runs a verb."""

from __future__ import annotations

import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any, Callable, NoReturn

from . import cluster, disks, drain, hosts, maps, replace, restore
from .change import Change
from .commit import FAILURES, REFUSED, exclusively
from .gateway_change import change_gateway
from .pair import DESCRIPTION, JOURNAL
from .words import command, complain, refuse

INTERRUPTED = 130


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        refuse(f"{message}; try: {self.prog} --help")


def add_verb(verbs: Any, name: str, edit: Callable[[Change, Namespace], None] | None, text: str,
             *operands: str) -> ArgumentParser:
    parser = verbs.add_parser(name, help=text, description=text, allow_abbrev=False)
    parser.set_defaults(edit=edit)
    parser.add_argument("-n", "--dry-run", action="store_true", default=SUPPRESS,
                        help="say what the result would be, and change nothing")
    for operand in operands:
        parser.add_argument(operand.lower(), metavar=operand)
    return parser


def add_force(verb: ArgumentParser) -> None:
    verb.add_argument("--force", action="store_true",
                      help="the host has forgotten the disks that once had these LUN numbers")


def add_disk_verbs(verbs: Any) -> None:
    actions = verbs.add_parser("disk", help="add, accept or remove a disk").add_subparsers(
        required=True)
    verb = add_verb(actions, "add", disks.add, "export a block device, or a thin image file",
                    "NAME", "PATH")
    verb.add_argument("--size", help="of an image, such as 500G")
    verb.add_argument("--write-back", action="store_true",
                      help="answer writes from the cache, so that a power cut can lose them")
    add_verb(actions, "accept", disks.accept,
             "take what is at a disk's path for that disk, as after a restore from a backup",
             "NAME")
    add_verb(actions, "remove", disks.remove, "stop exporting a disk; its data stays", "NAME")
    verb = add_verb(verbs, "resize", disks.resize, "grow a disk, and tell its hosts", "DISK")
    verb.add_argument("size", metavar="SIZE", nargs="?", help="by default, what it has grown to")
    verb = add_verb(verbs, "map", maps.map_disk, "give a disk to hosts", "DISK")
    verb.add_argument("hosts", metavar="HOST", nargs="+")
    verb.add_argument("--lun", metavar="N", help="the number that the hosts see")
    verb.add_argument("--read-only", action="store_true")
    add_force(verb)
    verb = add_verb(verbs, "unmap", maps.unmap_disk, "take a disk from hosts", "DISK")
    verb.add_argument("hosts", metavar="HOST", nargs="+")


def add_host_verbs(verbs: Any) -> None:
    actions = verbs.add_parser("host", help="add or remove a host").add_subparsers(required=True)
    verb = add_verb(actions, "add", hosts.add, "admit a host, with no disk yet", "NAME")
    verb.add_argument("gids", metavar="GID", nargs="*", default=[],
                      help="by default, choose among those that were lately refused")
    add_force(verb)
    add_verb(actions, "remove", hosts.remove, "end a host's sessions, and forget it", "NAME")
    verb = add_verb(verbs, "limit", hosts.limit, "limit a host, over all of its paths", "HOST")
    for option, (least, unit) in hosts.LIMITS.items():
        verb.add_argument(f"--{option}", metavar="N", help=f'{unit}: {least} or more, or "none"')
    add_verb(verbs, "block", hosts.block, "end a host's sessions, and keep its disks", "HOST")
    add_verb(verbs, "unblock", hosts.unblock, "admit a blocked host again", "HOST")


def add_maintenance_verbs(verbs: Any) -> None:
    add_verb(verbs, "drain", drain.drain, "move I/O away from a port, such as mlx5_0/1", "PORT")
    add_verb(verbs, "undrain", drain.undrain, "let a drained port serve again", "PORT")
    add_force(add_verb(verbs, "replace", replace.replace,
                       "give a new port, of the target or a host, all that an old one had",
                       "OLD", "NEW"))
    verb = add_verb(verbs, "restore", None, "export what is saved")
    verb.set_defaults(action=restore.restore)
    verb.add_argument("names", metavar="NAME", nargs="*", default=[],
                      help="only this disk or target")
    mode = verb.add_mutually_exclusive_group(required=True)
    mode.add_argument("--missing", action="store_true",
                      help="the disks and targets that are not running")
    mode.add_argument("--boot", action="store_true",
                      help="everything, in place of all that runs; systemd does this")
    verb.add_argument("--wait", action="store_true",
                      help="go on until each missing disk has arrived; systemd does this")


def add_cluster_verbs(verbs: Any) -> None:
    actions = verbs.add_parser("cluster", help="go from one gateway to two").add_subparsers(
        required=True)
    verb = add_verb(actions, "create", None, "describe this gateway and a second one", "PEER")
    verb.set_defaults(action=cluster.create)
    verb.add_argument("gids", metavar="GID", nargs="+",
                      help="the peer's ports, in the order in which srptctl status lists ours")
    verb.add_argument("--state", metavar="DEVICE", required=True,
                      help="a small spare volume, for the reservations")
    storage = verb.add_mutually_exclusive_group(required=True)
    storage.add_argument("--drbd", metavar="ADDRESS", nargs=2,
                         help="replicate between these addresses: ours, and the peer's")
    storage.add_argument("--shared", action="store_true", help="both gateways reach the disks")
    verb.add_argument("--meta", metavar="DISK=DEVICE", action="append", default=[],
                      help="DRBD's metadata, if not in the disk's path with _meta added")
    verb.add_argument("--volume", metavar="DISK=DEVICE", action="append", default=[],
                      help="the block device that is to hold a disk, such as an image")
    for name, action, text in (
            ("drbd", cluster.print_drbd, "print DRBD's resource"),
            ("pacemaker", cluster.print_pacemaker, "print Pacemaker's resources"),
            ("release", cluster.release, "stop the single gateway, and leave it out of the boot")):
        add_verb(actions, name, None, text).set_defaults(action=action)


def parse_arguments() -> Namespace:
    parser = Parser(prog="srptctl")
    parser.add_argument("--dry-run", action="store_true")
    verbs = parser.add_subparsers(required=True)
    add_disk_verbs(verbs)
    add_host_verbs(verbs)
    add_maintenance_verbs(verbs)
    add_cluster_verbs(verbs)
    args = parser.parse_args()
    args.command = command(*sys.argv[1:])
    return args


def run(args: Namespace) -> int:
    if os.geteuid():
        refuse("this needs root's privileges")
    if not args.edit:
        return args.action(args)
    if args.edit is hosts.add:
        hosts.ask_for_gids(args)
    with exclusively(args.dry_run):
        if DESCRIPTION.exists():
            return change_gateway(args)
        change = Change(args.command)
        args.edit(change, args)
        return change.finish(args.dry_run)


def main() -> int:
    try:
        return run(parse_arguments())
    except FAILURES as error:
        complain(str(error))
        return REFUSED
    except KeyboardInterrupt:
        complain("the change goes on in the background" if JOURNAL.exists() else "interrupted")
        return INTERRUPTED
