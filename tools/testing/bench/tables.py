# SPDX-License-Identifier: GPL-2.0
"""The figures as text. The tables are reST, so that they can go in the manual."""

from collections.abc import Callable

from results import CARD_COUNTS, Figures
from stacks import PARTS, TARGET_PARTS
from workloads import DRIVERS, FABRICS, LABELS

MIB = 1 << 20


def table(title: str, head: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *rows)]
    rule = ["=" * width for width in widths]
    lines = ("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
             for row in (rule, head, rule, *rows, rule))
    return f"{title}\n\n" + "\n".join(lines) + "\n"


def count(value: float) -> str:
    return f"{round(value, -2):,.0f}"


def per_io(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.2f}"


def ratio(row: Figures) -> str:
    return f"{row['ratio']:.2f}" if "ratio" in row else "n/a"


def pair(row: Figures, cell: Callable[[Figures], str]) -> list[str]:
    """A cell for stock, which may not have been measured, and one for srpt-ng."""
    return [cell(row[driver]) if driver in row else "n/a" for driver in DRIVERS]


def iops(figures: Figures) -> str:
    return f"{figures['iops']:,.0f}"


def instructions(figures: Figures) -> str:
    return count(figures["instructions"])


def disk_kib(figures: Figures) -> str:
    return f"{figures['disk_bytes'] / 1024:,.1f}"


def cost_table(workloads: list[Figures]) -> str:
    def spread(figures: Figures) -> str:
        return f"{figures['spread']:.1%}" if len(figures["rounds"]) > 1 else "n/a"

    def cells(row: Figures) -> list[str]:
        return [cell for both in zip(pair(row, instructions), pair(row, spread)) for cell in both]

    return table(
        "Instructions per I/O, whole guest, and IOPS in virtual time",
        ["Workload", "Stock", "Spread", "srpt-ng", "Spread", "Ratio", "Stock IOPS", "srpt-ng IOPS"],
        [[row["title"], *cells(row), ratio(row), *pair(row, iops)] for row in workloads])


def by_driver(rows: list[Figures], key: str = "name") -> list[tuple[list[str], Figures]]:
    return [([row[key], LABELS[driver]], row[driver])
            for row in rows for driver in FABRICS if driver in row]


def split_table(workloads: list[Figures]) -> str:
    def cells(figures: Figures) -> list[str]:
        parts = [figures["parts"][part] for part in PARTS]
        parts.insert(len(TARGET_PARTS), figures["target"])
        return [count(part) for part in parts]

    return table(
        "Whose instructions they are, per I/O",
        ["Workload", "Module", "Driver", "LIO", "Backend", "Workqueues", "Target", "Card",
         "Initiator"],
        [label + cells(figures) for label, figures in by_driver(workloads)])


def work_table(workloads: list[Figures]) -> str:
    keys = (*CARD_COUNTS, "allocations", "mappings")
    return table(
        "What the target asks of its card and of the kernel, per I/O",
        ["Workload", "Module", "Send WRs", "Send bells", "Recv bells", "Completions", "Events",
         "Allocations", "Mappings"],
        [label + [per_io(figures[key]) for key in keys]
         for label, figures in by_driver(workloads)])


def memory_table(memory: Figures) -> str:
    return table(
        "MiB for one more single-channel login on Soft-RoCE, whole guest",
        ["Stock", "srpt-ng", "Ratio"],
        [[*(f"{memory[driver] / MIB:.2f}" if driver in memory else "n/a" for driver in DRIVERS),
          ratio(memory)]])


def scale_table(scale: list[Figures]) -> str:
    return table(
        "srpt-ng with more channels, whole guest",
        ["Channels", "Per I/O", "Change", "Per login", "Change", "MiB each", "Change"],
        [[str(row["channels"]),
          count(row["per_io"]), f"{row['growth']['per_io']:+.1%}",
          count(row["per_login"]), f"{row['growth']['per_login']:+.1%}",
          f"{row['bytes_per_channel'] / MIB:.2f}", f"{row['growth']['bytes_per_channel']:+.1%}"]
         for row in scale])


def crowd_table(crowd: list[Figures]) -> str:
    return table(
        "The target's own memory, and instructions outside the initiator",
        ["Module", "Link", "Paths", "Channels", "use_srq", "Depth", "MiB", "KiB each", "Per I/O"],
        [[LABELS[driver], row["link"], str(row["paths"]), f"{row['channels']:,}",
          f"{row['use_srq']:d}", str(row[driver]["depth"]), f"{row[driver]['bytes'] / MIB:,.0f}",
          f"{row[driver]['bytes'] / row['channels'] / 1024:,.0f}", count(row[driver]["per_io"])]
         for row in crowd for driver in DRIVERS if driver in row])


def disks_table(disks: list[Figures]) -> str:
    return table(
        "4 KiB at depth 32 on a disk with 2 ms of latency: IOPS, and instructions per I/O",
        ["Backstore", "Stock IOPS", "srpt-ng IOPS", "Stock", "srpt-ng"],
        [[row["title"], *pair(row, iops), *pair(row, instructions)] for row in disks])


def large_table(large: list[Figures]) -> str:
    return table(
        "1 MiB at depth 8 in an XFS image: instructions per I/O, and IOPS",
        ["Workload", "Stock target", "srpt-ng target", "Stock guest", "srpt-ng guest",
         "Stock IOPS", "srpt-ng IOPS"],
        [[row["title"], *pair(row, lambda figures: count(figures["target"])),
          *pair(row, instructions), *pair(row, iops)] for row in large])


def offloads_table(offloads: list[Figures]) -> str:
    return table(
        "Offloads on a disk with 2 ms of latency: commands a second, and disk traffic for each",
        ["Command", "Stock", "srpt-ng", "Stock KiB", "srpt-ng KiB"],
        [[row["title"], *pair(row, iops), *pair(row, disk_kib)] for row in offloads])


def zfs_table(zfs: list[Figures]) -> str:
    return table(
        "ZFS with no data cached: IOPS, then srpt-ng's disk traffic per I/O and its CPU's load",
        ["Workload", "Storage", "fio, O_DSYNC", "Stock", "srpt-ng", "Of fio's", "KiB", "Busy"],
        [[row["title"], row["storage"], iops(row["local"]), *pair(row, iops),
          f"{row['ours']['iops'] / row['local']['iops']:.0%}", disk_kib(row["ours"]),
          f"{row['ours']['busy']:.0%}"] for row in zfs])


def durable_table(durable: list[Figures]) -> str:
    return table(
        "4 KiB writes a second at depth 32, under a volatile cache",
        ["Storage", "fio, O_DSYNC", "Stock, unsafe", "srpt-ng", "Of fio's"],
        [[row["title"], iops(row["local"]), *pair(row, iops), f"{row['ratio']:.0%}"]
         for row in durable])


def isolation_table(isolation: list[Figures]) -> str:
    def microseconds(ns: int | None) -> str:
        return "no answer" if ns is None else f"{ns / 1000:,.0f}"

    return table(
        "A fast LUN read at depth 1, beside an O_DSYNC LUN written at depth 8",
        ["Fast LUN", "Module", "IOPS", "Kept", "Median, us", "99%, us", "Neighbour's IOPS"],
        [[*label, iops(figures), f"{figures['kept']:.1%}", microseconds(figures["median_ns"]),
          microseconds(figures["p99_ns"]), f"{figures['neighbour_iops']:,.0f}"]
         for label, figures in by_driver(isolation, "title")])


def limits_table(limits: list[Figures]) -> str:
    return table(
        "A limited host, with this workload on each of two paths",
        ["Workload", "Limit", "Set", "Measured", "Error", "Median, ms"],
        [[row["title"], row["limit"], f"{row['value']:,}", f"{row['measured']:,.1f}",
          f"{row['error']:+.1%}", f"{row['median_ns'] / 1e6:,.0f}"] for row in limits])


def roce_table(roce: list[Figures], key: str, title: str) -> str:
    fabrics = [fabric for fabric in FABRICS if fabric in roce[0]]
    return table(
        title, ["Workload", *(LABELS[fabric] for fabric in fabrics)],
        [[row["title"], *(count(row[fabric][key]) for fabric in fabrics)] for row in roce])


def hottest_tables(name: str, figures: Figures) -> list[str]:
    views = {"owner": "with the core kernel's code that each calls", "leaf": "each by itself"}
    return [table(f"{name}: the target's hottest functions, {meaning}",
                  ["Function", "Part", "Per I/O"],
                  [[function, part, f"{cost:,.0f}"]
                   for function, part, cost in figures["hottest"][view]])
            for view, meaning in views.items()]


def report_tables(report: Figures) -> list[str]:
    tables = [make(report["workloads"]) for make in (cost_table, split_table, work_table)
              if report["workloads"]]
    if "memory" in report:
        tables.append(memory_table(report["memory"]))
    if "scale" in report:
        tables.append(scale_table(report["scale"]))
    if "crowd" in report:
        tables.append(crowd_table(report["crowd"]))
    if "disks" in report:
        tables.append(disks_table(report["disks"]))
    if "large" in report:
        tables.append(large_table(report["large"]))
    if "offloads" in report:
        tables.append(offloads_table(report["offloads"]))
    if "durable" in report:
        tables.append(durable_table(report["durable"]))
    if "zfs" in report:
        tables.append(zfs_table(report["zfs"]))
    if "isolation" in report:
        tables.append(isolation_table(report["isolation"]))
    if "limits" in report:
        tables.append(limits_table(report["limits"]))
    if "roce" in report:
        tables += [
            roce_table(report["roce"], "instructions",
                       "Instructions per I/O on Soft-RoCE, whole guest"),
            roce_table(report["roce"], "target", "The target's share of those"),
            split_table(report["roce"])]
    return tables
