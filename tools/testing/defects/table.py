# SPDX-License-Identifier: GPL-2.0
"""The entries of patches/defects.ini, and their reproducers."""

import configparser
import importlib
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PATCHES = ROOT / "patches"
sys.path += [str(PATCHES / "reproducers"), str(ROOT / "tools/testing/ktap")]
ktap, case = importlib.import_module("ktap"), importlib.import_module("case")
for subject in "crashes", "data", "fences", "sessions":
    importlib.import_module(subject)

parser = configparser.ConfigParser(interpolation=None)
parser.read(PATCHES / "defects.ini")
ENTRIES = {name: parser[name] for name in parser.sections()}


def lists(name: str, kernel: str) -> bool:
    return kernel in ENTRIES[name]["kernels"].split()


def is_cheap(reproducer: "case.Reproducer") -> bool:
    """Whether it can share a guest that has Debian's LIO"""
    return not reproducer.fatal and not reproducer.rebuilt


def patch_of(reproducer: "case.Reproducer") -> str:
    return reproducer.patch or ENTRIES[reproducer.defects[0]].get("patches", "")
