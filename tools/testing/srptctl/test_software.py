# SPDX-License-Identifier: GPL-2.0
"""doctor on the installed software."""

from tree import (ACL, FABRIC, MODULE, MODULES, OUR_DESCRIPTION, RELEASE, SAVED,
                  STATUS, TPG, TreeTest)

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
                    cure="srptctl restore --missing")

    def test_a_kernel_that_wants_signed_modules(self) -> None:
        self.remove(MODULE, FABRIC, STATUS, SAVED)
        lockdown = "sys/kernel/security/lockdown"
        self.put(lockdown, "[none] integrity confidentiality")
        self.doctor(0)
        self.expect_no_cure("mokutil")
        self.put(lockdown, "none [integrity] confidentiality")
        self.doctor(0)
        self.expect("warning", "module", "Secure Boot", cure="mokutil --import")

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
        self.expect_no_cure("targetctl save &&", SAVED)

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

    def test_each_system_has_its_own_name_for_the_headers(self) -> None:
        self.remove(MODULES, MODULE, FABRIC, STATUS, SAVED)
        for release, cure in (("6.8.0-45-generic", "apt install linux-headers-6.8.0-45-generic"),
                              ("6.8.12-4-pve", "apt install proxmox-headers-6.8.12-4-pve")):
            self.put("proc/sys/kernel/osrelease", release)
            self.doctor(0)
            self.expect("warning", "module", cure=cure)
        self.put("lib/modules/6.8.12-4-pve/build/Makefile")
        self.doctor(0)
        self.expect_no_cure("headers")

    def test_the_fedora_family_is_never_told_of_apt(self) -> None:
        self.remove(MODULES, MODULE, FABRIC, STATUS, SAVED, "usr/bin/targetcli")
        self.put("etc/redhat-release")
        self.doctor(0)
        self.expect("warning", "module", cure=f"dnf install kernel-devel-{RELEASE}")
        self.expect("advice", "targetcli", cure="dnf install targetcli")
        self.expect_no_cure("apt ")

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
                self.expect("warning", "targetcli", "shows no /srpt", version,
                            cure="apt install python3-rtslib-fb")
                self.expect_no_cure("pip ")
            else:
                self.expect_only_ok()
            self.remove(packages)

    def test_it_is_not_installed(self) -> None:
        self.remove("usr/bin/targetcli")
        self.doctor(0)
        self.expect("advice", "targetcli", cure="apt install targetcli-fb")

    def test_a_name_that_breaks_it_turns_the_cures_to_configfs(self) -> None:
        self.remove(f"{ACL}/lun_0", SAVED)
        self.move(ACL, f"{TPG}/acls/192.0.2.2")
        self.doctor(1)
        self.expect("advice", "targetcli", "can't handle", "192.0.2.2")
        self.expect("error", "acls", cure=f"ln -s /{TPG}/lun/lun_0")
