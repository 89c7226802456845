# SPDX-License-Identifier: GPL-2.0
"""Backstores, and the devices under them. Each has a new name, and none is removed."""

import contextlib
import os
import subprocess
from pathlib import Path
from typing import Iterator

LIO = Path("/sys/kernel/config/target")
VOLATILE = Path("/sys/kernel/debug/volatile_disk")
BLOCK = 512
SIZE = 1 << 20


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True,
                          env=os.environ | {"DM_DISABLE_UDEV": "1"}).stdout.strip()


def new_name() -> str:
    return os.urandom(4).hex()


def aptpl_directory() -> Path:
    return Path((LIO / "dbroot").read_text().strip()) / "pr"


def load_modules() -> None:
    run("modprobe", "-a", "tcm_loop", "target_core_iblock", "target_core_file", "target_core_user",
        "dm-zero", "dm-delay", "loop", "brd")
    run("modprobe", "sg", "allow_dio=1")
    run("modprobe", "volatile_disk", "size_mb=4", "fua=0,0,0,0")
    aptpl_directory().mkdir(parents=True, exist_ok=True)


def backstore(kind: str, control: str, serial: str = "", **attributes: int) -> Path:
    path = LIO / "core" / f"{kind}_0" / new_name()
    path.mkdir(parents=True)
    (path / "control").write_text(control)
    (path / "enable").write_text("1")
    (path / "wwn/vpd_unit_serial").write_text(serial or path.name)
    for name, value in attributes.items():
        (path / "attrib" / name).write_text(str(value))
    return path


def image(size: int = SIZE, serial: str = "", **attributes: int) -> Path:
    return backstore("fileio", f"fd_dev_name=/tmp/{new_name()},fd_dev_size={size}", serial,
                     **attributes)


def iblock(device: str, **attributes: int) -> Path:
    return backstore("iblock", f"udev_path={device}", "", **attributes)


def fileio(device: str, options: str = "") -> Path:
    return backstore("fileio", f"fd_dev_name={device},{options}")


def loop_device() -> str:
    path = Path("/tmp", new_name())
    path.write_bytes(bytes(SIZE))
    return run("losetup", "--find", "--show", path)


class Mapper:
    """A device of device-mapper, which can stall or fail"""

    def __init__(self, target: str = "zero") -> None:
        self.name = new_name()
        self.path = f"/dev/mapper/{self.name}"
        run("dmsetup", "create", self.name, "--table", f"0 {SIZE // BLOCK} {target}")

    def become(self, target: str) -> None:
        run("dmsetup", "reload", self.name, "--table", f"0 {SIZE // BLOCK} {target}")
        run("dmsetup", "resume", "--nolockfs", self.name)

    @contextlib.contextmanager
    def stalled(self) -> Iterator[None]:
        run("dmsetup", "suspend", "--nolockfs", self.name)
        try:
            yield
        finally:
            run("dmsetup", "resume", self.name)


def medium(volatile: str) -> bytes:
    """The first block of a volatile disk, as a power cut would leave it"""
    with open(VOLATILE / volatile / "medium", "rb") as file:
        return file.read(BLOCK)
