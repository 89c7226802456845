# SPDX-License-Identifier: GPL-2.0
"""doctor on a port that the ACLs of two hosts admit. doctor/misplaced.sh pastes the cure."""

import shutil

from tree import ACL, FABRIC, GID, PEER_GUID, PEER_ID, SPARE_GUID, STATUS, TPG, TreeTest, session

PEER_GID = GID[:16] + PEER_GUID


class Owners(TreeTest):
    def add_acl(self, digits: str, tag: str, lun: int = 0) -> None:
        self.put(f"{TPG}/acls/0x{digits}/tag", tag)
        self.link(f"{TPG}/acls/0x{digits}/lun_{lun}/x", f"{TPG}/lun/lun_0")

    def test_a_gid_and_a_port_id_are_reported_once_for_all_targets(self) -> None:
        self.put(f"{ACL}/tag", "web")
        self.add_acl(PEER_GID, "db")
        shutil.copytree(self.root / TPG, self.root / FABRIC / f"0x{GID[:16]}{SPARE_GUID}/tpgt_1",
                        symlinks=True)
        self.expect_one_error("hosts", "belongs to both db and web",
                              cure=f"host remove ib.{PEER_ID}\nsrptctl host remove ib.{PEER_GID}")

    def test_one_host_may_have_both(self) -> None:
        self.put(f"{ACL}/tag", "web")
        self.add_acl(PEER_GID, "web")
        self.doctor(0)

    def test_two_port_ids_of_one_port_may_be_two_hosts(self) -> None:
        self.put(f"{ACL}/tag", "web")
        self.add_acl("0" * 15 + "1" + PEER_GUID, "db")
        self.doctor(0)

    def test_an_acl_with_no_name_counts_if_its_disks_differ(self) -> None:
        self.add_acl(PEER_GID, "db")
        self.doctor(0)
        self.move(f"{ACL}/lun_0", f"{ACL}/lun_1")
        self.expect_one_error("hosts", "both db and a host with no name")

    def test_a_login_from_another_hosts_address(self) -> None:
        self.put(f"{ACL}/tag", "web")
        self.add_acl("0" * 20 + "ffffc0000202", "db")
        self.doctor(0)
        self.put(f"{STATUS}/sessions", session(address="192.0.2.2"))
        self.expect_one_error("hosts", "belongs to both db and web")
