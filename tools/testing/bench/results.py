# SPDX-License-Identifier: GPL-2.0
"""From the guest's raw counts to figures per I/O."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import inf
from pathlib import Path
from statistics import median
from typing import Any

from stacks import PARTS, TARGET_PARTS, Symbols, read_samples
from workloads import (DURABLE_ROWS, FAST_DISKS, MEMORY_LOGINS, MEMORY_TARGET, NEIGHBOURS,
                       ROCE_ROWS, SCALE_CHANNELS, SCALE_TOLERANCE, ZFS_STORAGE, ZFS_WORKLOADS,
                       CrowdRow, DiskRow, LimitRow, OffloadRow, Workload)

Figures = dict[str, Any]

CARD_COUNTS = ("send_wrs", "send_doorbells", "recv_doorbells", "completions", "events")
CACHE_TOLERANCE = 0.1
HOTTEST = 25
SECOND_NS = 10**9


def load(path: Path) -> Figures:
    return json.loads(path.read_text())


@cache
def symbols(path: Path) -> Symbols:
    return Symbols(path)


def cost_per_io(path: Path, block_size: int) -> Figures:
    cost = load(path)["cost"]
    if not cost["ios"] or cost["bytes"] != cost["ios"] * block_size:
        raise ValueError(f"{path}: the requests were not of {block_size} bytes")
    return {key: cost[key] / cost["ios"] for key in ("instructions", *CARD_COUNTS)}


def iops(path: Path) -> float:
    cost = load(path)["cost"]
    return cost["ios"] * SECOND_NS / cost["elapsed"]


def traced_per_io(trace: Figures, system: str) -> float | None:
    counts = [count for name, count in trace.items() if name.startswith(system + "/")]
    return sum(counts) / trace["ios"] if counts else None


def split(samples: Path, kallsyms: Path, instructions: float) -> Figures:
    """Shares out the instructions of an unsampled window as the samples fell."""
    found = read_samples(samples, symbols(kallsyms))
    weight = instructions / found.total()
    parts: Counter[str] = Counter()
    hottest: dict[str, Counter[tuple[str, str]]] = {"leaf": Counter(), "owner": Counter()}
    for sample, count in found.items():
        parts[sample.part] += count
        if sample.part in TARGET_PARTS:
            hottest["leaf"][sample.leaf, sample.part] += count
            hottest["owner"][sample.owner, sample.part] += count
    return {
        "samples": found.total(),
        "parts": {part: parts[part] * weight for part in PARTS},
        "target": sum(parts[part] for part in TARGET_PARTS) * weight,
        "hottest": {view: [[*key, count * weight] for key, count in counts.most_common(HOTTEST)]
                    for view, counts in hottest.items()},
    }


def driver_figures(out: Path, workload: Workload, driver: str) -> Figures:
    stem = f"{workload.name}.{driver}"
    rounds = [cost_per_io(path, workload.block_size) | {"iops": iops(path)}
              for path in sorted(out.glob(f"{stem}.*.json"))]
    figures: Figures = {key: median(each[key] for each in rounds) for key in rounds[0]}
    costs = [each["instructions"] for each in rounds]
    trace = load(out / f"{stem}.1.json")["trace"]
    return figures | {
        "rounds": costs,
        "spread": (max(costs) - min(costs)) / median(costs),
        "allocations": traced_per_io(trace, "kmem"),
        "mappings": traced_per_io(trace, "dma"),
    } | split(out / f"{stem}.1.samples", out / f"{driver}.kallsyms", median(costs))


def workload_figures(out: Path, workload: Workload, drivers: Sequence[str]) -> Figures:
    row: Figures = {"name": workload.name, "title": workload.title}
    row |= {driver: driver_figures(out, workload, driver) for driver in drivers}
    if "stock" in row:
        ratio = row["stock"]["instructions"] / row["ours"]["instructions"]
        row |= {"ratio": ratio, "at_least": workload.target, "met": ratio >= workload.target}
    return row


def memory_figures(out: Path, drivers: Sequence[str]) -> Figures:
    row: Figures = {driver: load(out / f"memory.{driver}.json")["bytes"] / MEMORY_LOGINS
                    for driver in drivers}
    if "stock" in row:
        ratio = row["ours"] / row["stock"]
        row |= {"ratio": ratio, "at_most": MEMORY_TARGET, "met": 0 < ratio <= MEMORY_TARGET}
    return row


def scale_figures(out: Path, workload: Workload) -> list[Figures]:
    """Each row is judged against the first. Getting cheaper is no failure."""
    rows = []
    for channels in SCALE_CHANNELS:
        logins = load(out / f"logins.{channels}.json")
        cost = cost_per_io(out / f"scale.{channels}.json", workload.block_size)
        rows.append({"channels": channels, "per_io": cost["instructions"],
                     "per_login": logins["instructions"] / channels,
                     "bytes_per_channel": logins["bytes"] / channels})
    for row in rows:
        row["growth"] = {key: row[key] / rows[0][key] - 1
                         for key in ("per_io", "per_login", "bytes_per_channel")}
        row["met"] = max(row["growth"].values()) <= SCALE_TOLERANCE
    return rows


def crowd_figures(out: Path, row: CrowdRow, drivers: Sequence[str]) -> Figures:
    return {"name": row.name, "paths": row.paths, "channels": row.paths * row.channels,
            "use_srq": row.use_srq, "link": row.link,
            **{driver: load(out / f"{row.name}.{driver}.json")
               for driver in drivers if driver in row.drivers}}


def traffic(path: Path) -> Figures:
    """The rate of a load, and what each of its requests asked of the disk behind it."""
    cost = load(path)["cost"]
    return {"iops": iops(path), "disk_requests": cost["backing_ios"] / cost["ios"],
            "disk_bytes": cost["backing_bytes"] / cost["ios"],
            "busy": cost["instructions"] / cost["elapsed"]}


def on_storage(path: Path, workload: Workload, least: float, most: float = inf) -> Figures:
    """Refuses reads unless the disk's bytes for each of theirs are within those bounds."""
    figures = traffic(path)
    reached = figures["disk_bytes"] / workload.block_size
    if not workload.writes and not least - CACHE_TOLERANCE <= reached <= most + CACHE_TOLERANCE:
        raise ValueError(f"{path}: the disk moved {reached:.0%} of the bytes that were read")
    return figures | {"instructions": cost_per_io(path, workload.block_size)["instructions"]}


def on_disk(out: Path, row: DiskRow, driver: str) -> Figures:
    """Refuses a row whose reads were not as cold or as cached as its title says."""
    share = 0 if row.cached else 1
    figures = on_storage(out / f"{row.name}.{driver}.json", row.workload, share, share)
    if (samples := out / f"{row.name}.{driver}.samples").exists():
        figures |= split(samples, out / f"disks.{driver}.kallsyms", figures["instructions"])
    return figures


def disk_figures(out: Path, row: DiskRow, drivers: Sequence[str]) -> Figures:
    return {"name": row.name, "title": row.title,
            **{driver: on_disk(out, row, driver) for driver in drivers}}


def durable_figures(out: Path, drivers: Sequence[str]) -> list[Figures]:
    def row(name: str, title: str) -> Figures:
        found = {who: {"iops": iops(out / f"durable-{name}.{who}.json")}
                 for who in ("local", *drivers)}
        return {"name": name, "title": title, **found,
                "ratio": found["ours"]["iops"] / found["local"]["iops"]}

    return [row(name, title) for name, title in DURABLE_ROWS.items()]


def offload_figures(out: Path, row: OffloadRow, drivers: Sequence[str]) -> Figures:
    return {"name": row.name, "title": row.title,
            **{driver: traffic(out / f"{row.name}.{driver}.json") for driver in drivers}}


def zfs_figures(out: Path, drivers: Sequence[str]) -> list[Figures]:
    return [{"name": (name := storage.row_name(workload)),
             "title": workload.title, "storage": storage.title,
             **{who: on_storage(out / f"{name}.{who}.json", workload, 1)
                for who in ("local", *drivers)}}
            for workload in ZFS_WORKLOADS for storage in ZFS_STORAGE]


def percentile(values: list[int], percent: int) -> int | None:
    """By nearest rank."""
    return sorted(values)[(len(values) * percent - 1) // 100] if values else None


def beside(out: Path, neighbour: str, fast: str, driver: str) -> Figures:
    window = load(out / f"{neighbour}.{fast}.{driver}.json")
    seconds, latencies = window["elapsed"] / SECOND_NS, window["latencies"]
    return {"iops": len(latencies) / seconds, "neighbour_iops": window["neighbour_ios"] / seconds,
            "median_ns": percentile(latencies, 50), "p99_ns": percentile(latencies, 99)}


def isolation_figures(out: Path, drivers: Sequence[str]) -> list[Figures]:
    def figures(name: str, fast: str, driver: str) -> Figures:
        found = beside(out, name, fast, driver)
        return found | {"kept": found["iops"] / beside(out, "alone", fast, driver)["iops"]}

    return [{"name": name, "fast": fast, "title": f"{latency}, {title}",
             **{driver: figures(name, fast, driver) for driver in drivers}}
            for fast, latency in FAST_DISKS.items() for name, title in NEIGHBOURS.items()]


def limit_figures(out: Path, row: LimitRow) -> Figures:
    """By Little's law, the time that requests spent in the disk over the window is its depth."""
    before, after = (map(int, line.split())
                     for line in (out / f"{row.name}.disk").read_text().splitlines())
    requests, sectors, busy_ms, ms = (end - start for start, end in zip(before, after))
    measured = {"iops": requests * 1000, "mbps": sectors * 512 / 1000, "depth": busy_ms}[row.limit]
    job = load(out / f"{row.name}.json")["jobs"][0]["write" if row.workload.writes else "read"]
    return {"name": row.name, "title": row.workload.title, "limit": row.limit, "value": row.value,
            "measured": measured / ms, "error": measured / ms / row.value - 1,
            "median_ns": job["clat_ns"]["percentile"]["50.000000"]}


def on_fabric(out: Path, name: str, fabric: str) -> Figures:
    stem = f"{name}.{fabric}"
    instructions = cost_per_io(out / f"{stem}.json", ROCE_ROWS[name].block_size)["instructions"]
    return {"instructions": instructions} | split(
        out / f"{stem}.samples", out / f"fabric.{fabric}.kallsyms", instructions)


def roce_figures(out: Path, name: str, fabrics: Sequence[str]) -> Figures:
    return {"name": name, "title": ROCE_ROWS[name].title,
            **{fabric: on_fabric(out, name, fabric) for fabric in fabrics}}
