# SPDX-License-Identifier: GPL-2.0
"""A constructed /sys and /etc for "srptctl --root", which each test damages.

The tree is not recorded from hardware. It follows the kernel's sysfs formats,
for a two-port ConnectX-3 whose first port exports a disk to one initiator.
"""

import functools
import json
import lzma
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, Optional

SOURCE = Path(__file__).resolve().parents[2] / "srptctl"
# "make srptctl-test" builds this one, which has fake_agent.c linked in.
SRPTCTL = os.environ.get("SRPTCTL",
                         str(SOURCE.parents[1] / "build/srptctl/srptctl"))

GUID, SPARE_GUID = "0002c90300a05de1", "0002c90300a05de2"
PEER_GUID = "0002c90300b17f31"
GID = "fe80000000000000" + GUID
PEER_ID = "0" * 16 + PEER_GUID
SERVICE = "0002c90300a05de0"

RELEASE = "6.12.0"
MODULES = f"lib/modules/{RELEASE}"
OUR_DESCRIPTION = "SCSI RDMA Protocol target (srpt-ng)"
MODULE = "sys/module/ib_srpt"
PCI = "sys/bus/pci/devices/0000:03:00.0"
CARD = "sys/class/infiniband/mlx4_0"
PORT, SPARE_PORT = f"{CARD}/ports/1", f"{CARD}/ports/2"
LIO = "sys/kernel/config/target"
FABRIC = f"{LIO}/srpt"
TARGET = f"{FABRIC}/0x{GID}"
TPG = f"{TARGET}/tpgt_1"
ACL = f"{TPG}/acls/0x{PEER_ID}"
DISK = f"{LIO}/core/iblock_0/disk"
SERIAL = "2e034a95-1297-4aee-b62f-867b4d884318"
STATUS = "sys/kernel/debug/ib_srpt"
DBROOT = "etc/rtslib-fb-target"
SAVED = f"{DBROOT}/saveconfig.json"

# PortInfo's masks of supported widths and speeds.
UP_TO_4X = 0x3
UP_TO_DDR, UP_TO_QDR = 0x3, 0x7
FDR = 0x1

Json = dict[str, Any]


def colons(digits: str) -> str:
    return ":".join(digits[i:i + 4] for i in range(0, len(digits), 4))


def agent_reply(guid: str, speeds: int = UP_TO_QDR,
                extended: int = FDR, manager: bool = False) -> str:
    """NodeInfo and PortInfo in hex, as a port's agent would answer."""
    node, port = bytearray(64), bytearray(64)
    node[20:28] = bytes.fromhex(guid)
    port[30], port[32], port[62] = UP_TO_4X, speeds << 4, extended
    port[23] = 2 * manager
    return (node + port).hex()


@functools.cache
def module_image(description: str) -> bytes:
    """An object file with all that depmod and libkmod read from a module."""
    source = f'.section .modinfo\nabout: .asciz "description={description}"\n'
    with tempfile.NamedTemporaryFile() as output:
        subprocess.run(["as", "-o", output.name], input=source, text=True,
                       check=True)
        return Path(output.name).read_bytes()


def record(**fields: object) -> str:
    """A line of one of the module's status files."""
    def escape(value: object) -> str:
        return "".join(f"\\{ord(c):03o}" if c in " \t\n\\" else c
                       for c in str(value))

    return " ".join(f"{key}={escape(value)}" for key, value in fields.items())


def session(**changes: object) -> str:
    return record(**{
        "id": 1, "target": f"0x{GID}", "tpg": "tpgt_1", "acl": f"0x{PEER_ID}",
        "dynamic": 0, "device": "mlx4_0", "port": 1, "cm": "ib",
        "initiator_id": PEER_ID, "initiator_guid": PEER_GUID,
        "address": colons(GID[:16] + PEER_GUID), "state": "live",
        "channels": 2, "commands": 900, "read_bytes": 3000000,
        "write_bytes": 5000000, "errors": 9, "aborts": 1, "failures": 4, "path": 1,
        **changes})


def path_record(**changes: object) -> str:
    return record(**{
        "id": 1, "target": f"0x{GID}", "tpg": "tpgt_1", "acl": f"0x{PEER_ID}", "dynamic": 0,
        "tag": "", "description": "web1 mlx4_0", "node_guid": PEER_GUID[:-1] + "0",
        "device": "mlx4_0", "port": 1, "address": colons(GID[:16] + PEER_GUID), "sessions": 1,
        "age": 40, **changes})


def account(**changes: object) -> str:
    return record(**{
        "path": 1, "lun": 0, "backstore": "iblock_0/disk", "backing": "/dev/sdb", "in_flight": 0,
        "oldest_us": 0, "oldest_in": "", "told_bytes": 1 << 20, "failure_age": "",
        "commands": 900, "declined_probe": 5, **changes})


def refusal(**changes: object) -> str:
    return record(**{
        "age": 5, "count": 3, "kind": "login", "reason": "no-acl",
        "device": "mlx4_0", "port": 1, "initiator_id": "7" * 32,
        "address": colons(GID[:16] + "7" * 16),
        "text": "no ACL names it; run: make the ACL",
        "initiator_gid": GID[:16] + "7" * 16, "now": "no-acl",
        "target": f"0x{GID}", "tpg": "tpgt_1", **changes})


def saved_config() -> Json:
    mapped = {"index": 0, "tpg_lun": 0, "write_protect": False}
    disk = {"plugin": "block", "name": "disk", "dev": "/dev/sdb", "wwn": SERIAL}
    return {"storage_objects": [disk], "targets": [{"fabric": "srpt", "wwn": f"ib.{GID}", "tpgs": [{
        "tag": 1, "enable": True, "attributes": {"srp_sq_size": 4096},
        "luns": [{"index": 0, "storage_object": "/backstores/block/disk"}],
        "node_acls": [{"node_wwn": f"ib.{PEER_ID}", "mapped_luns": [mapped]}],
    }]}]}


class TreeTest(unittest.TestCase):
    """Each test starts with a healthy target."""

    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        self.findings: list[Json] = []
        self.add_software()
        self.add_card()
        self.add_export()

    def write(self, directory: str, /, **files: object) -> None:
        for name, value in files.items():
            self.put(f"{directory}/{name}", value)

    def put(self, name: str, value: object = "") -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n", "utf-8", "surrogateescape")

    def link(self, name: str, target: str) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.path.relpath(self.root / target, path.parent.resolve()))

    def move(self, old: str, new: str) -> None:
        (self.root / old).rename(self.root / new)

    def remove(self, *names: str) -> None:
        for path in (self.root / name for name in names):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def add_software(self) -> None:
        self.put("proc/sys/kernel/osrelease", RELEASE)
        self.install_module("updates/dkms/ib_srpt.ko", OUR_DESCRIPTION)
        self.put(f"{MODULE}/version", "1.2.3")
        self.write(f"{MODULE}/parameters", max_half_open=128,
                   srpt_service_guid=f"0x{SERVICE}")
        self.put("usr/bin/targetcli")

    def install_module(self, name: str, description: str) -> None:
        """Make this the only ib_srpt, compressed if its name says so."""
        image, path = module_image(description), self.root / MODULES / name
        shutil.rmtree(self.root / MODULES, ignore_errors=True)
        path.parent.mkdir(parents=True)
        path.write_bytes(lzma.compress(image) if path.suffix == ".xz"
                         else image)
        for index in "order", "builtin", "builtin.modinfo":
            (self.root / MODULES / f"modules.{index}").touch()
        subprocess.run(["/sbin/depmod", "-b", self.root, RELEASE], check=True)

    def add_card(self) -> None:
        self.write(PCI, vendor="0x15b3", current_link_width=8,
                   max_link_width=8, current_link_speed="8.0 GT/s PCIe",
                   max_link_speed="8.0 GT/s PCIe")
        self.write(CARD, fw_ver="2.42.5000", node_type="1: CA")
        self.link(f"{CARD}/device", PCI)
        for port, guid in (PORT, GUID), (SPARE_PORT, SPARE_GUID):
            self.write(port, state="4: ACTIVE", phys_state="5: LinkUp",
                       lid="0x1", link_layer="InfiniBand",
                       rate="56 Gb/sec (4X FDR)", local_smp=agent_reply(guid),
                       far_smp=agent_reply(PEER_GUID))
            self.put(f"{port}/gids/0", colons(GID[:16] + guid))
            self.put(f"{port}/pkeys/0", "0xffff")
            self.put(f"{port}/counters/symbol_error", 0)
        self.port_status()

    def port_status(self, **changes: object) -> None:
        self.put(f"{STATUS}/ports", record(**{
            "device": "mlx4_0", "port": 1, "advertised": 1, "discovery": "ok",
            "ib_cm": 1, "service_id": SERVICE, **changes}))

    def use_ethernet(self, port: str = PORT,
                     address: str = "::ffff:192.0.2.1") -> None:
        self.put(f"{port}/link_layer", "Ethernet")
        self.put(f"{port}/gids/2", address)
        self.put(f"{port}/gid_attrs/ndevs/0", "eth2")
        self.put("sys/class/net/eth2/speed", 25000)

    def add_backstore(self, path: str, info: str, serial: str = SERIAL) -> None:
        self.put(f"{path}/info", f"Status: ACTIVATED\n        {info}")
        self.put(f"{path}/wwn/vpd_unit_serial", f"T10 VPD Unit Serial Number: {serial}")

    def add_export(self) -> None:
        self.put(f"{LIO}/dbroot", f"/{DBROOT}")
        self.put("dev/sdb")
        self.put("sys/class/block/sdb/size", 2048)
        self.add_backstore(DISK, "iBlock device: sdb  UDEV PATH: /dev/sdb  readonly: 0")
        self.put(f"{FABRIC}/discovery_auth/rdma_cm_port", 0)
        self.put(f"{TPG}/enable", 1)
        self.write(f"{TPG}/attrib", srp_sq_size=4096, generate_node_acls=0,
                   demo_mode_write_protect=1)
        self.link(f"{TPG}/lun/lun_0/0bc49c5104", DISK)
        self.link(f"{ACL}/lun_0/962e68907e", f"{TPG}/lun/lun_0")
        self.put(f"{ACL}/lun_0/write_protect", 0)
        self.write(STATUS, sessions=session(), refusals="", paths=path_record(),
                   luns=account())
        self.put(SAVED, json.dumps(saved_config(), indent=2))
        for name in "pr", "alua":
            (self.root / DBROOT / name).mkdir()

    def command(self, *arguments: str) -> list[str]:
        return [SRPTCTL, "--root", str(self.root), *arguments]

    def output(self, *arguments: str, status: int = 0) -> str:
        result = subprocess.run(self.command(*arguments), capture_output=True,
                                check=False, encoding="ascii")
        self.assertEqual((result.returncode, result.stderr), (status, ""),
                         result.stdout)
        return result.stdout

    def doctor(self, status: int) -> None:
        """Keep the findings, having checked that the text has them all."""
        text = self.output("doctor", status=status)
        self.findings = json.loads(
            self.output("doctor", "--json", status=status))["findings"]
        for finding in self.findings:
            self.assertIn(f"{finding['check']}: {finding['summary']}\n", text)
            self.assertTrue(finding["cause"] or finding["level"] == "ok")
            for step in finding["cure"]:
                self.assertIn(f": {step['command']}\n", text)

    def expect(self, level: str, check: str, *words: str,
               cure: Optional[str] = None) -> Json:
        """One finding has all the words, and a command that contains cure."""
        for finding in self.findings:
            said = f"{finding['summary']} {finding['cause']}"
            commands = "\n".join(step["command"] for step in finding["cure"])
            if ((finding["level"], finding["check"]) == (level, check) and
                    all(word in said for word in words) and
                    (cure or "") in commands):
                return finding
        self.fail(f"no {level} about {check} with {words} and {cure} in "
                  + json.dumps(self.findings, indent=1))

    def expect_one_error(self, check: str, *words: str, cure: Optional[str] = None) -> None:
        self.doctor(1)
        self.assertEqual([finding for finding in self.findings if finding["level"] == "error"],
                         [self.expect("error", check, *words, cure=cure)])

    def expect_no_cure(self, *words: str) -> None:
        self.assertEqual([step["command"] for finding in self.findings for step in finding["cure"]
                          if any(word in step["command"] for word in words)], [])

    def expect_only_ok(self, *checks: str) -> None:
        self.assertEqual([finding for finding in self.findings
                          if finding["level"] != "ok" and
                          (not checks or finding["check"] in checks)], [])
