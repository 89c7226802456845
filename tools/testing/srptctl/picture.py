# SPDX-License-Identifier: GPL-2.0
"""picture.py COMMAND...: print the first screen that has a histogram, as SVG."""

import itertools
import re
import sys
from html import escape
from typing import Iterator

from terminal import Terminal

COLUMNS, LINES = 80, 22
WIDTH, HEIGHT, MARGIN = 9, 19, 12
PAPER = "#1d2026"
INKS = {"default": "#d8dce2", "brown": "#e5c07b", "magenta": "#d78be8", "cyan": "#56c2cf"}


def draw_line(terminal: Terminal, line: int) -> Iterator[str]:
    """Each word is placed by itself, since fonts differ in width."""
    cells = [(x, terminal.screen.buffer[line][x]) for x in range(COLUMNS)]
    top = MARGIN + line * HEIGHT
    for style, group in itertools.groupby(cells, lambda cell: cell[1]._replace(data="")):
        run, ink = list(group), INKS[style.fg]
        if style.reverse:
            yield (f'<rect x="{MARGIN + run[0][0] * WIDTH}" y="{top}" width="{len(run) * WIDTH}"'
                   f' height="{HEIGHT}" fill="{ink}"/>')
        weight = ' font-weight="bold"' * style.bold
        for word in re.finditer(r"\S+", "".join(cell.data for _, cell in run)):
            yield (f'<text x="{MARGIN + (run[0][0] + word.start()) * WIDTH}"'
                   f' y="{top + HEIGHT - 5}" fill="{PAPER if style.reverse else ink}"{weight}>'
                   f'{escape(word[0])}</text>')


def main() -> None:
    with Terminal(sys.argv[1:], COLUMNS, LINES) as terminal:
        lines = len(terminal.wait_for(lambda text: "#" in text).rstrip().split("\n"))
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{COLUMNS * WIDTH + 2 * MARGIN}"'
          f' height="{lines * HEIGHT + 2 * MARGIN}" font-family="monospace" font-size="15">')
    print(f'<rect width="100%" height="100%" rx="6" fill="{PAPER}"/>')
    for line in range(lines):
        sys.stdout.writelines(f"{element}\n" for element in draw_line(terminal, line))
    print("</svg>")


if __name__ == "__main__":
    main()
