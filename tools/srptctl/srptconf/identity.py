# SPDX-License-Identifier: GPL-2.0
"""Tells which storage a path leads to, in words that outlast a rename and a reboot.

Paths and device numbers are given out again, so neither is part of an identity. Storage
that has nothing lasting has no identity, since a guess would keep a good disk from its hosts.
"""

import contextlib
import fcntl
import os
import re
import stat
import struct
import subprocess
from pathlib import Path
from typing import Optional

BLKZNAME, ZFS_NAME_BYTES = 0x8100127D, 256
FS_IOC_GETVERSION = 0x80087601
# These derive f_fsid from a UUID of their own. XFS and many others use the device's number.
LASTING_FSID = ("ext2", "ext3", "ext4", "btrfs", "zfs", "tmpfs")
# Each is a kind of identity, and the files of a device in sysfs that together give it.
ATTRIBUTES = (("dm", "dm/uuid"), ("md", "md/uuid"), ("bcache", "bcache/backing_dev_uuid"),
              ("rbd", "device/cluster_fsid device/pool_id device/image_id device/snap_id"),
              ("wwid", "wwid"), ("wwid", "device/wwid"),
              ("serial", "serial"), ("serial", "device/serial"))
PATIENCE_SECONDS = 20


def output_of(*words: str) -> str:
    """Return nothing if it fails. One that a suspended pool holds can't be waited for."""
    with contextlib.suppress(OSError):
        child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                 text=True, errors="replace")
        try:
            output = child.communicate(timeout=PATIENCE_SECONDS)[0]
            return "" if child.returncode else output.strip()
        except subprocess.TimeoutExpired:
            child.kill()
    return ""


def attribute(device: Path, name: str) -> str:
    try:
        return os.fsdecode((device / name).read_bytes()).removesuffix("\n")
    except OSError:
        return ""


def sysfs_of(number: int) -> Path:
    return Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()


def node_of(device: Path) -> Path:
    return Path("/dev", device.name.replace("!", "/"))


def probe(device: Path, tag: str) -> str:
    return output_of("blkid", "--probe", "--output=value", f"--match-tag={tag}",
                     str(node_of(device)))


def zvol_name(device: Path) -> Optional[str]:
    """The driver knows the present name, where udev's links may lag behind a rename."""
    if not re.fullmatch(r"zd\d+", device.name):
        return None
    with node_of(device).open("rb") as file:
        return os.fsdecode(fcntl.ioctl(file, BLKZNAME, bytes(ZFS_NAME_BYTES)).split(b"\0")[0])


def of_partition(device: Path) -> Optional[str]:
    """Its start says which blocks it has, whatever becomes of its number or its size."""
    if whole := of_device(device.parent):
        return f"{whole}+{int(attribute(device, 'start')) * 512}"
    uuid = probe(device, "PART_ENTRY_UUID")
    return f"partuuid:{uuid}" if uuid else None


def of_device(device: Path) -> Optional[str]:
    if (device / "partition").exists():
        return of_partition(device)
    if file := attribute(device, "loop/backing_file"):
        below, offset = identity_of(file), int(attribute(device, "loop/offset"))
        return f"{below}+{offset}" if below and offset else below
    if name := zvol_name(device):
        guid = output_of("zfs", "get", "-Hpo", "value", "guid", name)
        return f"zvol:{guid}" if guid.isdigit() else None
    for kind, names in ATTRIBUTES:
        values = [" ".join(attribute(device, name).split()) for name in names.split()]
        # An array with no superblock has a UUID of zeros.
        if all(values) and "".join(values).strip("0-"):
            # cryptsetup ends a UUID with the name under which the volume was opened.
            return re.sub(r"^(dm:CRYPT-LUKS\d-\w+)-.*", r"\1", f"{kind}:{':'.join(values)}")
    return None


def file_system_type(descriptor: int) -> str:
    mount = Path(f"/proc/self/fdinfo/{descriptor}").read_text().split("mnt_id:")[1].split()[0]
    return next((line.split(b" - ")[1].split()[0].decode()
                 for line in Path("/proc/self/mountinfo").read_bytes().splitlines()
                 if line.startswith(f"{mount} ".encode())), "")


def file_system_of(descriptor: int) -> str:
    kind = file_system_type(descriptor)
    if kind in LASTING_FSID:
        return f"{os.fstatvfs(descriptor).f_fsid % (1 << 64):016x}"
    return probe(sysfs_of(os.fstat(descriptor).st_dev), "UUID") if kind == "xfs" else ""


def generation_of(descriptor: int) -> int:
    """It tells a new file from the deleted one whose inode number it has got."""
    try:
        return struct.unpack("Q", fcntl.ioctl(descriptor, FS_IOC_GETVERSION, bytes(8)))[0]
    except OSError:
        return 0


def of_image(path: Path) -> Optional[str]:
    with path.open("rb") as file:
        descriptor = file.fileno()
        if not (system := file_system_of(descriptor)):
            return None
        return f"file:{system}:{os.fstat(descriptor).st_ino}:{generation_of(descriptor)}"


def identity_of(path: "str | Path") -> Optional[str]:
    """Return None also if the path leads nowhere. A loop device is the same as its file."""
    try:
        status = os.stat(path)
        if stat.S_ISBLK(status.st_mode):
            return of_device(sysfs_of(status.st_rdev))
        return of_image(Path(path)) if stat.S_ISREG(status.st_mode) else None
    except (OSError, ValueError):
        return None
