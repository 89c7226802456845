# SPDX-License-Identifier: GPL-2.0
"""Backstores and LUNs that last for one case."""

import contextlib
import os
import uuid
from typing import Iterator

from bench import Bench
from fixture import TEST_UNIT_READY, Route, dmsetup, store, until
from srpinit import iu, scsi
from srpinit.channel import Channel

CORE = "/sys/kernel/config/target/core"
LUN = 2


@contextlib.contextmanager
def dm_device(name: str, table: str) -> Iterator[str]:
    dmsetup("create", name, "--table", table)
    try:
        yield "/dev/" + dmsetup("info", name, "-c", "--noheadings", "-o", "blkdevname")
    finally:
        dmsetup("remove", "--retry", name)


@contextlib.contextmanager
def backstore(name: str, control: str, serial: str = "", **attributes: int) -> Iterator[str]:
    """@name is such as iblock_0/disk."""
    path = f"{CORE}/{name}"
    os.makedirs(path)
    try:
        store(f"{path}/control", control)
        store(f"{path}/enable", 1)
        store(f"{path}/wwn/vpd_unit_serial", serial or uuid.uuid4())
        for attribute, value in attributes.items():
            store(f"{path}/attrib/{attribute}", value)
        yield path
    finally:
        os.rmdir(path)


@contextlib.contextmanager
def link(directory: str, target: str) -> Iterator[str]:
    os.mkdir(directory)
    os.symlink(target, f"{directory}/link")
    try:
        yield directory
    finally:
        os.unlink(f"{directory}/link")
        os.rmdir(directory)


@contextlib.contextmanager
def exported(route: Route, login: iu.Login, path: str, *luns: int) -> Iterator[None]:
    """Give a host a backstore, under each of these numbers."""
    with contextlib.ExitStack() as stack:
        tpg_lun = stack.enter_context(link(f"{route.tpg}/lun/lun_{luns[0]}", path))
        for lun in luns:
            stack.enter_context(link(f"{route.acl_of(login)}/lun_{lun}", tpg_lun))
        yield


def settle(channel: Channel, *luns: int) -> None:
    """Take the unit attentions that a change of mappings has left."""
    for lun in 0, 1, *luns:
        until(lambda: channel.execute(TEST_UNIT_READY._replace(lun=lun)).status == scsi.GOOD,
              f"LUN {lun} is ready")


@contextlib.contextmanager
def disk(bench: Bench, name: str, control: str, **attributes: int) -> Iterator[Channel]:
    """A new host, which has a new backstore as LUN."""
    channel = bench.route.login()
    with (backstore(name, control, **attributes) as path,
          exported(bench.route, channel.login, path, LUN)):
        settle(channel, LUN)
        yield channel
