# SPDX-License-Identifier: GPL-2.0
"""What hosts are called, which paths are theirs, and what doctor says of them."""

import json
import shutil

from tree import (ACL, FABRIC, GID, LIO, MODULE, PEER_GUID, PORT, SAVED, SPARE_GUID, SPARE_PORT,
                  STATUS, TPG, Json, TreeTest, account, path_record, refusal, saved_config)

SECOND_TARGET = f"0x{GID[:16]}{SPARE_GUID}"
SECOND_PATH = {"id": 2, "target": SECOND_TARGET, "port": 2, "address": "fe80::2"}


class HostTest(TreeTest):
    def lines(self, name: str, *records: str) -> None:
        self.put(f"{STATUS}/{name}", "\n".join(records))

    def hosts(self) -> dict[str, Json]:
        return {host["name"]: host for host in json.loads(self.output("status", "-j"))["hosts"]}


class Names(HostTest):
    def test_a_tag_beats_a_description_which_beats_an_address(self) -> None:
        for changes, name in (({"tag": "db"}, "db"), ({}, "web1 mlx4_0"),
                              ({"description": "", "address": "192.0.2.7"}, "192.0.2.7")):
            self.lines("paths", path_record(**changes))
            self.assertIn(f"\n  {name}: 1 of 1 path up\n", self.output("status"))

    def test_two_ports_of_a_card_are_one_host(self) -> None:
        self.lines("paths", path_record(), path_record(**SECOND_PATH))
        self.lines("luns", account(commands=3), account(path=2, commands=4))
        host, = self.hosts().values()
        self.assertEqual((host["paths"], [lun["commands"] for lun in host["luns"]]), (2, [7]))

    def test_cards_with_their_makers_description_are_not_one_host(self) -> None:
        self.lines("paths", path_record(description="ConnectX", node_guid="a"),
                   path_record(**SECOND_PATH, description="ConnectX", node_guid="b"))
        self.assertEqual(list(self.hosts()), ["ConnectX (a)", "ConnectX (b)"])

    def test_a_tag_that_is_not_saved(self) -> None:
        self.put(f"{ACL}/tag", "db")
        self.doctor(0)
        self.expect("warning", "saved", "has other ACLs", cure="saveconfig")
        config = saved_config()
        config["targets"][0]["tpgs"][0]["node_acls"][0]["tag"] = "db"
        self.put(SAVED, json.dumps(config))
        self.doctor(0)
        self.expect_only_ok("saved")
        # Under a driver that has no tags, saving would erase it.
        self.remove(f"{ACL}/tag")
        self.doctor(0)
        self.expect_only_ok("saved")

    def test_a_limit_that_is_not_saved(self) -> None:
        self.write(f"{ACL}/attrib", limit_iops=0)
        self.doctor(0)
        self.expect_only_ok()
        self.write(f"{ACL}/attrib", limit_iops=500)
        self.doctor(0)
        self.expect("warning", "saved", "has other ACLs")
        self.assertIn("limit_iops=500", self.output("status"))

    def test_an_attribute_that_the_file_lacks_is_compared_with_its_default(self) -> None:
        self.put(f"{TPG}/attrib/srp_max_rsp_size", 256)
        self.doctor(0)
        self.expect_only_ok()
        self.put(f"{TPG}/attrib/srp_max_rsp_size", 512)
        self.doctor(0)
        self.expect("warning", "saved", "another srp_max_rsp_size")


class Paths(HostTest):
    def test_a_path_that_has_ended(self) -> None:
        self.lines("paths", path_record(), path_record(**SECOND_PATH, sessions=0))
        self.doctor(0)
        self.expect("warning", "hosts", "web1 mlx4_0 is down to 1 of its 2 paths",
                    "fe80::2 to mlx4_0 port 2 ended 40 s ago")

    def test_a_session_on_a_dead_port_is_no_path(self) -> None:
        self.lines("paths", path_record(), path_record(**SECOND_PATH))
        self.write(PORT, state="1: DOWN")
        self.doctor(1)
        self.expect("warning", "hosts", "port 1 has lost its link")
        self.expect_no_cure("add_target")

    def test_a_host_that_is_off_has_lost_no_path(self) -> None:
        self.lines("paths", path_record(sessions=0), path_record(**SECOND_PATH, sessions=0))
        self.doctor(0)
        self.expect_only_ok("hosts")

    def test_a_path_in_demo_mode_is_forgotten(self) -> None:
        self.lines("paths", path_record(),
                   path_record(**SECOND_PATH, sessions=0, dynamic=1, age=3600))
        self.doctor(0)
        self.expect_only_ok("hosts")

    def test_tagged_acls_count_once_for_each_port(self) -> None:
        self.lines("paths", path_record(tag="db"))
        self.put(f"{FABRIC}/{SECOND_TARGET}/tpgt_1/lun/none")
        for tpg in TPG, f"{FABRIC}/{SECOND_TARGET}/tpgt_1":
            for guid in PEER_GUID, "1" * 16:
                self.put(f"{tpg}/acls/0x{GID[:16]}{guid}/tag", "db")
        host = self.hosts()["db"]
        self.assertEqual((host["paths"], host["paths_expected"]), (1, 2))

    def add_twin_port(self) -> None:
        """The second port, which is down, gets the first one's LUN and tagged ACL."""
        self.write(SPARE_PORT, state="1: DOWN", phys_state="2: Polling")
        self.put(f"{ACL}/tag", "db")
        self.lines("paths", path_record(tag="db"))
        shutil.copytree(self.root / TPG, self.root / FABRIC / SECOND_TARGET / "tpgt_1",
                        symlinks=True)

    def test_a_port_that_never_had_a_cable_is_no_fault(self) -> None:
        self.add_twin_port()
        self.doctor(0)
        self.expect_only_ok("cable")
        self.expect_only_ok("hosts")

    def test_a_port_that_has_lost_its_cable_is_one(self) -> None:
        self.add_twin_port()
        self.lines("paths", path_record(tag="db"), path_record(**SECOND_PATH, tag="db"))
        self.doctor(1)
        self.expect("error", "cable", "port 2 has no link")


class Refusals(HostTest):
    def test_a_disconnect_names_the_host_in_our_own_words(self) -> None:
        self.lines("refusals", refusal(kind="disconnect", reason="bad-key", host="db", text="?"))
        self.doctor(0)
        self.expect("warning", "refusals", "disconnected db, as 777", "refused an RDMA")

    def test_long_ius_get_a_login_line_that_asks_for_shorter_ones(self) -> None:
        self.put(f"{MODULE}/parameters/srp_max_req_size", 4148)
        self.lines("refusals", refusal(reason="iu-length"))
        self.doctor(0)
        self.expect("warning", "refusals", cure="max_it_iu_size=4148")


class Commands(HostTest):
    def test_each_stage_of_a_wait_is_blamed_on_the_right_thing(self) -> None:
        for stage, seconds, level, words in (
                ("backend", 12, "error", "/backstores/block/disk (/dev/sdb) has held a command"),
                ("backend", 3, "warning", "The fabric is not at fault"),
                ("fabric", 12, "warning", "The disk is not at fault"),
                ("queue", 12, "warning", "for its turn")):
            self.lines("luns", account(in_flight=4, oldest_us=seconds * 10**6, oldest_in=stage,
                                       abort_requests=2, resets=1))
            self.doctor(int(level == "error"))
            self.expect(level, "commands", words, f" {seconds} s",
                        "web1 mlx4_0, as LUN 0, for 4 commands, having sent 2 aborts and 1 reset")

    def queued(self, reason: str, **changes: object) -> None:
        self.lines("luns", account(**{
            "in_flight": 4, "oldest_us": 3 * 10**6, "oldest_in": "queue", "waiting": 4,
            "waits_for": reason, **changes}))

    def test_each_reason_for_a_wait_has_its_words(self) -> None:
        for reason, words, cure in (
                ("list", "a list from the host", None), ("order", "an ORDERED", None),
                ("overlap", "an older write", None), ("login", "the old connection", None),
                ("buffer", "a data buffer", None), ("reset", "the host's LUN RESET", "dmesg"),
                ("orphan", "a command of a closed", "dmesg"), ("thread", "a thread", "dmesg"),
                ("turn", "an earlier reservation", "dmesg"),
                ("copy", "a preempted host's copy", "dmesg"),
                ("victims", "a preempted host's writes", "dmesg"),
                ("new\x1b[2J", '"new', None)):
            self.queued(reason)
            self.doctor(0)
            finding = self.expect("warning", "commands", f"has waited 3 s for {words}",
                                  f"of which 4 wait for {words}", cure=cure)
            self.assertEqual(bool(finding["cure"]), bool(cure), reason)
            self.assertNotIn("\x1b", finding["summary"] + finding["cause"])

    def test_a_wait_for_a_limit_is_blamed_on_the_limit(self) -> None:
        self.queued("limit")
        self.doctor(0)
        self.expect("advice", "commands", "of web1 mlx4_0 for", "3 s for the host's limit")
        self.expect_no_cure("srptctl limit")
        self.lines("paths", path_record(tag="a b"))
        self.doctor(0)
        self.expect("advice", "commands", cure="srptctl limit 'a b'")

    def test_so_is_one_under_a_module_that_gives_no_reasons(self) -> None:
        self.lines("luns", account(in_flight=4, oldest_us=3 * 10**6, oldest_in="queue", limited=1))
        self.doctor(0)
        self.expect("advice", "commands", "3 s for the host's limit")

    def test_a_stalled_disk_is_blamed_for_those_that_wait_behind_it(self) -> None:
        self.queued("overlap", oldest_us=12 * 10**6, oldest_in="backend", waiting=1)
        self.doctor(1)
        self.expect("error", "commands", "has held a command", "of which 1 waits for an older")
        self.assertIn(" 1 waits for an older write", self.output("status"))

    def test_but_not_for_a_fence_that_waits_for_a_copy(self) -> None:
        self.queued("copy", oldest_us=12 * 10**6, oldest_in="backend")
        self.doctor(0)
        self.expect("warning", "commands", "12 s for a preempted host's copy")

    def test_a_host_waits_for_what_its_slowest_waiting_path_does(self) -> None:
        self.lines("paths", path_record(), path_record(**SECOND_PATH), path_record(id=3))
        self.lines("luns", account(in_flight=1, oldest_us=30),
                   account(path=2, in_flight=2, oldest_us=10, waiting=2, waits_for="thread"),
                   account(path=3, in_flight=3, oldest_us=20, waiting=3, waits_for="limit"))
        lun, = self.hosts()["web1 mlx4_0"]["luns"]
        self.assertEqual((lun["waiting"], lun["waits_for"]), (5, "limit"))

    def test_a_busy_disk_is_healthy(self) -> None:
        self.lines("luns", account(in_flight=64, oldest_us=900000, oldest_in="backend",
                                   buffer_bytes=1 << 26, starved=1))
        self.doctor(0)
        self.expect_only_ok()

    def test_a_failure_fades(self) -> None:
        for age, level in (0, "error"), (600, "warning"), (4000, "ok"):
            self.lines("luns", account(failed_read=2, failure_age=age))
            self.doctor(int(level == "error"))
            self.expect(level, "commands", "no disk has failed" if level == "ok" else "2 reads")

    def test_the_holder_of_the_buffers_is_not_the_one_that_starves(self) -> None:
        self.add_backstore(f"{LIO}/core/iblock_0/hog", "UDEV PATH: /dev/sdc  readonly: 0")
        self.lines("luns", account(in_flight=1, oldest_us=3 * 10**6, starved=1, buffer_bytes=4096),
                   account(lun=7, backstore="iblock_0/hog", in_flight=3, buffer_bytes=3 << 20))
        self.doctor(0)
        self.expect("warning", "buffers", "/backstores/block/hog (/dev/sdc) holds the most",
                    "3.0 MiB by /backstores/block/hog for web1 mlx4_0, as LUN 7",
                    "Waiting: web1 mlx4_0, as LUN 0.")
