# SPDX-License-Identifier: GPL-2.0
"""doctor on exports, refusals and sessions."""

import subprocess

from tree import (ACL, DISK, FABRIC, GID, GUID, LIO, PCI, PEER_GUID, PEER_ID,
                  PORT, SAVED, SPARE_GUID, SPARE_PORT, STATUS, TARGET, TPG,
                  TreeTest, colons, refusal, session)


class Export(TreeTest):
    def test_nothing_exported_suggests_a_port_that_is_up(self) -> None:
        self.remove(TARGET, SAVED)
        self.write(SPARE_PORT, state="1: DOWN")
        self.doctor(0)
        self.expect("warning", "target", cure=f"/srpt create ib.{GID}")

    def test_a_target_named_after_the_initiator(self) -> None:
        self.move(TARGET, f"{FABRIC}/0x{GID[:16]}{PEER_GUID}")
        self.doctor(1)
        self.expect("error", "target", "has no port", "not of the initiator",
                    cure=f"replace ib.{GID[:16]}{PEER_GUID} ib.{GID}")

    def test_a_new_cards_ports_take_over_in_order(self) -> None:
        first, second = (f"{GID[:16]}0002c9030011111{n}" for n in (1, 2))
        self.move(TARGET, f"{FABRIC}/0x{second}")
        self.link(f"{FABRIC}/0x{first}/tpgt_1/lun/lun_0/x", DISK)
        self.doctor(1)
        self.expect("error", "target", cure=f"replace ib.{first} ib.{GID}")
        self.expect("error", "target", cure=f"replace ib.{second} ib.{GID[:16]}{SPARE_GUID}")
        self.expect_no_cure("/srpt create")

    def test_each_spelling_of_a_target_finds_its_port(self) -> None:
        old = TARGET
        for name in (GID.upper(), colons(GID), colons(GUID), f"0X{GUID}",
                     f"ib.{GID}", f"0x{GID}\n", f" {GID}\r\n",
                     "fe80::2:c903:a0:5de1", "fe80::2:c903:0a0:5de1",
                     f"0xfec0000000000001{GUID}"):
            self.move(old, f"{FABRIC}/{name}")
            old = f"{FABRIC}/{name}"
            self.doctor(0)
            self.expect("ok", "target", "is on mlx4_0 port 1")

    def test_a_target_without_a_tpg(self) -> None:
        self.remove(TPG)
        self.doctor(1)
        self.expect("error", "enable", "has no TPG", cure=f"mkdir /{TPG}")

    def test_a_disabled_tpg(self) -> None:
        self.put(f"{TPG}/enable", 0)
        self.doctor(1)
        self.expect("error", "enable", cure=f"echo 1 > /{TPG}/enable")

    def test_a_cure_survives_the_shell_whatever_the_name(self) -> None:
        self.put(f"{TPG}/enable", 0)
        old = TPG
        for name in "a b", "it's", "$(false);`x`", "é\n\\n\x1b1":
            self.move(old, f"{TARGET}/{name}")
            old = f"{TARGET}/{name}"
            self.doctor(1)
            command = self.expect("error", "enable")["cure"][0]["command"]
            word = command.removeprefix("echo 1 > ")
            self.assertEqual(
                subprocess.check_output(["bash", "-c", f"printf %s {word}"]),
                f"/{old}/enable".encode())

    def test_the_empty_tpg_that_targetcli_adds_is_no_error(self) -> None:
        self.move(TPG, f"{TARGET}/mine")
        (self.root / TPG / "lun").mkdir(parents=True)
        self.doctor(0)

    def test_ethernet_without_a_listener(self) -> None:
        self.use_ethernet()
        self.doctor(1)
        self.expect("error", "listener", cure="attribute rdma_cm_port=5555")

    def test_ethernet_without_an_address(self) -> None:
        self.use_ethernet(address="fe80::1")
        self.put(f"{FABRIC}/discovery_auth/rdma_cm_port", 5555)
        self.doctor(0)
        self.expect("warning", "listener", "no IP address", cure="dev eth2")

    def test_no_ib_cm_listener(self) -> None:
        self.port_status(ib_cm=0)
        self.doctor(1)
        self.expect("error", "listener", "does not listen on the IB CM")

    def test_no_lun(self) -> None:
        self.remove(f"{ACL}/lun_0", f"{TPG}/lun/lun_0", SAVED)
        self.doctor(1)
        self.expect("error", "luns", cure=f"/srpt/ib.{GID}/luns create")
        self.expect("error", "luns", cure="add_mapped_luns=false")

    def test_an_acl_without_a_mapped_lun(self) -> None:
        self.remove(f"{ACL}/lun_0", SAVED)
        self.doctor(1)
        self.expect("error", "acls", "has no mapped LUN", "sees no disk",
                    cure=f"/srpt/ib.{GID}/acls/ib.{PEER_ID} create 0 0")

    def test_another_hosts_disk_is_mapped_only_by_choice(self) -> None:
        self.put(f"{TPG}/acls/0x{'1' * 32}/info")
        self.doctor(1)
        self.assertIn("to share disk with", self.expect("error", "acls")["cure"][0]["caveat"])
        self.link(f"{TPG}/lun/lun_7/x", f"{LIO}/core/rd_mcp_0/spare")
        self.doctor(1)
        self.expect("error", "acls", "ramdisk/spare", cure="create 0 7")

    def test_sr_iov_hides_a_connectx_3(self) -> None:
        self.port_status(discovery="no-capability", advertised=0)
        self.link(f"{PCI}/driver", "sys/bus/pci/drivers/mlx4_core")
        self.assertNotIn("num_vfs", self.output("doctor"))
        self.put(f"{PCI}/virtfn0/vendor")
        self.doctor(0)
        self.expect("warning", "discovery", "mlx4_core num_vfs=0")

    def test_no_acl_is_an_error_except_in_demo_mode(self) -> None:
        self.remove(ACL)
        self.doctor(1)
        self.expect("error", "acls", "has no ACL", cure="add_target")
        self.write(f"{TPG}/attrib", generate_node_acls=1,
                   demo_mode_write_protect=0)
        self.doctor(0)
        self.expect("advice", "acls", "demo mode", "read and write")


class Refusals(TreeTest):
    def test_a_stranger_is_a_warning_and_admitting_it_a_choice(self) -> None:
        self.write(STATUS, refusals=refusal())
        self.doctor(0)
        found = self.expect("warning", "refusals", "3 times", "No ACL names",
                            cure=f"acls create ib.{GID[:16]}{'7' * 16} add_mapped_luns=false")
        self.assertIn("if this initiator is yours", found["cure"][0]["caveat"])

    def test_an_acl_that_looks_like_the_right_one(self) -> None:
        for guid, words in ((PEER_GUID, "holds this"), (PEER_GUID[:-1] + "2", "seems to have"),
                            (PEER_GUID.replace("b", "8"), "differs from")):
            self.write(STATUS, sessions="", refusals=refusal(initiator_gid=GID[:16] + guid))
            self.doctor(1)
            self.expect("error", "refusals", f"ACL ib.{PEER_ID} {words}")
        self.write(STATUS, sessions=session())
        self.doctor(0)

    def test_a_host_that_is_logged_in_elsewhere_has_no_crossed_cables(self) -> None:
        knock = refusal(initiator_gid=GID[:16] + PEER_GUID, admitted_by=f"0x{'1' * 32}")
        self.write(STATUS, refusals=knock)
        self.doctor(0)
        self.write(STATUS, sessions="")
        self.doctor(1)
        self.expect("error", "refusals", "cables are crossed")

    def test_old_and_cured_refusals_are_left_out(self) -> None:
        self.write(STATUS, refusals="\n".join([
            refusal(age=3600), refusal(reason="disabled"),
            refusal(reason="not-configured"), refusal(now="none")]))
        self.doctor(0)
        self.expect_only_ok("refusals")

    def test_a_disconnect_is_cured_by_a_login_unless_it_keeps_coming(self) -> None:
        ended = {"kind": "disconnect", "reason": "replaced", "initiator_id": PEER_ID,
                 "address": colons(GID[:16] + PEER_GUID), "text": "it logged in again"}
        self.write(STATUS, refusals=refusal(count=1, **ended))
        self.doctor(0)
        self.expect_only_ok()
        self.write(STATUS, refusals=refusal(count=9, **ended))
        self.doctor(0)
        self.expect("warning", "refusals", "9 times", "It logged in again")

    def test_a_refused_command_is_not_called_a_disconnect(self) -> None:
        self.write(STATUS, refusals="\n".join([
            refusal(kind="command", reason="malformed-command",
                    text="its table is short; update it"),
            refusal(kind="disconnect", reason="retries-exhausted",
                    text="retries exhausted; check")]))
        self.doctor(0)
        self.expect("warning", "refusals", "refused a command", "is short")
        self.expect("warning", "refusals", "disconnected", "retries exhausted")


class Sessions(TreeTest):
    def test_nobody_is_logged_in(self) -> None:
        self.write(STATUS, sessions="")
        self.doctor(0)
        self.expect("advice", "sessions", cure=f"dgid={GID}")

    def test_no_login_is_advised_to_a_port_that_is_down(self) -> None:
        self.write(STATUS, sessions="")
        self.write(PORT, state="1: DOWN")
        self.doctor(1)
        self.expect_no_cure("add_target")

    def test_only_doctors_own_disk_is_ever_formatted(self) -> None:
        self.write(STATUS, sessions=session(write_bytes=0))
        self.assertNotIn("mkfs", self.output("doctor"))
        sample = f"{LIO}/core/iblock_0/srp_disk0"
        self.move(DISK, sample)
        self.remove(f"{TPG}/lun/lun_0", SAVED)
        self.link(f"{TPG}/lun/lun_0/x", sample)
        self.doctor(0)
        self.expect("ok", "sessions", cure="blkid -p $d || mkfs.ext4 $d")
        self.expect("ok", "sessions",
                    cure="naa.60014052e034a9512974aeeb62f867b4 ")
