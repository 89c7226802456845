# SPDX-License-Identifier: GPL-2.0
"""doctor on the ways in which a write lands on the wrong disk.

doctor/misplaced.sh and doctor/zfs.sh have real devices, and paste the cures.
"""

import json

from tree import DISK, LIO, SAVED, TPG, TreeTest, saved_config

BLOCK = "sys/class/block"


class DevicesTest(TreeTest):
    def add_device(self, name: str, sectors: int = 2048, parent: str = "") -> str:
        directory = f"{BLOCK}/{name}"
        if parent:
            self.put(f"{BLOCK}/{parent}/{name}/partition", 1)
            self.link(directory, f"{BLOCK}/{parent}/{name}")
        self.put(f"dev/{name}")
        self.put(f"{directory}/size", sectors)
        return directory

    def add_loop(self, name: str, file: str, offset: int = 0) -> None:
        self.write(f"{self.add_device(name)}/loop", backing_file=f"/{file}", offset=offset)

    def add_map(self, name: str, below: str, /, **files: str) -> None:
        self.write(f"{self.add_device(name)}/dm", **files)
        self.link(f"{BLOCK}/{name}/slaves/{below}", f"{BLOCK}/{below}")
        self.link(f"{BLOCK}/{below}/holders/{name}", f"{BLOCK}/{name}")

    def export(self, name: str, path: str, serial: str = "") -> None:
        number = len(list((self.root / TPG / "lun").iterdir()))
        if path.startswith("dev/"):
            store = f"{LIO}/core/iblock_0/{name}"
            info = f"iBlock device: {path[4:]}  UDEV PATH: /{path}  readonly: 0"
        else:
            store = f"{LIO}/core/fileio_0/{name}"
            info = f"TCM FILEIO ID: 0        File: /{path}  Size: 5  Mode: O_DSYNC Async: 0"
        self.add_backstore(store, info, serial or str(number))
        self.link(f"{TPG}/lun/lun_{number}/x", store)


class MovedDevices(DevicesTest):
    def setUp(self) -> None:
        super().setUp()
        self.add_backstore(DISK, "iBlock device: sdb  UDEV PATH: /dev/vg/vm  readonly: 0")

    def test_a_link_to_the_held_device(self) -> None:
        self.link("dev/vg/vm", "dev/sdb")
        self.doctor(0)
        self.expect_only_ok("disks")

    def test_a_path_that_has_gone(self) -> None:
        self.put(f"{BLOCK}/sdb/dm/name", "vg-old")
        self.expect_one_error("disks", "/dev/vg/vm no longer leads", "block/disk", "vg-old",
                              "finds nothing")

    def test_a_path_that_another_device_has_got(self) -> None:
        self.add_device("sdc")
        self.link("dev/vg/vm", "dev/sdc")
        self.expect_one_error("disks", "still serves /dev/sdb", "finds another disk")
        self.remove(f"{BLOCK}/sdb")
        self.expect_one_error("disks", "holds sdb, which has been removed")


class Twins(DevicesTest):
    def expect_twins(self, shared: str) -> None:
        self.expect_one_error("disks", "/a and /backstores/", "/b have the same blocks", shared,
                              cure="srptctl disk remove /backstores/")
        self.assertEqual([finding["level"] for finding in self.findings
                          if finding["check"] == "disks"], ["error", "ok"])

    def test_two_loop_devices_over_one_image(self) -> None:
        self.put("srv/image", "data")
        self.add_loop("loop0", "srv/image")
        self.add_loop("loop1", "srv/image", offset=1 << 20)
        self.export("a", "dev/loop0")
        self.export("b", "dev/loop1")
        self.doctor(0)
        self.put(f"{BLOCK}/loop1/loop/offset", (1 << 20) - 512)
        self.expect_twins("/srv/image")

    def test_a_loop_device_over_an_exported_image(self) -> None:
        self.put("srv/image", "data")
        self.add_loop("loop0", "srv/image")
        self.export("a", "dev/loop0")
        self.export("b", "srv/image")
        self.expect_twins("/srv/image")

    def test_two_links_to_one_image(self) -> None:
        self.put("srv/image", "data")
        (self.root / "srv/other").hardlink_to(self.root / "srv/image")
        self.export("a", "srv/image")
        self.export("b", "srv/other")
        self.expect_twins("/srv/image")

    def test_partitions_are_apart_but_within_their_disk(self) -> None:
        self.add_device("sdc", 8192)
        for name, start in ("sdc1", 2048), ("sdc2", 4096):
            self.put(f"{self.add_device(name, parent='sdc')}/start", start)
        self.export("a", "dev/sdc1")
        self.export("b", "dev/sdc2")
        self.doctor(0)
        self.remove(f"{TPG}/lun/lun_2", f"{LIO}/core/iblock_0/b")
        self.export("b", "dev/sdc")
        self.expect_twins("/dev/sdc")

    def test_volumes_of_a_pool_are_apart_but_within_their_disk(self) -> None:
        self.add_device("sdc", 8192)
        for name in "dm-0", "dm-1":
            self.add_map(name, "sdc", name=name)
        self.export("a", "dev/dm-0")
        self.export("b", "dev/dm-1")
        self.doctor(0)
        self.remove(f"{TPG}/lun/lun_2", f"{LIO}/core/iblock_0/b")
        self.export("b", "dev/sdc")
        self.expect_twins("/dev/sdc")

    def test_two_paths_to_one_disk(self) -> None:
        for disk, name in ("a", "sdc"), ("b", "sdd"):
            self.put(f"{self.add_device(name)}/device/wwid", "naa.5000c500a1b2c3d4")
            self.export(disk, f"dev/{name}")
        self.expect_twins("/dev/sdc")

    def test_two_serial_numbers_that_give_one_id(self) -> None:
        for disk, name, serial in ("a", "sdc", "lun1"), ("b", "sdd", "vol1"):
            self.add_device(name)
            self.export(disk, f"dev/{name}", serial)
        self.expect_one_error("disks", "block/a and /backstores/block/b have the same ID",
                              "naa.60014051" + "0" * 24, cure="disk add -- b /dev/sdd")
        self.put(f"{LIO}/core/iblock_0/b/wwn/company_id", "0x001406")
        self.doctor(0)


class AwaitedDisks(DevicesTest):
    def save(self, **disk: object) -> None:
        config = saved_config()
        config["storage_objects"].append({"name": "late", "wwn": "7", **disk})
        config["targets"][0]["tpgs"][0]["luns"].append(
            {"index": 9, "storage_object": f"/backstores/{disk['plugin']}/late"})
        self.put(SAVED, json.dumps(config))

    def test_an_image_that_is_being_copied(self) -> None:
        self.put("srv/image", "data")
        self.save(plugin="fileio", dev="/srv/image", size=6)
        self.expect_one_error("saved", "fileio/late", "has only 5 of its 6 bytes")
        self.save(plugin="fileio", dev="/srv/image", size=5)
        self.expect_one_error("saved", "is there now")

    def test_a_volume_group_in_a_partition(self) -> None:
        self.add_device("zd16", 8192)
        self.add_device("zd16p1", parent="zd16")
        self.add_map("dm-0", "zd16p1", name="pve--vg-vm--100--disk", uuid="LVM-abc")
        self.link("dev/zvol/tank/vm", "dev/zd16")
        self.save(plugin="block", dev="/dev/zvol/tank/vm")
        self.expect_one_error("saved", "block/late", "volume group pve-vg in it",
                              cure="vgchange -an pve-vg\n")
        self.expect("error", "saved", cure="'r%^/dev/zd%'")
        self.export("inner", "dev/dm-0")
        self.expect_one_error("saved", "block/inner is running on its blocks",
                              cure="disk remove /backstores/block/inner\nvgchange")

    def test_another_holder(self) -> None:
        self.add_device("sdc")
        self.add_map("dm-0", "sdc", name="secret", uuid="CRYPT-LUKS2-abc")
        self.save(plugin="block", dev="/dev/sdc")
        self.expect_one_error("saved", "dm-0 holds it")
        self.expect_no_cure("vgchange")
