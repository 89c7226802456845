# SPDX-License-Identifier: GPL-2.0
"""Reads the command line, and runs a command."""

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


def add_command(commands: Any, name: str, edit: Callable[[Change, Namespace], None] | None,
                text: str, *operands: str) -> ArgumentParser:
    parser = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
    parser.set_defaults(edit=edit)
    parser.add_argument("-n", "--dry-run", action="store_true", default=SUPPRESS,
                        help="say what the result would be, and change nothing")
    for operand in operands:
        parser.add_argument(operand.lower(), metavar=operand)
    return parser


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true",
                        help="the host has forgotten the disks that once had these LUN numbers")


def add_disk_commands(commands: Any) -> None:
    actions = commands.add_parser("disk", help="add, accept or remove a disk").add_subparsers(
        required=True)
    parser = add_command(actions, "add", disks.add, "export a block device, or a thin image file",
                         "NAME", "PATH")
    parser.add_argument("--size", help="of an image, such as 500G")
    parser.add_argument("--write-back", action="store_true",
                        help="answer writes from the cache, so that a power cut can lose them")
    add_command(actions, "accept", disks.accept,
                "take what is at a disk's path for that disk, as after a restore from a backup",
                "NAME")
    add_command(actions, "remove", disks.remove, "stop exporting a disk; its data stays", "NAME")
    parser = add_command(commands, "resize", disks.resize, "grow a disk, and tell its hosts",
                         "DISK")
    parser.add_argument("size", metavar="SIZE", nargs="?", help="by default, what it has grown to")
    parser = add_command(commands, "map", maps.map_disk, "give a disk to hosts", "DISK")
    parser.add_argument("hosts", metavar="HOST", nargs="+")
    parser.add_argument("--lun", metavar="N", help="the number that the hosts see")
    parser.add_argument("--read-only", action="store_true")
    add_force(parser)
    parser = add_command(commands, "unmap", maps.unmap_disk, "take a disk from hosts", "DISK")
    parser.add_argument("hosts", metavar="HOST", nargs="+")


def add_host_commands(commands: Any) -> None:
    actions = commands.add_parser("host", help="add or remove a host").add_subparsers(required=True)
    parser = add_command(actions, "add", hosts.add, "admit a host, with no disk yet", "NAME")
    parser.add_argument("gids", metavar="GID", nargs="*", default=[],
                        help="by default, choose among those that were lately refused")
    add_force(parser)
    add_command(actions, "remove", hosts.remove, "end a host's sessions, and forget it", "NAME")
    parser = add_command(commands, "limit", hosts.limit, "limit a host, over all of its paths",
                         "HOST")
    for option, (least, unit) in hosts.LIMITS.items():
        parser.add_argument(f"--{option}", metavar="N", help=f'{unit}: {least} or more, or "none"')
    add_command(commands, "block", hosts.block, "end a host's sessions, and keep its disks", "HOST")
    add_command(commands, "unblock", hosts.unblock, "admit a blocked host again", "HOST")


def add_maintenance_commands(commands: Any) -> None:
    add_command(commands, "drain", drain.drain, "move I/O away from a port, such as mlx5_0/1",
                "PORT")
    add_command(commands, "undrain", drain.undrain, "let a drained port serve again", "PORT")
    add_force(add_command(commands, "replace", replace.replace,
                          "give a new port, of the target or a host, all that an old one had",
                          "OLD", "NEW"))
    parser = add_command(commands, "restore", None, "export what is saved")
    parser.set_defaults(action=restore.restore)
    parser.add_argument("names", metavar="NAME", nargs="*", default=[],
                        help="only this disk or target")
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--missing", action="store_true",
                      help="the disks and targets that are not running")
    mode.add_argument("--boot", action="store_true",
                      help="everything, in place of all that runs; systemd does this")
    parser.add_argument("--wait", action="store_true",
                        help="go on until each missing disk has arrived; systemd does this")


def add_cluster_commands(commands: Any) -> None:
    actions = commands.add_parser("cluster", help="go from one gateway to two").add_subparsers(
        required=True)
    parser = add_command(actions, "create", None, "describe this gateway and a second one", "PEER")
    parser.set_defaults(action=cluster.create)
    parser.add_argument("gids", metavar="GID", nargs="+",
                        help="the peer's ports, in the order in which srptctl status lists ours")
    parser.add_argument("--state", metavar="DEVICE", required=True,
                        help="a small spare volume, for the reservations")
    storage = parser.add_mutually_exclusive_group(required=True)
    storage.add_argument("--drbd", metavar="ADDRESS", nargs=2,
                         help="replicate between these addresses: ours, and the peer's")
    storage.add_argument("--shared", action="store_true", help="both gateways reach the disks")
    parser.add_argument("--meta", metavar="DISK=DEVICE", action="append", default=[],
                        help="DRBD's metadata, if not in the disk's path with _meta added")
    parser.add_argument("--volume", metavar="DISK=DEVICE", action="append", default=[],
                        help="the block device that is to hold a disk, such as an image")
    for name, action, text in (
            ("drbd", cluster.print_drbd, "print DRBD's resource"),
            ("pacemaker", cluster.print_pacemaker, "print Pacemaker's resources"),
            ("release", cluster.release, "stop the single gateway, and leave it out of the boot")):
        add_command(actions, name, None, text).set_defaults(action=action)


def parse_arguments() -> Namespace:
    parser = Parser(prog="srptctl")
    parser.add_argument("--dry-run", action="store_true")
    commands = parser.add_subparsers(required=True)
    add_disk_commands(commands)
    add_host_commands(commands)
    add_maintenance_commands(commands)
    add_cluster_commands(commands)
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
