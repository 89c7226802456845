# SPDX-License-Identifier: GPL-2.0
"""Run files of cases, printing "pass NAME" or "fail NAME" for each case.

SRPT_ROUTES lists the ways to the target; see fixture.Route.
SRPT_CASES is a regular expression that picks cases by name.
"""

import importlib
import os
import re
import sys
import unittest

from bench import CASES, Bench, Case


class Report(unittest.TestResult):
    """Prints each verdict at once, for the shell to pair with the kernel log.

    A case passes only by succeeding, so one that skips itself fails.
    """

    verdict = "fail"

    def addSuccess(self, test: Case) -> None:
        self.verdict = "pass"

    def stopTest(self, test: Case) -> None:
        super().stopTest(test)
        for problems in self.failures, self.errors, self.skipped:
            while problems:
                print(problems.pop(0)[1])
        print(self.verdict, test.name, flush=True)
        self.verdict = "fail"


def run_file(name: str) -> None:
    CASES.clear()
    module = importlib.import_module(name)
    Case.bench = Bench(os.environ["SRPT_ROUTES"].split(),
                       getattr(module, "BYSTANDER", False))
    wanted = re.compile(os.environ.get("SRPT_CASES", ""))
    suite = unittest.TestSuite(c for c in CASES if wanted.search(c.name))
    suite.run(Report())
    if Case.bench.bystander:
        Case.bench.bystander.stop()


def main(*names: str) -> None:
    for name in names:
        run_file(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
