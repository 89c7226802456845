# SPDX-License-Identifier: GPL-2.0
"""Backstores and LUNs that last for one case."""

import contextlib
import fcntl
import os
import struct
import subprocess
import tempfile
import uuid
from typing import Iterator

from bench import Bench
from fixture import TEST_UNIT_READY, Route, dmsetup, store, until
from srpinit import iu, scsi
from srpinit.channel import Channel

CORE = "/sys/kernel/config/target/core"
LUN = 2
MIB = 1 << 20
THIN = {"emulate_tpu": 1, "emulate_tpws": 1}
# The blocks in a chunk of thin_device()
CHUNK = 128
_FS_IOC_FIEMAP = 0xC020660B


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


def run(*words: str) -> str:
    return subprocess.check_output(words, text=True).strip()


@contextlib.contextmanager
def sparse_file(directory: str, size: int) -> Iterator[str]:
    with tempfile.NamedTemporaryFile(dir=directory) as file:
        file.truncate(size)
        yield file.name


@contextlib.contextmanager
def loop_over(path: str) -> Iterator[str]:
    device = run("losetup", "--find", "--show", path)
    try:
        yield device
    finally:
        run("losetup", "--detach", device)


@contextlib.contextmanager
def scratch_device(size: int) -> Iterator[str]:
    with sparse_file(tempfile.gettempdir(), size) as path, loop_over(path) as device:
        yield device


@contextlib.contextmanager
def thin_device(size: int, pool_size: int) -> Iterator[str]:
    """A volume of dm-thin, whose pool fails a write at once when it is full."""
    with (scratch_device(4 * MIB) as meta, scratch_device(pool_size) as data,
          dm_device("pool", f"0 {pool_size // scsi.BLOCK} thin-pool {meta} {data} {CHUNK} 0 "
                    "1 error_if_no_space") as pool):
        dmsetup("message", "pool", "0", "create_thin 0")
        with dm_device("thin", f"0 {size // scsi.BLOCK} thin {pool} 0") as device:
            yield device


def reload_table(name: str, table: str) -> None:
    subprocess.run(["dmsetup", "load", name], input=table, text=True, check=True)
    dmsetup("resume", "--nolockfs", name)


@contextlib.contextmanager
def ext4_on(device: str, block_size: int = 4096) -> Iterator[str]:
    run("mkfs.ext4", "-qF", "-b", str(block_size), "-E", "nodiscard", device)
    with tempfile.TemporaryDirectory() as directory:
        run("mount", "-t", "ext4", "-o", "noinit_itable", device, directory)
        try:
            yield directory
        finally:
            # The kernel closes a backstore's file a moment after the backstore has gone.
            until(lambda: not subprocess.call(["umount", "--quiet", directory]),
                  "the file system is unmounted")


def uncache(path: str) -> None:
    with open(path, "rb") as file:
        os.fdatasync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def place_of(path: str, offset: int) -> int:
    """Where a byte of a file is on its file system's device."""
    request = bytearray(struct.pack("=QQIII4x56x", offset, 1, 1, 0, 1))
    with open(path, "rb") as file:
        fcntl.ioctl(file, _FS_IOC_FIEMAP, request)
    extents, logical, physical = struct.unpack_from("=20xI8xQQ", request)
    assert extents, f"{path} has a hole at {offset}"
    return physical + offset - logical


def block_backstore(device: str, serial: str = "",
                    **attributes: int) -> contextlib.AbstractContextManager:
    return backstore(f"iblock_0/{os.path.basename(device)}", f"udev_path={device}", serial,
                     **attributes)


def file_backstore(path: str, options: str = "fd_buffered_io=1", serial: str = "",
                   **attributes: int) -> contextlib.AbstractContextManager:
    """For an image or a device. An fd_dev_size among @options overrides the image's size."""
    size = f"fd_dev_size={os.path.getsize(path)}," if os.path.isfile(path) else ""
    return backstore(f"fileio_0/{os.path.basename(path)}", f"fd_dev_name={path},{size}{options}",
                     serial, **attributes)


def device_under(path: str) -> str:
    """The directory in sysfs of the device that holds a file."""
    number = os.stat(path).st_dev
    return f"/sys/dev/block/{os.major(number)}:{os.minor(number)}"


def file_systems() -> dict[str, str]:
    """The directories that lib/filesystems.sh has mounted, by their names in a case."""
    return {name: os.environ[f"SRPT_{name.upper()}"] for name in ("ext4", "XFS")
            if f"SRPT_{name.upper()}" in os.environ}
