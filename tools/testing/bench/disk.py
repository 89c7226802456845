# SPDX-License-Identifier: GPL-2.0
"""The same fio jobs on a real disk, timed by the wall clock."""

import json
import os
import subprocess
from pathlib import Path

from results import Figures
from tables import MIB, table
from workloads import JOBS, Workload


def check(disk: Path, writing: bool) -> None:
    if not disk.is_block_device():
        raise ValueError(f"{disk} is not a block device")
    if writing:
        # Fails with EBUSY if the disk, or a partition, is mounted or otherwise claimed.
        os.close(os.open(disk, os.O_RDWR | os.O_EXCL))


def run_job(disk: Path, workload: Workload, seconds: int) -> Figures:
    # To fio, a colon in a file name (as in /dev/disk/by-path) separates two files.
    command = ["fio", "--output-format=json", f"--runtime={seconds}",
               "--filename=" + str(disk).replace(":", r"\:"), f"--section={workload.section}",
               *([] if workload.writes else ["--readonly"]), str(JOBS)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    job = json.loads(output[output.index("{"):])["jobs"][0]
    sides = [job[side] for side in ("read", "write") if job[side]["total_ios"]]
    return {
        "name": workload.name,
        "title": workload.title,
        "iops": sum(side["iops"] for side in sides),
        "bytes_per_second": sum(side["bw_bytes"] for side in sides),
        "mean_latency_ns": sum(side["lat_ns"]["mean"] * side["total_ios"] for side in sides)
        / sum(side["total_ios"] for side in sides),
        "fio": job,
    }


def disk_table(disk: Path, rows: list[Figures]) -> str:
    return table(
        f"{disk}, as the initiator sees it",
        ["Workload", "IOPS", "MiB/s", "Mean latency, us"],
        [[row["title"], f"{row['iops']:,.0f}", f"{row['bytes_per_second'] / MIB:,.1f}",
          f"{row['mean_latency_ns'] / 1000:,.1f}"] for row in rows])
