# SPDX-License-Identifier: GPL-2.0
"""What a thin disk reports of itself, and of its blocks."""

import os
from typing import Callable

from bench import Bench, case, cases
from disk_checks import all_mapped, reports_thin, shows_holes
from fixture import same, setting
from srpinit import scsi
from srpinit.scsi import BLOCK
from units import HOLE, MAPPED, served, served_image
from volumes import (MIB, THIN, block_backstore, device_under, ext4_on, file_backstore,
                     file_systems, scratch_device, thin_device)

EXT4 = file_systems()["ext4"]
DEVICES = {"a block backstore": block_backstore, "fileio": file_backstore}
PAGE = 4096
MOST_DESCRIPTORS = 64


@cases("an image on {} is thin, reads zeros from its holes, and says where they are",
       file_systems())
def image(bench: Bench, directory: str) -> None:
    with served_image(bench, directory, 4 * MIB) as (unit, _):
        reports_thin(unit, zeros=True, physical_block=PAGE)
        shows_holes(unit)


@cases("{} alone makes an image thin", {"emulate_tpu": "emulate_tpws",
                                        "emulate_tpws": "emulate_tpu"})
def one_attribute(bench: Bench, other: str) -> None:
    with served_image(bench, EXT4, MIB, **{other: 0}) as (unit, _):
        reports_thin(unit, zeros=True, physical_block=PAGE)
        same(unit.extents(0), [(0, unit.blocks, HOLE)])


@case("an image that is not exported as thin claims nothing, and is all mapped")
def thick(bench: Bench) -> None:
    with served_image(bench, EXT4, MIB, emulate_tpu=0, emulate_tpws=0) as (unit, _):
        same((unit.vpd(0xB2)[6] & 7, unit.fetch(scsi.read_capacity(32), 32)[14] >> 6), (0, 0))
        all_mapped(unit)


@case("GET LBA STATUS gives up to 64 descriptors at a time, and a host can walk the rest")
def many_holes(bench: Bench) -> None:
    blocks = PAGE // BLOCK
    with served_image(bench, EXT4, 100 * PAGE) as (unit, path):
        with open(path, "r+b", buffering=0) as file:
            for page in range(0, 100, 2):
                os.pwrite(file.fileno(), b"\1" * PAGE, page * PAGE)
        expected = [(page * blocks, blocks, HOLE if page % 2 else MAPPED) for page in range(100)]
        assert len(unit.lba_status(0, room=100)) <= MOST_DESCRIPTORS
        same(unit.extents(0), expected)


@case("what a short image lacks is a hole, and reads as zeros")
def short_image(bench: Bench) -> None:
    with served_image(bench, EXT4, MIB // 2, f"fd_dev_size={MIB}") as (unit, path):
        data = unit.fill(0, MIB // 2)
        same(unit.extents(0), [(0, 1024, MAPPED), (1024, 1024, HOLE)])
        unit.holds(0, data + bytes(MIB // 2))
        unit.holds(unit.blocks - 1, bytes(BLOCK))
        same(os.path.getsize(path), MIB // 2)


@case("an image's physical block is that of its file system, if that is smaller")
def small_blocks(bench: Bench) -> None:
    with (scratch_device(4 * MIB) as device, ext4_on(device, 1024) as directory,
          served_image(bench, directory, MIB) as (unit, _)):
        reports_thin(unit, zeros=True, physical_block=1024)


@case("an image rotates only if the device of its file system does")
def rotation(bench: Bench) -> None:
    for rotates in 0, 1:
        with (setting(f"{device_under(EXT4)}/queue/rotational", rotates),
              served_image(bench, EXT4, MIB) as (unit, _)):
            same(unit.vpd(0xB1)[4:6] == b"\0\1", not rotates)


@cases("dm-thin under {} is thin and all mapped, and promises no zeros though it is told to",
       DEVICES)
def thin_volume(bench: Bench, backstore: Callable) -> None:
    with (thin_device(4 * MIB, MIB) as device,
          served(bench, backstore(device, **THIN, unmap_zeroes_data=1)) as (unit,)):
        reports_thin(unit, zeros=False, physical_block=BLOCK)
        all_mapped(unit)


@case("a disk with physical blocks of 32 KiB reports 4 KiB, and an optimal transfer that fits")
def large_blocks(bench: Bench) -> None:
    with served(bench, block_backstore(os.environ["SRPT_DEBUG_DISK"], **THIN)) as (unit,):
        reports_thin(unit, zeros=False, physical_block=PAGE)
