# SPDX-License-Identifier: GPL-2.0
"""doctor on hardware that the lab can't have: on a constructed sysfs tree."""

import itertools
import threading

from tree import (CARD, FABRIC, GUID, PCI, PEER_GUID, PORT, SAVED, SPARE_GUID,
                  SPARE_PORT, TARGET, UP_TO_DDR, TreeTest, agent_reply)


class Card(TreeTest):
    def test_a_healthy_target_is_checked_up_the_stack(self) -> None:
        self.doctor(0)
        self.expect_only_ok()
        self.assertEqual(
            list(dict.fromkeys(finding["check"] for finding in self.findings)),
            ["module", "card", "pcie", "subnet-manager", "speed", "counters",
             "disks", "target", "enable", "listener", "luns", "acls", "refusals",
             "sessions", "hosts", "saved", "reservations",
             "commands"])

    def test_no_card_explains_why_targetcli_has_no_srpt(self) -> None:
        self.remove(CARD, PCI, TARGET, SAVED)
        self.doctor(0)
        self.expect("warning", "card", "no RDMA device",
                    "targetcli shows no /srpt", cure="rdma link add")

    def test_a_card_without_its_rdma_driver_stops_an_export(self) -> None:
        self.remove(CARD)
        self.link(f"{PCI}/driver", "sys/bus/pci/drivers/mlx4_core")
        self.doctor(1)
        self.expect("error", "card", "0000:03:00.0", cure="modprobe mlx4_ib")
        self.expect("error", "target", "has no port")

    def test_a_slow_slot_sets_the_ceiling(self) -> None:
        self.write(PCI, current_link_width=4,
                   current_link_speed="5.0 GT/s PCIe")
        self.doctor(0)
        self.expect("advice", "pcie", "runs x4 at 5 GT/s (2000 MB/s)",
                    "supports x8 at 8 GT/s (7876 MB/s)", cure="0000:03:00.0")
        self.expect("ok", "speed", "ceiling 2000 MB/s, set by PCIe")

    def test_a_virtual_function_has_the_link_of_its_parent(self) -> None:
        self.remove(f"{CARD}/device/vendor")
        (self.root / CARD / "device").unlink()
        self.link(f"{CARD}/device/physfn", PCI)
        self.port_status(discovery="no-agent")
        self.doctor(0)
        self.expect("ok", "card", "as a virtual function")
        self.expect("ok", "pcie", "x8 at 8 GT/s")
        self.expect("warning", "discovery", "a manual login works",
                    cure="add_target")


class Cable(TreeTest):
    def initialize(self, port: str) -> None:
        self.write(port, state="2: INIT", lid="0x0")

    def test_each_direct_cable_needs_its_own_subnet_manager(self) -> None:
        self.initialize(PORT)
        self.initialize(SPARE_PORT)
        self.doctor(1)
        self.expect("error", "subnet-manager", "Initialize with LID 0",
                    "no subnet manager", "each direct cable",
                    cure=f"opensm -g 0x{GUID}")
        self.expect("advice", "subnet-manager",
                    cure=f"opensm -g 0x{SPARE_GUID}")

    def test_no_second_subnet_manager_after_a_replug(self) -> None:
        self.initialize(PORT)
        self.write(PORT, far_smp=agent_reply(PEER_GUID, manager=True))
        self.doctor(1)
        self.expect("error", "subnet-manager", "waiting for its subnet manager")
        self.expect_no_cure("opensm")

    def test_a_cable_between_two_of_our_ports_needs_only_one(self) -> None:
        self.initialize(PORT)
        self.initialize(SPARE_PORT)
        self.write(SPARE_PORT, far_smp=agent_reply(GUID))
        self.doctor(1)
        spare = self.expect("advice", "subnet-manager",
                            "cabled to mlx4_0 port 1")
        self.assertEqual(spare["cure"], [])

    def test_a_dead_link_is_an_error_only_where_it_is_exported(self) -> None:
        for state, words in (("2: Polling", "has no link"),
                             ("3: Disabled", "is disabled"),
                             ("4: PortConfigurationTraining", "can't train")):
            self.write(PORT, state="4: ACTIVE")
            self.write(SPARE_PORT, state="1: DOWN", phys_state=state)
            self.doctor(0)
            self.expect_only_ok()
            self.write(PORT, state="1: DOWN", phys_state=state)
            self.doctor(1)
            self.expect("error", "cable", f"port 1 {words}", cure="ib")

    def test_ethernet_needs_no_subnet_manager(self) -> None:
        self.use_ethernet()
        self.put(f"{FABRIC}/discovery_auth/rdma_cm_port", 5555)
        self.doctor(0)
        self.expect("ok", "speed", "25 Gb/sec", "ceiling 3125 MB/s")
        self.write(PORT, state="1: DOWN")
        self.doctor(1)
        self.expect("error", "cable", cure="ip link set eth2 up")


class Speed(TreeTest):
    def test_a_link_below_what_both_ends_support(self) -> None:
        for rate, ceiling in (("20 Gb/sec (4X DDR)", 2000),
                              ("40 Gb/sec (4X QDR)", 4000),
                              ("40 Gb/sec (4X FDR10)", 5000),
                              ("14 Gb/sec (1X FDR)", 1704),
                              ("10 Gb/sec (4X)", 1000)):
            self.write(PORT, rate=rate)
            self.doctor(0)
            self.expect("advice", "speed", rate, f"ceiling {ceiling} MB/s",
                        "This end supports 4X FDR, and the far end 4X FDR",
                        "would carry 6818 MB/s", cure="ibportstate")

    def test_a_slower_far_end_is_not_blamed_on_the_cable(self) -> None:
        self.write(PORT, rate="20 Gb/sec (4X DDR)",
                   far_smp=agent_reply(PEER_GUID, UP_TO_DDR, 0))
        self.doctor(0)
        found = self.expect("ok", "speed", "the far end 4X DDR",
                            "The far end is the limit")
        self.assertEqual(found["cure"], [])

    def test_ends_that_can_not_be_asked(self) -> None:
        self.remove(f"{PORT}/local_smp", f"{SPARE_PORT}/far_smp")
        self.doctor(0)
        self.expect("ok", "speed", "port 1", "unknown",
                    cure="modprobe ib_umad")
        self.expect("ok", "speed", "port 2", "the far end did not answer")


class Counters(TreeTest):
    def test_old_errors_are_only_advice(self) -> None:
        self.put(f"{PORT}/counters/symbol_error", 65535)
        self.doctor(0)
        self.expect("advice", "counters", "symbol_error 65535", "did not rise",
                    cure="perfquery -C mlx4_0 -P 1 -R")

    def test_a_far_end_that_restarted_is_no_fault(self) -> None:
        self.put(f"{PORT}/counters/link_downed", 3)
        self.doctor(0)
        self.expect_only_ok()

    def test_rising_errors_blame_the_fabric(self) -> None:
        counter = f"{PORT}/hw_counters/packet_seq_err"
        stop = threading.Event()

        def count() -> None:
            for value in itertools.count(2):
                self.put("next", value)
                self.move("next", counter)
                if stop.wait(0.01):
                    return

        self.put(counter, 1)
        thread = threading.Thread(target=count)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(stop.set)
        self.assertRegex(self.output("doctor"),
                         r"warning +counters: mlx4_0 port 1 has rising error "
                         r"counters: packet_seq_err \d+ \(\+\d+\)\n"
                         r".*the disk is not at fault")
