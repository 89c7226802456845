# SPDX-License-Identifier: GPL-2.0
"""doctor on the saved configuration, and on what a restore left out."""

import json
import os
import subprocess
from typing import Callable

from tree import (ACL, DBROOT, DISK, GID, LIO, PEER_ID, SAVED, TARGET, TPG, Json, TreeTest,
                  saved_config)

# Each of these would lose what is saved, or put another disk in its place.
HARMFUL = ("targetcli saveconfig", "targetctl", " create ", "ln -s")


class Saved(TreeTest):
    def expect_unsaved(self, words: str, status: int = 0,
                       cure: str = "targetcli saveconfig") -> None:
        self.doctor(status)
        self.expect("warning", "saved", "is not saved", words, cure=cure)

    def test_never_saved(self) -> None:
        self.remove(SAVED)
        self.expect_unsaved("A reboot loses every export")

    def test_a_new_acl(self) -> None:
        self.link(f"{TPG}/acls/0x{'1' * 32}/lun_0/map", f"{TPG}/lun/lun_0")
        self.expect_unsaved("has other ACLs")

    def test_a_mapping_made_read_only(self) -> None:
        self.put(f"{ACL}/lun_0/write_protect", 1)
        self.expect_unsaved("has other ACLs")

    def test_a_new_lun(self) -> None:
        self.link(f"{TPG}/lun/lun_1/x", "sys/kernel/config/target/core/rd_0/b")
        self.expect_unsaved("has other LUNs")

    def test_a_listener_that_the_file_lacks(self) -> None:
        self.put(f"{TPG}/attrib/rdma_cm_port", 5555)
        self.expect_unsaved("has another rdma_cm_port")

    def test_a_disabled_tpg_is_not_saved_with_targetcli(self) -> None:
        self.put(f"{TPG}/enable", 0)
        self.expect_unsaved("is enabled", 1, "targetctl save")

    def test_a_file_that_rtslib_can_not_parse(self) -> None:
        good = json.dumps(saved_config())
        for text in ("", good[:-9], good[:-1] + ",}", good + "}",
                     good.replace('"', "'"), "/* */" + good):
            self.assertRaises(ValueError, json.loads, text)
            self.put(SAVED, text)
            self.expect_unsaved("is not valid JSON")

    def test_a_damaged_file_is_not_replaced_with_nothing(self) -> None:
        self.remove(TARGET)
        self.put(SAVED, "{,}")
        self.expect_unsaved("is not valid JSON", cure="json.tool")
        self.expect_no_cure(*HARMFUL)

    def test_a_file_that_does_not_answer_is_not_taken_for_none(self) -> None:
        self.remove(SAVED)
        os.mkfifo(self.root / SAVED)
        self.doctor(0)
        self.expect("advice", "saved", "can't be read", "stalled")
        self.expect_no_cure(*HARMFUL)

    def test_values_of_the_wrong_type(self) -> None:
        for targets in (None, 7, [None, 7, []],
                        [{"wwn": f"ib.{GID}", "tpgs": {"tag": 1}}]):
            self.put(SAVED, json.dumps({"targets": targets}))
            self.expect_unsaved("is not a list of objects")

    def test_a_file_edited_by_hand_still_matches(self) -> None:
        text = json.dumps(saved_config(), indent="\t").replace("\n", "\r\n")
        self.put(SAVED, text.replace(GID, GID.upper())
                 .replace(PEER_ID, PEER_ID.upper()))
        self.doctor(0)
        self.expect_only_ok()

    def test_upstreams_directory(self) -> None:
        self.put("etc/target/saveconfig.json")
        self.move(SAVED, "etc/target/saveconfig.json")
        self.doctor(0)
        self.expect("ok", "saved", "/etc/target/saveconfig.json")

    def test_of_two_files_that_of_the_installed_rtslib_counts(self) -> None:
        self.put("etc/target/saveconfig.json", json.dumps(saved_config()))
        self.doctor(0)
        self.expect("ok", "saved", SAVED)
        self.put("usr/local/lib/python3.11/dist-packages/rtslib_fb-2.2.4.dist-info/METADATA")
        self.doctor(0)
        self.expect("ok", "saved", "/etc/target/saveconfig.json")

    def test_another_fabrics_targets_do_not_count(self) -> None:
        self.remove(TARGET)
        self.put(SAVED, json.dumps(saved_config()).replace("srpt", "iscsi")
                 .replace(f"ib.{GID}", "iqn.2003-01.org.example:one"))
        self.doctor(0)
        self.expect_only_ok("saved")

    def test_nothing_restores_it_at_boot(self) -> None:
        unit = "rtslib-fb-targetctl.service"
        self.put("run/systemd/system/exists")
        self.put(f"lib/systemd/system/{unit}")
        self.doctor(0)
        self.expect("warning", "saved", cure=f"systemctl enable {unit}")
        self.put(f"etc/systemd/system/multi-user.target.wants/{unit}")
        self.doctor(0)
        self.expect_only_ok()

    def test_reservations_have_nowhere_to_go(self) -> None:
        self.remove(f"{DBROOT}/pr")
        self.doctor(0)
        self.expect("advice", "reservations", cure=f"mkdir -p /{DBROOT}/pr")


class Edited(TreeTest):
    """doctor/saved.sh holds the meanings here to the real rtslib."""

    def edit(self, change: Callable[[Json, Json, Json], object]) -> None:
        config = saved_config()
        target = config["targets"][0]
        change(config, target, target["tpgs"][0])
        self.put(SAVED, json.dumps(config))
        self.doctor(0)

    def test_stray_bytes_are_named_and_the_cure_removes_them(self) -> None:
        good = json.dumps(saved_config()).encode()
        for content, words in (good + bytes(500), "NUL"), (b"\xef\xbb\xbf" + good, "byte-order"):
            (self.root / SAVED).write_bytes(content)
            self.doctor(0)
            command = self.expect("warning", "saved", "not saved", words)["cure"][0]["command"]
            subprocess.run(command.replace(" /etc", " etc"), shell=True, cwd=self.root, check=True)
            self.assertEqual((self.root / SAVED).read_bytes(), good)
            self.assertEqual((self.root / f"{SAVED}.damaged").read_bytes(), content)

    def test_text_that_only_python_refuses(self) -> None:
        good = json.dumps({"note": "NOTE", **saved_config()}, indent=1).encode()
        for old, new in ((b"NOTE", b"caf\xe9"), (b"NOTE", b"a\tb"), (b'"note"', b"'note'"),
                         (b'"note"', b'\f"note"'), (b'"NOTE"', b"1.")):
            (self.root / SAVED).write_bytes(good.replace(old, new))
            self.assertRaises(ValueError, json.loads, good.replace(old, new))
            self.doctor(0)
            self.expect("warning", "saved", "is not valid JSON (line 2", cure=".damaged &&")

    def test_what_rtslib_would_skip_is_not_saved(self) -> None:
        for words, change in {
            '"ib_srpt" instead of "srpt"': lambda _, target, __: target.update(fabric="ib_srpt"),
            'lacks "/backstores/block/disk"': lambda config, *_: config.pop("storage_objects"),
            'plugin "blk"': lambda config, *_: config["storage_objects"][0].update(plugin="blk"),
            'names a target "fe80::1"': lambda _, target, __: target.update(wwn="fe80::1"),
            'a bad "enable"': lambda _, __, tpg: tpg.update(enable="true"),
            'an unknown "x"': lambda config, *_: config["storage_objects"][0].update(x=1),
            'no "dev"': lambda config, *_: config["storage_objects"][0].pop("dev"),
            'no "wwn"': lambda config, *_: config["storage_objects"][0].pop("wwn"),
            'bad "attributes"': lambda _, __, tpg: tpg.update(attributes=None),
            "one number": lambda _, __, tpg: tpg["luns"].extend(tpg["luns"]),
            "names an ACL": lambda _, __, tpg: tpg["node_acls"][0].update(node_wwn="192.0.2.2"),
            "wrongly": lambda _, __, tpg: tpg["node_acls"][0]["mapped_luns"][0].update(tpg_lun="0"),
        }.items():
            self.edit(change)
            self.expect("warning", "saved", "is not saved", words)

    def test_what_rtslib_takes_for_the_same_is_saved(self) -> None:
        for change in (lambda _, target, __: target.update(wwn=f" 0X{GID[:4]}-{GID[4:]}\n"),
                       lambda _, __, tpg: (tpg.pop("enable"), tpg.pop("tag")),
                       lambda _, __, tpg: tpg.update(enable="1", tag="1", attributes={}),
                       lambda _, __, tpg: tpg["luns"][0].update(index="0"),
                       lambda _, __, tpg: tpg["node_acls"][0]["mapped_luns"][0].update(
                           write_protect="false"),
                       lambda config, *_: config["storage_objects"][0].update(plugin="iblock")):
            self.edit(change)
            self.expect_only_ok()


class Missing(TreeTest):
    def lose_the_disk(self) -> None:
        self.remove(f"{ACL}/lun_0", f"{TPG}/lun/lun_0", DISK)

    def expect_restore(self, words: str) -> None:
        self.doctor(1)
        found = self.expect("error", "saved", "/backstores/block/disk (/dev/sdb)", words,
                            cure="srptctl restore --missing /backstores/block/disk")
        self.assertIn("deleted on purpose", found["cure"][0]["caveat"])
        self.assertEqual(found, next(item for item in self.findings if item["level"] != "ok"))
        self.expect_no_cure(*HARMFUL)

    def test_a_device_that_was_late(self) -> None:
        self.lose_the_disk()
        self.expect_restore("is there now")

    def test_a_device_that_is_absent(self) -> None:
        self.lose_the_disk()
        self.remove("dev/sdb")
        self.expect_restore("is absent")

    def test_a_device_whose_partition_is_mounted(self) -> None:
        self.lose_the_disk()
        for name in "dev/sdb1", "sys/class/block/sdb1/size", "sys/class/block/sdb/sdb1/size":
            self.put(name)
        self.put("proc/mounts", "/dev/sdb1 /mnt/my\\040disk ext4 rw 0 0")
        self.expect_restore("mounted it on /mnt/my disk")

    def test_another_hosts_disk_is_not_offered_in_its_place(self) -> None:
        self.lose_the_disk()
        self.add_backstore(f"{LIO}/core/rd_mcp_0/other", "")
        self.link(f"{TPG}/lun/lun_1/x", f"{LIO}/core/rd_mcp_0/other")
        self.expect_restore("is there now")

    def test_a_disk_made_again_has_lost_its_serial_number(self) -> None:
        self.add_backstore(DISK, "UDEV PATH: /dev/sdb  readonly: 0", serial="new")
        self.doctor(0)
        self.expect("warning", "saved", "with the serial number 2e034a95")
        self.expect_no_cure(*HARMFUL)

    def test_no_save_while_any_part_is_missing(self) -> None:
        self.link(f"{TPG}/acls/0x{'1' * 32}/lun_0/map", f"{TPG}/lun/lun_0")
        self.remove(ACL)
        self.doctor(0)
        self.expect("warning", "saved", f"ACL ib.{PEER_ID}", "removed on purpose")
        self.expect_no_cure(*HARMFUL)

    def test_no_save_while_another_fabrics_target_is_missing(self) -> None:
        config, name = saved_config(), "iqn.2003-01.org.example:one"
        config["targets"].append({"fabric": "iscsi", "wwn": name})
        self.put(SAVED, json.dumps(config))
        self.put(f"{ACL}/lun_0/write_protect", 1)
        self.doctor(0)
        self.expect("warning", "saved", name)
        self.expect_no_cure(*HARMFUL)
        self.put(f"{LIO}/iscsi/{name}/tpgt_1/enable")
        self.doctor(0)
        self.expect("warning", "saved", cure="targetcli saveconfig")

    def test_no_empty_target_in_place_of_a_saved_one(self) -> None:
        self.remove(TARGET)
        self.doctor(1)
        self.expect("error", "saved", f"ib.{GID} is saved", cure="restore --missing")
        self.expect_no_cure(*HARMFUL)
        self.put(f"{TPG}/lun/placeholder")
        self.doctor(1)
        self.expect("warning", "saved", f"ib.{GID} is saved", cure="restore --missing")
