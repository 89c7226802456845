# SPDX-License-Identifier: GPL-2.0
"""Reads a file of saved reservations that a power cut may have torn."""

from pathlib import Path


def whole_text(file: Path) -> str:
    """A whole file ends with its only NUL. Return nothing for any other."""
    text = file.read_text(errors="replace") if file.exists() else ""
    return text if len(text) > 1 and text.find("\0") == len(text) - 1 else ""


def last_saved(file: Path) -> str:
    """The module keeps a spare file for as long as it could tear LIO's."""
    if not file.exists():
        return ""
    return whole_text(file) or whole_text(file.with_name(file.name.replace("aptpl_", "spare_", 1)))
