# SPDX-License-Identifier: GPL-2.0
"""The device or the image file behind a disk: whether it is free, and what it can do."""

import fcntl
import os
import re
import shlex
import signal
import struct
import subprocess
from pathlib import Path
from typing import Optional

import pyudev
from rtslib_fb import utils

from .config import Json, is_on_path
from .identity import attribute, file_system_type, sysfs_of, zvol_name
from .words import SECTOR, refuse, round_up

# The kernel gives out these names in the order in which disks are found.
FICKLE_NAME = re.compile(r"/dev/(sd[a-z]|vd[a-z]|xvd[a-z]|nvme\d|(dm-|zd|md|bcache|rbd)\d)\w*")
LASTING_LINKS = ("/dev/zvol/", "/dev/mapper/", "/dev/disk/by-id/", "/dev/disk/by-partuuid/")
# A host that overwrites a former physical volume would take its name away.
UNFIT_LINK = re.compile(",|/lvm-pv-uuid-")
SWAPS = Path("/proc/swaps")
FLOCK = struct.Struct("hhqqi4x")
# LIO keeps no more of an image's path.
MAX_PATH_BYTES = 255
DELEGATING = ("nfs", "nfs4", "cifs", "smb3")
CONTAINERS = {b"QFI\xfb": "qcow2", b"KDMV": "VMDK", b"vhdx": "VHDX"}


def device_at(path: Path) -> pyudev.Device:
    return pyudev.Devices.from_device_file(pyudev.Context(), str(path))


def device_size(path: Path) -> int:
    return device_at(path).attributes.asint("size") * SECTOR


def checked_path(text: str) -> Path:
    """Return a path that means the same disk after a reboot, if udev has made one."""
    path = Path(os.path.expanduser(text)).absolute()
    if path.is_block_device() and FICKLE_NAME.fullmatch(str(path)):
        links = sorted(device_at(path).device_links)
        path = Path(next((link for prefix in LASTING_LINKS for link in links
                          if link.startswith(prefix) and not UNFIT_LINK.search(link)), path))
    name = str(path)
    if "," in name or not name.isprintable() or name != name.strip():
        refuse(f'LIO can\'t take "{name}": a path must have no comma, no control character '
               "and no space at its end")
    if len(os.fsencode(name)) > MAX_PATH_BYTES:
        refuse(f"LIO can't take a path of more than {MAX_PATH_BYTES} bytes")
    return path


def is_same(a: Path, b: Path) -> bool:
    if a.is_block_device() and b.is_block_device():
        return a.stat().st_rdev == b.stat().st_rdev
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_not_locked(path: Path) -> None:
    """This opens it only for reading, since udev takes a writer for a change."""
    with path.open("rb") as file:
        found = fcntl.fcntl(file, fcntl.F_GETLK, FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    if FLOCK.unpack(found)[0] != fcntl.F_UNLCK:
        refuse(f"{path} is already in use: a program such as QEMU has locked it")


def is_open_for_writing(path: Path) -> Optional[bool]:
    """Return None if that is unknown.

    /proc lists no file of the kernel's, but a read lease is granted only if nobody writes.
    A network file system also denies it whenever the server has delegated nothing.
    """
    if not path.is_file():
        return None
    # A writer that comes meanwhile is announced by SIGIO.
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    with path.open("rb") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return None if file_system_type(file.fileno()) in DELEGATING else True
        except OSError:
            return None
    return False


def check_no_loop(path: Path) -> None:
    for loop in Path("/sys/block").glob("loop*/loop/backing_file"):
        if is_same(path, Path(os.fsdecode(loop.read_bytes()[:-1]))):
            refuse(f"{path} is already in use: /dev/{loop.parent.parent.name} holds it")


def volume_group_on(path: Path) -> Optional[str]:
    """LVM doubles each hyphen of a group's name, and puts a single one after it."""
    device = sysfs_of(path.stat().st_rdev)
    for holder in (*device.glob("holders/*"), *device.glob(f"{device.name}*/holders/*")):
        if attribute(holder, "dm/uuid").startswith("LVM-"):
            if name := re.match("(?:[^-]|--)+", attribute(holder, "dm/name")):
                return name[0].replace("--", "-")
    return None


def check_device_free(path: Path) -> None:
    check_not_locked(path)
    check_no_loop(path)
    if not utils.is_dev_in_use(path):
        return
    if group := volume_group_on(path):
        refuse(f"{path} is already in use: the volume group {group} is active on it; if that is "
               f"a host's, run: vgchange -an {shlex.quote(group)}")
    mounts = subprocess.check_output(["lsblk", "-nlo", "MOUNTPOINT", str(path)], text=True,
                                     errors="replace").strip().splitlines()
    refuse(f"{path} is already in use: " + (
        f"it is mounted on {mounts[0]}" if mounts else
        "a pool, an array, a volume group or a program holds it"))


def check_image_free(path: Path) -> None:
    check_no_loop(path)
    if SWAPS.exists() and str(path.resolve()) in SWAPS.read_text().split():
        refuse(f"{path} is already in use: it is swap space")
    check_not_locked(path)
    if is_open_for_writing(path):
        refuse(f"{path} is already in use: a program or a backstore has it open for writing")


def check_raw(path: Path) -> None:
    with path.open("rb") as file:
        if kind := CONTAINERS.get(file.read(4)):
            refuse(f"{path} is a {kind} image, and hosts would see the container; "
                   "convert it with qemu-img convert -O raw")


def why_absent(disk: Json) -> Optional[str]:
    """LIO would make an empty image in place of one that is absent."""
    if not is_on_path(disk):
        return None
    path = Path(disk["dev"])
    if not path.exists():
        return f"{path} is still absent"
    if not (device_size(path) if path.is_block_device() else path.stat().st_size):
        return f"{path} is 0 bytes long"
    return None


def check_free(path: Path) -> None:
    (check_device_free if path.is_block_device() else check_image_free)(path)


def can_unmap(path: Path) -> bool:
    if path.is_block_device():
        device = device_at(path)
        whole = device.parent if device.device_type == "partition" else device
        return bool(whole.attributes.asint("queue/discard_max_bytes"))
    # A file with no name asks the file system, and is gone even after a kill.
    try:
        probe = os.open(path.resolve().parent, os.O_TMPFILE | os.O_RDWR, 0o600)
    except OSError:
        return False
    with open(probe, "rb"):
        return not subprocess.call(["fallocate", "-p", "-l", "4096", f"/dev/fd/{probe}"],
                                   pass_fds=[probe], stderr=subprocess.DEVNULL)


def is_read_only(path: Path) -> bool:
    return device_at(path).attributes.asbool("ro")


def plan_growth(path: Path, size: int) -> tuple[int, Optional[list[str]]]:
    """Return the size that a volume would get, and the command, if it is one that can grow."""
    if name := zvol_name(sysfs_of(path.stat().st_rdev)):
        return size, ["zfs", "set", f"volsize={size}", name]
    device = device_at(path)
    if not device.attributes.get("dm/uuid", b"").startswith(b"LVM-"):
        return size, None
    volume = f"/dev/mapper/{device.attributes.asstring('dm/name')}"
    size = round_up(size, int(subprocess.check_output(
        ["lvs", "--noheadings", "--nosuffix", "--units=b", "-o", "vg_extent_size", volume])))
    return size, ["lvextend", "--quiet", f"--size={size}b", volume]
