# SPDX-License-Identifier: GPL-2.0
"""The split of each workload's cost as an SVG bar chart, with stock's as 100%."""

from collections.abc import Iterator

from results import Figures
from stacks import PARTS
from workloads import DRIVERS, LABELS

# Okabe and Ito's colours for the target, and greys for the rest.
LEGEND = {
    "driver": ("Driver", "#d55e00"),
    "lio": ("LIO", "#0072b2"),
    "backend": ("Backend", "#009e73"),
    "workqueues": ("Workqueues", "#e69f00"),
    "card": ("Software card", "#999999"),
    "initiator": ("Initiator and fio", "#d5d5d5"),
}
WIDTH, LEFT, TOP = 860, 250, 70
LONGEST_BAR, BAR, GROUP = 500, 15, 44
CHARACTER = 7


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{words}</text>'


def box(x: float, y: float, width: float, part: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{BAR}" ' \
           f'fill="{LEGEND[part][1]}"/>'


def legend() -> Iterator[str]:
    x = 10
    for part in PARTS:
        yield box(x, 36, BAR, part)
        yield text(x + 20, 48, LEGEND[part][0])
        x += 40 + CHARACTER * len(LEGEND[part][0])


def bars(row: Figures, y: int, full: float) -> Iterator[str]:
    yield text(10, y + BAR + 4, row["title"])
    for driver in DRIVERS:
        yield text(LEFT - 6, y + 12, LABELS[driver], 'text-anchor="end"')
        x = float(LEFT)
        for part in PARTS:
            width = row[driver]["parts"][part] / row["stock"]["instructions"] * full
            yield box(x, y, width, part)
            x += width
        yield text(x + 6, y + 12, f"{round(row[driver]['instructions'], -2):,.0f}")
        y += BAR + 2


def draw(workloads: list[Figures]) -> str:
    height = TOP + GROUP * len(workloads)
    full = LONGEST_BAR * min(1, *(row["ratio"] for row in workloads))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(10, 22, "Instructions per I/O, whole guest; each pair is scaled to stock's",
             'font-size="15" font-weight="bold"'),
        *legend(),
        *(element for i, row in enumerate(workloads)
          for element in bars(row, TOP + GROUP * i, full)),
        "</svg>\n"])
