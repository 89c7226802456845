# SPDX-License-Identifier: GPL-2.0
"""doctor on the installed software and the saved configuration."""

import json

from tree import (ACL, DBROOT, FABRIC, GID, MODULE, MODULES, OUR_DESCRIPTION,
                  PEER_ID, RELEASE, SAVED, STATUS, TARGET, TPG, TreeTest,
                  saved_config)

STOCK = "kernel/drivers/infiniband/ulp/srpt/ib_srpt.ko.xz"


class Module(TreeTest):
    def test_no_module_is_said_plainly(self) -> None:
        self.remove(MODULE, FABRIC, STATUS, SAVED)
        self.doctor(0)
        found = self.expect("warning", "module", "is not loaded")
        self.assertEqual([step["command"] for step in found["cure"]],
                         ["modprobe ib_srpt"])

    def test_no_module_stops_a_saved_export(self) -> None:
        self.remove(MODULE, FABRIC, STATUS)
        self.doctor(1)
        self.expect("error", "saved", "saved, but not running",
                    cure=f"targetctl restore /{SAVED}")

    def test_a_vendors_stub_is_named_by_its_file(self) -> None:
        stub = "updates/mlnx-ofa_kernel/ib_srpt.ko"
        self.remove(f"{MODULE}/parameters", FABRIC, STATUS)
        self.install_module(stub, "ib_srpt dummy kernel module")
        self.put("usr/src/srpt-ng-1.2.3/dkms.conf")
        self.doctor(1)
        self.expect("warning", "module", "empty stub", f"/{MODULES}/{stub}",
                    cure="dkms install --force srpt-ng/1.2.3")

    def test_stock_still_loaded_after_the_installation(self) -> None:
        ours = "updates/dkms/ib_srpt.ko.xz"
        self.remove(f"{MODULE}/parameters/max_half_open", STATUS)
        self.install_module(ours, OUR_DESCRIPTION)
        self.put(f"{FABRIC}/discovery_auth/rdma_cm_port", 5555)
        self.doctor(0)
        self.expect("warning", "module", "is not srpt-ng", "was loaded before",
                    cure="rmmod ib_srpt && modprobe ib_srpt rdma_cm_port=5555")

    def test_another_module_will_win_at_the_next_boot(self) -> None:
        self.install_module(STOCK, "SCSI RDMA Protocol target driver")
        self.doctor(0)
        self.expect("advice", "module", "After a reboot",
                    f"loads /{MODULES}/{STOCK} instead",
                    cure="make dkms-install")

    def test_a_vendors_module_of_the_same_size_and_path(self) -> None:
        name = "updates/dkms/ib_srpt.ko"
        built = self.root / f"var/lib/dkms/srpt-ng/1.2.3/{RELEASE}/x/module"
        built.mkdir(parents=True)
        self.move(f"{MODULES}/{name}", f"{built}/ib_srpt.ko")
        self.install_module(name, "x" * len(OUR_DESCRIPTION))
        self.doctor(0)
        self.expect("advice", "module", "srpt-ng is not installed", name)

    def test_a_module_that_can_not_be_read_is_not_ours(self) -> None:
        name = f"{MODULES}/updates/dkms/ib_srpt.ko"
        self.put(name, "damaged")
        self.doctor(0)
        self.expect("advice", "module", "srpt-ng is not installed", name)
        self.remove(name)
        self.doctor(0)
        self.expect("advice", "module", "srpt-ng is not installed", name)

    def test_a_kernel_without_modules(self) -> None:
        self.remove(MODULES, MODULE, FABRIC, STATUS, SAVED)
        self.doctor(0)
        self.expect("warning", "module", "not installed for this kernel",
                    cure="make dkms-install")

    def test_no_debugfs(self) -> None:
        self.remove(STATUS)
        self.doctor(0)
        self.expect("warning", "debugfs", cure="mount -t debugfs")


class Targetcli(TreeTest):
    def test_an_rtslib_that_sees_no_port(self) -> None:
        packages = "usr/lib/python3/dist-packages"
        for version in "2.1.75", "2.2.0", "2.2.3", "2.2.4", "2.2.30":
            self.put(f"{packages}/rtslib_fb-{version}.dist-info/METADATA")
            self.doctor(0)
            if version in ("2.2.0", "2.2.3"):
                self.expect("warning", "targetcli", "shows no /srpt", version)
            else:
                self.expect_only_ok()
            self.remove(packages)

    def test_it_is_not_installed(self) -> None:
        self.remove("usr/bin/targetcli")
        self.doctor(0)
        self.expect("advice", "targetcli", cure="apt install targetcli-fb")

    def test_a_name_that_breaks_it_turns_the_cures_to_configfs(self) -> None:
        self.remove(f"{ACL}/lun_0")
        self.move(ACL, f"{TPG}/acls/192.0.2.2")
        self.doctor(1)
        self.expect("advice", "targetcli", "can't handle", "192.0.2.2")
        self.expect("error", "acls", cure=f"ln -s /{TPG}/lun/lun_0")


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
                     "\ufeff" + good, good.replace('"', "'"), "/* */" + good):
            self.assertRaises(ValueError, json.loads, text)
            self.put(SAVED, text)
            self.expect_unsaved("is not valid JSON")

    def test_a_damaged_file_is_not_replaced_with_nothing(self) -> None:
        self.remove(TARGET)
        self.put(SAVED, "{,}")
        self.expect_unsaved("is not valid JSON", cure="json.tool")
        self.assertNotIn("targetcli saveconfig", self.output("doctor"))

    def test_values_of_the_wrong_type(self) -> None:
        for targets in (None, 7, [None, 7, []],
                        [{"wwn": f"ib.{GID}", "tpgs": {"tag": 1}}]):
            self.put(SAVED, json.dumps({"targets": targets}))
            self.expect_unsaved("is missing")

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

    def test_another_fabrics_targets_do_not_count(self) -> None:
        self.remove(TARGET)
        self.put(SAVED, json.dumps(saved_config()).replace("srpt", "iscsi"))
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
