# SPDX-License-Identifier: GPL-2.0
"""What is measured, and the targets that it must meet."""

from configparser import ConfigParser
from dataclasses import dataclass
from pathlib import Path

JOBS = Path(__file__).resolve().with_name("jobs.fio")
_sections = ConfigParser(allow_no_value=True)
_sections.read(JOBS)

MEMORY_LOGINS = 8
MEMORY_TARGET = 0.5  # ours over stock's, at most
SCALE_CHANNELS = (12, 64, 128)
SCALE_TOLERANCE = 0.2


@dataclass(frozen=True)
class Workload:
    section: str  # of jobs.fio
    title: str
    target: float = 0.99  # stock's instructions over ours, at least
    small_ius: bool = False

    @property
    def name(self) -> str:
        return self.section + ("-580" if self.small_ius else "")

    @property
    def depth(self) -> int:
        return _sections.getint(self.section, "iodepth")

    @property
    def block_size(self) -> int:
        return int(_sections.get(self.section, "bs").removesuffix("k")) * 1024

    @property
    def writes(self) -> bool:
        return _sections.get(self.section, "rw") not in ("read", "randread")


WORKLOADS = {workload.name: workload for workload in (
    Workload("4k-read", "4 KiB read, depth 32", 1.10),
    Workload("4k-write", "4 KiB write, depth 32", 1.05),
    Workload("4k-read-lone", "4 KiB read, depth 1"),
    Workload("4k-mixed", "4 KiB 70% read, depth 32"),
    Workload("64k-read", "64 KiB read, depth 16"),
    Workload("64k-write", "64 KiB write, depth 16"),
    Workload("1m-read", "1 MiB read, depth 8", 2.2),
    Workload("1m-write", "1 MiB write, depth 8", 2.2),
    Workload("4k-read", "4 KiB read, 580-byte IUs", small_ius=True),
    Workload("4k-write", "4 KiB write, 580-byte IUs", small_ius=True),
)}
