# SPDX-License-Identifier: GPL-2.0
"""doctor on images, ALUA and LUN numbers. doctor/disks.sh has real ones."""

import json
import os
from typing import Optional

from tree import (ACL, DISK, FABRIC, GID, LIO, PEER_ID, PORT, SAVED, SPARE_GUID, STATUS,
                  TPG, TreeTest, saved_config)

IMAGE = "srv/my disk.img"
SECOND_TPG = f"{FABRIC}/0x{GID[:16]}{SPARE_GUID}/tpgt_1"


class Images(TreeTest):
    def export_image(self, mode: str = "O_DSYNC", file: str = IMAGE) -> None:
        store = f"{LIO}/core/fileio_1/image"
        self.put(IMAGE, "data")
        self.add_backstore(store, f"TCM FILEIO ID: 0        File: /{file}  Size: 5  "
                           f"Mode: {mode} Async: 0", serial="1")
        self.link(f"{TPG}/lun/lun_1/x", store)

    def test_a_sound_image(self) -> None:
        self.export_image()
        self.doctor(0)
        self.expect("ok", "disks", f"/backstores/fileio/image is on /{IMAGE}")
        self.expect_only_ok("disks", "space")

    def opt_out(self, value: str) -> None:
        self.export_image("Buffered-WCE")
        self.put(f"{LIO}/core/fileio_1/image/attrib/emulate_write_cache", 1)
        self.put("sys/class/block/sdb/queue/write_cache", "write back")
        self.put(f"{TPG}/attrib/write_back", value)
        self.doctor(0)

    def test_a_cache_is_no_risk_by_itself(self) -> None:
        self.opt_out("none")
        self.expect_only_ok("disks")

    def test_a_disk_that_is_opted_out(self) -> None:
        self.opt_out("block/disk2,fileio/image,block/dis")
        self.expect("advice", "disks", "fileio/image is write-back", f"ib.{GID}", "power cut")
        self.expect("ok", "disks", "block/disk is on")

    def test_opting_all_out_concerns_those_with_a_cache(self) -> None:
        self.opt_out("all")
        self.expect("advice", "disks", "block/disk is write-back")
        self.put("sys/class/block/sdb/queue/write_cache", "write through")
        self.put(f"{LIO}/core/fileio_1/image/attrib/emulate_write_cache", 0)
        self.doctor(0)
        self.expect_only_ok("disks")

    def test_an_image_that_a_program_writes_to(self) -> None:
        self.export_image()
        self.put("proc/77/comm", "qemu")
        self.put("proc/77/fdinfo/3", "pos:\t0\nflags:\t0100000")
        (self.root / "proc/77/fd").mkdir()
        (self.root / "proc/77/fd/3").symlink_to(f"/{IMAGE}")
        self.doctor(0)
        self.put("proc/77/fdinfo/3", "pos:\t0\nflags:\t0100002")
        self.doctor(1)
        self.expect("error", "disks", "fileio/image has a second writer", "qemu (process 77)")

    def test_a_deleted_image(self) -> None:
        self.export_image()
        self.remove(IMAGE)
        self.doctor(1)
        self.expect("error", "disks", f"/{IMAGE} was deleted")

    def test_an_empty_image(self) -> None:
        self.export_image()
        os.truncate(self.root / IMAGE, 0)
        self.doctor(1)
        self.expect("error", "disks", "0 bytes long", cure=f"findmnt -T '/{IMAGE}'")

    def test_an_image_that_is_mounted_here(self) -> None:
        self.export_image()
        self.put("dev/loop3")
        self.put("sys/class/block/loop3/loop/backing_file", f"/{IMAGE}")
        self.doctor(0)
        self.expect("warning", "disks", "attached to /dev/loop3")
        self.put("proc/mounts", "/dev/loop3 /mnt ext4 rw 0 0")
        self.doctor(0)
        self.expect("warning", "disks", f"/{IMAGE} is mounted on /mnt")

    def test_a_device_that_is_mounted_under_another_name(self) -> None:
        self.put("dev/sdc")
        self.put("sys/class/block/sdc/size", 2048)
        self.link("dev/disk/by-id/wwn-1", "dev/sdc")
        self.export_image(file="dev/disk/by-id/wwn-1")
        self.put("proc/mounts", "/dev/sdc /mnt ext4 rw 0 0")
        self.doctor(0)
        self.expect("warning", "disks", "wwn-1 is mounted on /mnt")


class TextAttribute(TreeTest):
    def compare(self, running: str, saved: Optional[str]) -> None:
        config = saved_config()
        if saved:
            config["targets"][0]["tpgs"][0]["attributes"]["write_back"] = saved
        self.put(SAVED, json.dumps(config))
        self.put(f"{TPG}/attrib/write_back", running)
        self.doctor(0)
        self.assertEqual(len(json.loads(self.output("status", "--json"))["exports"]), 1)

    def test_a_file_from_before_the_attribute_has_its_default(self) -> None:
        self.compare("none", None)
        self.expect_only_ok()

    def test_it_is_compared_as_text(self) -> None:
        self.compare("block/a,fileio/b", "block/a,fileio/b")
        self.expect_only_ok()
        for running, saved in ("block/a", "block/b"), ("all", "none"), ("all", None):
            self.compare(running, saved)
            self.expect("warning", "saved", "has another write_back")


class Paths(TreeTest):
    def add_second_path(self, number: int = 0) -> None:
        self.put(f"{SECOND_TPG}/enable", 1)
        self.link(f"{SECOND_TPG}/lun/lun_5/x", DISK)
        self.link(f"{SECOND_TPG}/acls/0x{PEER_ID}/lun_{number}/x", f"{SECOND_TPG}/lun/lun_5")

    def set_state(self, lun: str, state: str) -> None:
        self.put(f"{lun}/alua_tg_pt_gp", "TG Port Alias: group\nTG Port Group ID: 1\n"
                 f"TG Port Primary Access State: {state}\nTG Port Primary Access Status: None")

    def test_one_active_path_is_enough(self) -> None:
        self.add_second_path()
        self.set_state(f"{TPG}/lun/lun_0", "Standby")
        self.set_state(f"{SECOND_TPG}/lun/lun_5", "Active/NonOptimized")
        self.doctor(0)
        self.expect_only_ok("paths")
        self.put(f"{DISK}/alua/group/alua_access_type", "Implicit")
        self.set_state(f"{SECOND_TPG}/lun/lun_5", "Unavailable")
        self.doctor(1)
        self.expect("error", "paths", "no path to /backstores/block/disk is active", "Standby",
                    cure=f"echo 0 > /{DISK}/alua/group/alua_access_state")

    def test_two_numbers_for_one_disk(self) -> None:
        self.add_second_path(number=3)
        self.doctor(0)
        self.expect("warning", "paths", f"is LUN 0 on ib.{GID}, but LUN 3 on")

    def test_a_disk_on_one_port_only(self) -> None:
        self.link(f"{TPG}/lun/lun_1/x", f"{LIO}/core/rd_mcp_0/lonely")
        self.doctor(0)
        self.expect_only_ok("paths")
        self.add_second_path()
        self.doctor(0)
        self.expect("warning", "paths", f"ramdisk/lonely is on ib.{GID} only")


class Stalls(TreeTest):
    def block(self, name: str) -> None:
        self.remove(name)
        os.mkfifo(self.root / name)

    def test_a_stall_in_configfs_is_reported_and_cured_by_nothing(self) -> None:
        self.remove(SAVED)
        self.block(f"{ACL}/lun_0/write_protect")
        self.doctor(1)
        self.expect("error", "configfs", f"/{ACL}/lun_0/write_protect does not answer")
        self.expect_no_cure("targetcli")
        status = json.loads(self.output("status", "--json"))
        self.assertEqual(status["stalled_path"], f"/{ACL}/lun_0/write_protect")
        self.assertEqual(status["initiators"][0]["port_id"], PEER_ID)

    def test_a_port_that_does_not_answer_is_not_taken_for_gone(self) -> None:
        self.block(f"{PORT}/gids/0")
        self.doctor(1)
        self.expect("error", "card", "gids/0 does not answer")
        self.expect_no_cure("replace")

    def test_a_module_that_does_not_answer(self) -> None:
        self.block(f"{STATUS}/sessions")
        self.assertIn("unknown: the module does not answer", self.output("status"))
