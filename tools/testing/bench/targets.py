# SPDX-License-Identifier: GPL-2.0
"""Which targets a report misses. One that needs a figure which was not measured is not judged."""

from collections.abc import Iterator

from results import Figures
from workloads import (CROWD_DEPTH, DURABLE_SHARE, LABELS, LIMIT_TOLERANCE, RIVALS, ROCE_ROWS,
                       SCALE_TOLERANCE, WORKLOADS)

MIB_TARGET_SIDE = 15_000  # instructions per I/O of 1 MiB, at most
DISK_IOPS = {"dsync-write": 11_000, "dsync-read": 14_000}  # at least
# What each fast disk must keep of its IOPS alone
KEPT_IOPS = {"flash": {"slow": 0.80, "stalled": 0.95}, "nullb0": {"stalled": 0.95}}
# At 4 KiB nvmet has less to do than LIO. performance.rst accounts for the difference.
CHEAPER_AT_4K = ("nvmet",)


def costs(report: Figures) -> Iterator[str]:
    for row in report["workloads"]:
        if "stock" in row and not row["met"]:
            yield (f"{row['name']}: stock's instructions over srpt-ng's are {row['ratio']:.3f}, "
                   f"not at least {row['at_least']:.2f}")


def memory(report: Figures) -> Iterator[str]:
    row = report.get("memory", {})
    if "stock" in row and not row["met"]:
        yield f"memory: {row['ratio']:.2f} of stock's, not at most {row['at_most']:.2f}"


def scale(report: Figures) -> Iterator[str]:
    for row in report.get("scale", []):
        if not row["met"]:
            yield (f"scale: a cost has grown by {max(row['growth'].values()):.1%} at "
                   f"{row['channels']} channels, not by at most {SCALE_TOLERANCE:.0%}")


def crowd(report: Figures) -> Iterator[str]:
    for row in report.get("crowd", []):
        if row["ours"]["depth"] < CROWD_DEPTH:
            yield f"{row['name']}: a depth of {row['ours']['depth']}, not at least {CROWD_DEPTH}"


def small_and_large(report: Figures) -> Iterator[str]:
    for row in report["workloads"]:
        workload, ours = WORKLOADS[row["name"]], row["ours"]
        if workload.block_size == 1 << 20 and ours["target"] > MIB_TARGET_SIDE:
            yield (f"{row['name']}: the target's side costs {ours['target']:,.0f} instructions, "
                   f"not at most {MIB_TARGET_SIDE:,}")
        if ((workload.block_size, workload.depth) == (4096, 32) and "stock" in row
                and ours["iops"] <= row["stock"]["iops"]):
            yield f"{row['name']}: {ours['iops']:,.0f} IOPS, to stock's {row['stock']['iops']:,.0f}"


def disks(report: Figures) -> Iterator[str]:
    for row in report.get("disks", []):
        name, ours = row["name"], row["ours"]
        if ours["iops"] < DISK_IOPS.get(name, 0):
            yield f"{name}: {ours['iops']:,.0f} IOPS, not at least {DISK_IOPS[name]:,}"
        if (name == "cached-read" and "stock" in row
                and ours["instructions"] >= row["stock"]["instructions"]):
            yield (f"{name}: {ours['instructions']:,.0f} instructions, "
                   f"to stock's {row['stock']['instructions']:,.0f}")


def durable(report: Figures) -> Iterator[str]:
    for row in report.get("durable", []):
        if row["ratio"] < DURABLE_SHARE:
            yield (f"durable {row['name']}: {row['ratio']:.1%} of fio's own writes, "
                   f"not at least {DURABLE_SHARE:.0%}")


def isolation(report: Figures) -> Iterator[str]:
    for row in report.get("isolation", []):
        name, kept = row["name"], row["ours"]["kept"]
        if kept < KEPT_IOPS[row["fast"]].get(name, 0):
            yield (f"isolation: the fast LUN keeps {kept:.1%} beside a {name} one, "
                   f"not at least {KEPT_IOPS[row['fast']][name]:.0%}")


def limits(report: Figures) -> Iterator[str]:
    for row in report.get("limits", []):
        if abs(row["error"]) > LIMIT_TOLERANCE:
            yield f"{row['name']}: {row['measured']:,.1f}, not within {LIMIT_TOLERANCE:.0%}"


def rivals(report: Figures) -> Iterator[str]:
    for row in report.get("roce", []):
        small = ROCE_ROWS[row["name"]].block_size == 4096
        for rival in RIVALS:
            if small and rival in CHEAPER_AT_4K:
                continue
            for key, where in ("instructions", "the whole guest"), ("target", "the target"):
                if rival in row and row["ours"][key] > row[rival][key]:
                    yield (f"{row['name']}: {row['ours'][key]:,.0f} instructions in {where}, "
                           f"to {LABELS[rival]}'s {row[rival][key]:,.0f}")


CHECKS = (costs, memory, scale, crowd, small_and_large, disks, durable, isolation, limits, rivals)


def missed(report: Figures) -> list[str]:
    return [line for check in CHECKS for line in check(report)]
