# SPDX-License-Identifier: GPL-2.0
"""The figures as text. The tables are reST, so that they can go in the manual."""

from results import CARD_COUNTS, DRIVERS, Figures
from stacks import PARTS, TARGET_PARTS

MIB = 1 << 20


def table(title: str, head: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *rows)]
    rule = ["=" * width for width in widths]
    lines = ("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
             for row in (rule, head, rule, *rows, rule))
    return f"{title}\n\n" + "\n".join(lines) + "\n"


def count(instructions: float) -> str:
    return f"{round(instructions, -2):,.0f}"


def per_io(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.2f}"


def verdict(row: Figures) -> str:
    return "met" if row["met"] else "MISSED"


def cost_table(workloads: list[Figures]) -> str:
    def cells(figures: Figures) -> list[str]:
        spread = f"{figures['spread']:.1%}" if len(figures["rounds"]) > 1 else "n/a"
        return [count(figures["instructions"]), spread]

    return table(
        "Instructions per I/O, whole guest",
        ["Workload", "Stock", "Spread", "srpt-ng", "Spread", "Ratio", "At least", "Verdict"],
        [[row["title"], *cells(row["stock"]), *cells(row["ours"]), f"{row['ratio']:.2f}",
          f"{row['at_least']:.2f}", verdict(row)] for row in workloads])


def by_driver(workloads: list[Figures]) -> list[tuple[list[str], Figures]]:
    return [([row["name"], "stock" if driver == "stock" else "srpt-ng"], row[driver])
            for row in workloads for driver in DRIVERS if driver in row]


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
        ["Stock", "srpt-ng", "Ratio", "At most", "Verdict"],
        [[f"{memory['stock'] / MIB:.2f}", f"{memory['ours'] / MIB:.2f}",
          f"{memory['ratio']:.2f}", f"{memory['at_most']:.2f}", verdict(memory)]])


def scale_table(scale: list[Figures]) -> str:
    return table(
        "srpt-ng with more channels, whole guest",
        ["Channels", "Per I/O", "Change", "Per login", "Change", "MiB each", "Change", "Verdict"],
        [[str(row["channels"]),
          count(row["per_io"]), f"{row['growth']['per_io']:+.1%}",
          count(row["per_login"]), f"{row['growth']['per_login']:+.1%}",
          f"{row['bytes_per_channel'] / MIB:.2f}", f"{row['growth']['bytes_per_channel']:+.1%}",
          verdict(row)] for row in scale])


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
    return tables
