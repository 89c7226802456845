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
SCALE_TOLERANCE = 0.1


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


@dataclass(frozen=True)
class DiskRow:
    """A workload on a disk with 2 ms of latency."""
    name: str
    title: str
    backstore: str  # a kind that slow_backstore in disks.sh knows
    workload: Workload
    cached: bool = False


def _disk_rows(backstore: str, title: str) -> list[DiskRow]:
    return [DiskRow(f"{backstore}-write", f"{title}, write", backstore, WORKLOADS["4k-write"]),
            DiskRow(f"{backstore}-read", f"{title}, cold read", backstore, WORKLOADS["4k-read"])]


DISK_ROWS = {row.name: row for row in (
    *_disk_rows("dsync", "fileio, O_DSYNC"),
    DiskRow("cached-read", "fileio, O_DSYNC, cached read", "dsync", WORKLOADS["4k-read"], True),
    *_disk_rows("buffered", "fileio, buffered"),
    *_disk_rows("aio", "fileio, aio"),
    *_disk_rows("iblock", "iblock"),
)}

LARGE_ROWS = {row.name: row for row in (
    DiskRow("large-write", "Write", "large", WORKLOADS["1m-write"]),
    DiskRow("large-read", "Uncached read", "large", WORKLOADS["1m-read"]),
    DiskRow("large-cached-read", "Cached read", "large", WORKLOADS["1m-read"], True),
)}


@dataclass(frozen=True)
class OffloadRow:
    """A command of offload.c, on a disk with 2 ms of latency."""
    name: str
    title: str
    command: str
    depth: int
    storage: str  # image or block
    mib: int  # enough that the load finds a fresh range for each command


OFFLOAD_ROWS = {row.name: row for row in (
    OffloadRow("copy", "EXTENDED COPY of 4 MiB, image", "copy", 1, "image", 1024),
    OffloadRow("zero", "WRITE SAME of 1 MiB of zeros, image", "zero", 1, "image", 512),
    OffloadRow("compare-image", "COMPARE AND WRITE, depth 8, image", "compare", 8, "image", 64),
    OffloadRow("compare-block", "COMPARE AND WRITE, depth 8, block", "compare", 8, "block", 64),
)}

# Storage with a volatile cache, by the names that durable.sh knows.
DURABLE_ROWS = {"disk": "A cached 2 ms disk with no FUA", "zvol": "A zvol on that disk"}
DURABLE_SHARE = 0.85  # of what fio gets on the target with O_DSYNC, at least


@dataclass(frozen=True)
class ZfsStorage:
    kind: str  # zvol or image
    record_kib: int
    small_writes: int  # in a window, which then spans a transaction group

    @property
    def title(self) -> str:
        return f"{self.kind}, {self.record_kib}K"

    def row_name(self, workload: Workload) -> str:
        return f"zfs-{self.kind}-{self.record_kib}k-{workload.name}"

    def window_ios(self, workload: Workload) -> int:
        return {"4k-read": 1000, "1m-read": 64, "4k-write": self.small_writes,
                "1m-write": 100}[workload.name]


ZFS_STORAGE = (ZfsStorage("zvol", 16, 4000), ZfsStorage("image", 16, 3000),
               ZfsStorage("image", 128, 800))
# The reads come first, so that no record is still in memory from a write.
ZFS_WORKLOADS = [WORKLOADS[name] for name in ("4k-read", "1m-read", "4k-write", "1m-write")]

# The fast LUN's disk, by its name in the guest. One that takes no time keeps the guest's
# only CPU busy by itself, and so also loses what the neighbour's fio and initiator use.
FAST_DISKS = {"flash": "10 us", "nullb0": "0 us"}
# What else is on the fast LUN's channel, by the names that disks.sh gives its files.
NEIGHBOURS = {"alone": "alone", "slow": "beside 2 ms", "stalled": "beside stalled"}


@dataclass(frozen=True)
class CrowdRow:
    """Paths of hosts, each with this many channels."""
    paths: int
    channels: int
    use_srq: bool = False
    drivers: tuple[str, ...] = ("stock", "ours")
    link: str = "InfiniBand"  # or RoCE

    @property
    def name(self) -> str:
        return f"crowd-{self.link}-{self.paths}-{self.channels}-{self.use_srq:d}"


# Stock needs more memory for 2,048 channels than the guest has.
CROWD_ROWS = (CrowdRow(32, 1), CrowdRow(1, 64), CrowdRow(32, 64, drivers=("ours",)),
              CrowdRow(32, 64, True, ("ours",)), CrowdRow(1, 64, link="RoCE"))
CROWD_GUEST_MIB = 6144
CROWD_DEPTH = 32  # at least

LIMIT_TOLERANCE = 0.1


@dataclass(frozen=True)
class LimitRow:
    """A workload on each of a host's two paths, under a limit on one of its ACLs."""
    limit: str  # iops, mbps or depth
    value: int
    workload: Workload

    @property
    def name(self) -> str:
        return f"{self.limit}-{self.value}-{self.workload.name}"


# The first of each kind is the least that is accepted.
LIMIT_ROWS = [LimitRow(limit, value, WORKLOADS[name]) for limit, value, name in (
    ("iops", 20, "4k-read"), ("iops", 500, "4k-read-lone"), ("iops", 10_000, "4k-write"),
    ("mbps", 10, "1m-read"), ("mbps", 200, "64k-write"), ("mbps", 1000, "1m-read"),
    ("depth", 1, "4k-read"), ("depth", 8, "4k-write"))]

ROCE_ROWS = {f"roce-{name}": WORKLOADS[name]
             for name in ("4k-read", "4k-write", "4k-read-lone", "1m-read", "1m-write")}

DRIVERS = ("stock", "ours")
RIVALS = ("nvmet", "isert")
FABRICS = (*DRIVERS, *RIVALS, "loop")
LABELS = {"stock": "stock", "ours": "srpt-ng", "nvmet": "nvmet-rdma", "isert": "ib_isert",
          "loop": "tcm_loop"}
