# SPDX-License-Identifier: GPL-2.0
"""top and metrics, on counters that are made up."""

import json
import re
import subprocess

from terminal import Terminal
from tree import MODULE, PORT, STATUS, Json, TreeTest, account, path_record

DOWN, RIGHT = "\x1b[B", "\x1b[C"


def buckets(counts: dict[int, int]) -> str:
    return ",".join(str(counts.get(index, 0)) for index in range(max(counts) + 1))


def timed(count: int, **changes: object) -> str:
    """Each command spends 10 us in the queue, 3000 in the backend and 100 on the fabric."""
    fields = {"commands": count, "read_bytes": 4096 * count, "write_bytes": 512 * count}
    for stage, us in ("queue", 10), ("backend", 3000), ("fabric", 100), ("total", 3110):
        fields |= {f"{stage}_us": us * count, f"{stage}_buckets": buckets({us.bit_length(): count})}
    return account(**{**fields, **changes})


def stalled(lun: int, seconds: int) -> str:
    return account(lun=lun, backstore=f"fileio_0/image{lun}", in_flight=lun,
                   oldest_us=seconds * 10**6, oldest_in="backend")


class Top(TreeTest):
    def replace(self, *accounts: str) -> None:
        self.put("next", "\n".join(accounts))
        self.move("next", f"{STATUS}/luns")

    def interval(self, before: list[str], after: list[str]) -> tuple[Json, float]:
        """Return the row of the interval in which the counters changed, and its length."""
        self.replace(*before)
        with subprocess.Popen(self.command("top", "-j", "-i", "0.05", "-c", "400"),
                              stdout=subprocess.PIPE) as top:
            assert top.stdout
            top.stdout.readline()
            self.replace(*after)
            report = next(report for report in map(json.loads, top.stdout)
                          if report["luns"][0]["commands"])
            top.kill()
        row, = report["luns"]
        return row, report["seconds"]

    def test_a_row_covers_one_interval_and_all_paths(self) -> None:
        self.put(f"{STATUS}/paths", path_record() + "\n" + path_record(id=2, port=2))
        row, seconds = self.interval([timed(500, backend_us=1), timed(7, path=2)],
                                     [timed(560, backend_us=180001), timed(47, path=2)])
        for key, value in (("host", "web1 mlx4_0"), ("lun", 0), ("backstore", "iblock_0/disk"),
                           ("queue_us", 10), ("backend_us", 3000), ("fabric_us", 100),
                           ("p99_us", 2048 + 2048 * 0.99)):
            self.assertEqual(row[key], value, key)
        self.assertAlmostEqual(row["iops"] * seconds, 100, delta=2)
        self.assertAlmostEqual(row["read_bytes_per_second"] / row["iops"], 4096, delta=1)

    def test_counters_that_begin_anew_give_no_huge_rate(self) -> None:
        self.assertEqual(self.interval([timed(500)], [timed(20)])[0]["commands"], 20)

    def test_a_disk_that_answers_nothing_comes_first(self) -> None:
        self.replace(account(), stalled(1, 35), stalled(2, 12))
        rows = self.output("top", "-c1", "-i.01").splitlines()
        self.assertEqual(rows[0].split(), "HOST LUN BACKSTORE IOPS MB/s DEPTH QUEUE BACKEND FABRIC"
                         " P99 ERRORS".split())
        self.assertEqual(rows[1].split()[2:], "1 image1 0 0.0 1 - 35s - 35s 0".split())

    def test_it_says_why_a_stuck_row_waits_and_nothing_of_a_busy_one(self) -> None:
        self.replace(account(in_flight=3, oldest_us=2 * 10**6, oldest_in="backend", waiting=2,
                             waits_for="overlap"),
                     account(lun=1, in_flight=9, oldest_us=50, oldest_in="backend", waiting=1,
                             waits_for="thread"))
        line = "web1 mlx4_0, LUN 0 (disk): 2 wait for an older write to the same blocks"
        self.assertEqual(self.output("top", "-c1", "-i.01").splitlines()[3:], [line])
        with Terminal(self.command("top", "-i.3"), lines=8) as terminal:
            terminal.wait_for(lambda text: line in text)
            terminal.press(DOWN)
            terminal.wait_for(lambda text: "ERRORS" in text and " for " not in text)

    def test_it_says_why_a_row_that_is_slowest_in_the_queue_waits(self) -> None:
        self.replace(timed(0))
        with subprocess.Popen(self.command("top", "-i", "0.05", "-c", "400"), text=True,
                              stdout=subprocess.PIPE) as top:
            assert top.stdout
            top.stdout.readline()
            self.replace(timed(10, queue_us=10**5, in_flight=7, oldest_us=9000, oldest_in="queue",
                               waiting=7, waits_for="limit"))
            self.assertIn("web1 mlx4_0, LUN 0 (disk): 7 wait for the host's limit\n", top.stdout)
            top.kill()

    def test_the_order_can_be_chosen(self) -> None:
        self.replace(account(), stalled(1, 35), stalled(2, 12))
        for column, order in ("p99", [1, 2, 0]), ("depth", [2, 1, 0]), ("LUN", [0, 1, 2]):
            report = json.loads(self.output("top", "-jc1", "-i.01", "--sort", column))
            self.assertEqual([row["lun"] for row in report["luns"]], order)

    def test_the_keys_of_the_screen(self) -> None:
        self.replace(stalled(1, 12), stalled(2, 35))
        with Terminal(self.command("top", "-i.3")) as terminal:
            terminal.wait_for(lambda text: re.search(r"(?s)image2 .*image1 .*LUN 2 .*35s", text))
            terminal.press(DOWN)
            terminal.wait_for(lambda text: "LUN 1 (image1): a command is in the disk" in text)
            terminal.press(RIGHT * 3)
            terminal.wait_for(lambda text: re.search(r"(?s)image1 .*image2 .*LUN 1 ", text))
            terminal.press("q")
            self.assertEqual(terminal.process.wait(60), 0)

    def test_the_histogram_has_a_bar_for_each_stage(self) -> None:
        self.replace(timed(0))
        with Terminal(self.command("top", "-i2")) as terminal:
            terminal.wait_for(lambda text: "srptctl top" in text)
            self.replace(timed(10))
            screen = terminal.wait_for(lambda text: "most time is spent in the disk" in text)
        bars = {line.split()[1]: line.index("#") for line in screen.splitlines() if "#" in line}
        headings = next(line for line in screen.splitlines() if " queue " in line)
        self.assertEqual(bars, {"32us": headings.index("queue"), "128us": headings.index("fabric"),
                                "8.2ms": headings.index("backend")}, screen)

    def test_a_tiny_screen_and_a_long_name(self) -> None:
        self.put(f"{STATUS}/paths", path_record(tag="\x1b[2J" + "x" * 50 + "end"))
        with Terminal(self.command("top", "-i.3")) as terminal:
            self.assertIn("ERRORS", terminal.wait_for(lambda text: "~" in text and "end " in text))
        with Terminal(self.command("top", "-i.01", "-c3"), columns=5, lines=2) as terminal:
            self.assertEqual(terminal.process.wait(60), 0)

    def test_it_says_why_it_has_nothing(self) -> None:
        for gone, words in (f"{STATUS}/luns", "is older than"), (MODULE, "is not loaded"):
            self.remove(gone)
            result = subprocess.run(self.command("top"), capture_output=True, text=True)
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)


class Metrics(TreeTest):
    def test_the_values(self) -> None:
        self.put(f"{STATUS}/paths", path_record(tag='a "b" \\c'))
        self.put(f"{STATUS}/luns", timed(10, failed_read=2, failure_age=1))
        self.put(f"{PORT}/counters/port_xmit_data", 25)
        lines = self.output("metrics").splitlines()
        host, port = r'host="a \"b\" \\c"', 'device="mlx4_0",port="1"'
        lun = f'{host},lun="0",backstore="iblock_0/disk"'
        for line in (f'commands_total{{{lun}}} 10',
                     f'errors_total{{{lun},class="read"}} 2',
                     f'declined_total{{{lun},class="probe"}} 5',
                     f'stage_duration_seconds_bucket{{{lun},stage="backend",le="0.002048"}} 0',
                     f'stage_duration_seconds_bucket{{{lun},stage="backend",le="0.004096"}} 10',
                     f'command_duration_seconds_sum{{{lun}}} 0.031100',
                     f'host_paths{{{host}}} 1',
                     f'port_transmit_bytes_total{{{port}}} 100',
                     f'port_errors_total{{{port},counter="symbol_error"}} 0',
                     'doctor_findings{level="error",check="commands"} 1',
                     'doctor_errors 1', 'up 1'):
            self.assertIn(f"srpt_{line}", lines)
