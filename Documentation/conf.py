# SPDX-License-Identifier: GPL-2.0
"""Sphinx settings for the manual."""

from pathlib import Path

project = "srpt-ng"
release = (Path(__file__).parent.parent / "VERSION").read_text().strip()
highlight_language = "none"
html_show_copyright = False
# Options such as --json must stay as they are typed.
smartquotes = False
