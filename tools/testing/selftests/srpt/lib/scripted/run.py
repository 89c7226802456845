# SPDX-License-Identifier: GPL-2.0
"""Run files of cases, and print KTAP for the test to pair with the kernel's log.

SRPT_ROUTES lists the ways to the target; see fixture.Route.
SRPT_CASES is a regular expression that picks cases by name.
"""

import importlib
import os
import re
import sys
import unittest

import ktap
from bench import CASES, Bench, Case


def run_file(name: str, writer: ktap.Writer) -> None:
    CASES.clear()
    module = importlib.import_module(name)
    Case.bench = Bench(os.environ["SRPT_ROUTES"].split(),
                       getattr(module, "BYSTANDER", False))
    wanted = re.compile(os.environ.get("SRPT_CASES", ""))
    ktap.Result(writer).run(unittest.TestSuite(c for c in CASES if wanted.search(c.id())))
    if Case.bench.bystander:
        Case.bench.bystander.stop()


def main(*names: str) -> None:
    """A failed case leaves the exit status alone, so that the test goes on."""
    writer = ktap.Writer()
    for name in names:
        run_file(name, writer)
    writer.end()


if __name__ == "__main__":
    main(*sys.argv[1:])
