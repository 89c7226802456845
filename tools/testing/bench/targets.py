# SPDX-License-Identifier: GPL-2.0
"""Which targets a report misses. One that needs a figure which was not measured is not judged."""

from collections.abc import Iterator

from results import Figures
from workloads import (CROWD_DEPTH, DURABLE_SHARE, LABELS, LIMIT_TOLERANCE, RIVALS, ROCE_ROWS,
                       SCALE_TOLERANCE, WORKLOADS)

MIB_TARGET_SIDE = 15_000  # instructions per I/O of 1 MiB, at most
DISK_IOPS = {"dsync-write": 14_000, "buffered-write": 14_000, "dsync-read": 14_000}  # at least
# The multiple of stock's rate that each command must reach
OFFLOAD_RATE = {"copy": 1, "zero": 1, "compare-image": 4, "compare-block": 4}
OFFLOAD_BYTES = {"copy": 0.1, "zero": 0.1}  # of stock's disk traffic, at most
# Instructions per I/O when all of an image's data went through LIO's fileio and the page
# cache, at commit df96968. Each is the median of the runs, and holds for one kernel.
BUFFERED_KERNEL = "6.12."
BUFFERED_LARGE_WRITE, BUFFERED_LARGE_READ = 379_700, 1_156_200  # on the target's side
BUFFERED_LARGE_CACHED_READ, BUFFERED_CACHED_READ = 209_300, 25_300  # in the whole guest
LARGE_CACHED_SPREAD, CACHED_SPREAD = 0.008, 0.005  # between runs
# A cached read is judged by the whole guest, which is counted exactly and not sampled.
IMAGE_COSTS = {  # at most
    "large-write": ("target", BUFFERED_LARGE_WRITE / 5),
    "large-read": ("target", BUFFERED_LARGE_READ / 5),
    "large-cached-read": ("instructions", BUFFERED_LARGE_CACHED_READ * (1 + LARGE_CACHED_SPREAD)),
    "cached-read": ("instructions", BUFFERED_CACHED_READ * (1 + CACHED_SPREAD)),
}
SCOPES = {"instructions": "the whole guest", "target": "the target"}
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


def image_costs(report: Figures) -> Iterator[str]:
    for row in report.get("disks", []) + report.get("large", []):
        if row["name"] in IMAGE_COSTS and report["kernel"].startswith(BUFFERED_KERNEL):
            key, most = IMAGE_COSTS[row["name"]]
            if row["ours"][key] > most:
                yield (f"{row['name']}: {row['ours'][key]:,.0f} instructions in {SCOPES[key]}, "
                       f"not at most {most:,.0f}")


def offloads(report: Figures) -> Iterator[str]:
    for row in report.get("offloads", []):
        if "stock" not in row:
            continue
        name = row["name"]
        rate, moved = (row["ours"][key] / row["stock"][key] for key in ("iops", "disk_bytes"))
        if rate < OFFLOAD_RATE[name]:
            yield f"{name}: {rate:.3f} times stock's rate, not at least {OFFLOAD_RATE[name]}"
        if name in OFFLOAD_BYTES and moved > OFFLOAD_BYTES[name]:
            yield (f"{name}: {moved:.1%} of stock's disk traffic, "
                   f"not at most {OFFLOAD_BYTES[name]:.0%}")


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
            for key, where in SCOPES.items():
                if rival in row and row["ours"][key] > row[rival][key]:
                    yield (f"{row['name']}: {row['ours'][key]:,.0f} instructions in {where}, "
                           f"to {LABELS[rival]}'s {row[rival][key]:,.0f}")


CHECKS = (costs, memory, scale, crowd, small_and_large, disks, image_costs, offloads, durable,
          isolation, limits, rivals)


def missed(report: Figures) -> list[str]:
    return [line for check in CHECKS for line in check(report)]
