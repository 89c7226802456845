# SPDX-License-Identifier: GPL-2.0
"""From the guest's raw counts to figures per I/O, and verdicts."""

import json
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

from stacks import PARTS, TARGET_PARTS, Symbols, read_samples
from workloads import (MEMORY_LOGINS, MEMORY_TARGET, SCALE_CHANNELS, SCALE_TOLERANCE, Workload)

Figures = dict[str, Any]

DRIVERS = ("stock", "ours")
CARD_COUNTS = ("send_wrs", "send_doorbells", "recv_doorbells", "completions", "events")
HOTTEST = 25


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
    rounds = [cost_per_io(path, workload.block_size)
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


def workload_figures(out: Path, workload: Workload) -> Figures:
    stock, ours = (driver_figures(out, workload, driver) for driver in DRIVERS)
    ratio = stock["instructions"] / ours["instructions"]
    return {"name": workload.name, "title": workload.title, "stock": stock, "ours": ours,
            "ratio": ratio, "at_least": workload.target, "met": ratio >= workload.target}


def memory_figures(out: Path) -> Figures:
    stock, ours = (load(out / f"memory.{driver}.json")["bytes"] / MEMORY_LOGINS
                   for driver in DRIVERS)
    return {"stock": stock, "ours": ours, "ratio": ours / stock, "at_most": MEMORY_TARGET,
            "met": 0 < ours / stock <= MEMORY_TARGET}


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


def all_met(report: Figures) -> bool:
    rows = [*report["workloads"], *report.get("scale", [])]
    if "memory" in report:
        rows.append(report["memory"])
    return all(row["met"] for row in rows)
