# SPDX-License-Identifier: GPL-2.0
"""doctor and top say when waiting for stable storage is what makes a disk slow."""

from terminal import Terminal
from tree import STATUS, TreeTest, account


def load(writes, write_us, reads=0, read_us=0, fabric_us=0):
    backend_us = writes * write_us + reads * read_us
    return account(commands=writes + reads, stable_writes=writes, stable_us=writes * write_us,
                   backend_us=backend_us, total_us=backend_us + (writes + reads) * fabric_us)


class StableStorage(TreeTest):
    def test_doctor_names_the_disk_and_the_wait(self):
        self.put(f"{STATUS}/luns", load(5000, 8000, 5000, 300))
        self.doctor(0)
        self.expect("advice", "durability", "/backstores/block/disk", "8.0ms for each write",
                    "log device")

    def test_doctor_blames_it_for_nothing_else(self):
        for name, line in {"quick writes": load(5000, 200),
                           "a disk that reads as slowly": load(5000, 8000, 1000, 7000),
                           "a disk that is mostly read": load(1000, 8000, 10**6, 300),
                           "a slow fabric": load(5000, 8000, fabric_us=20000),
                           "a few writes": load(10, 8000)}.items():
            with self.subTest(name):
                self.put(f"{STATUS}/luns", line)
                self.doctor(0)
                self.expect_only_ok()

    def test_top_says_so_of_the_chosen_row(self):
        self.put(f"{STATUS}/luns", load(0, 0))
        with Terminal(self.command("top", "-i2")) as terminal:
            terminal.wait_for(lambda text: "srptctl top" in text)
            self.put(f"{STATUS}/next", load(100, 8000))
            self.move(f"{STATUS}/next", f"{STATUS}/luns")
            self.assertIn("writes wait 8.0ms for stable storage",
                          terminal.wait_for(lambda text: "stable storage" in text))
