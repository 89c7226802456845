# SPDX-License-Identifier: GPL-2.0
"""The KTAP writer of every Python program.

ktap.py DIRECTORY runs the unittest cases that it finds there.
"""

import sys
import unittest


class Writer:
    """Each line is flushed, so that a reader can pair it with the kernel's log."""

    def __init__(self) -> None:
        self._cases = self._failed = 0
        print("KTAP version 1", flush=True)

    def note(self, text: str) -> None:
        for line in text.splitlines():
            print("#", line, flush=True)

    def report(self, name: str, *faults: str) -> None:
        """The case has passed if there is no fault."""
        for fault in faults:
            self.note(fault)
        self._cases += 1
        self._failed += bool(faults)
        print("not ok" if faults else "ok", self._cases, name, flush=True)

    def end(self) -> int:
        """Print the plan, and return the exit status. A run without a case fails."""
        print(f"1..{self._cases}", flush=True)
        return int(self._failed > 0 or self._cases == 0)


class Result(unittest.TestResult):
    """Reports unittest's cases. One passes only by succeeding, so a skip fails."""

    def __init__(self, writer: Writer) -> None:
        super().__init__()
        self._writer = writer
        self._succeeded = False

    def _take_faults(self) -> list[str]:
        faults = []
        for problems in self.failures, self.errors, self.skipped:
            faults += [f"{test}: {text}" for test, text in problems]
            problems.clear()
        return faults

    def _report_fixtures(self) -> None:
        """The set-up and cleanup of a class or a module run outside any case."""
        if faults := self._take_faults():
            self._writer.report("set-up and cleanup", *faults)

    def startTest(self, test: unittest.TestCase) -> None:
        self._report_fixtures()
        self._succeeded = False

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._succeeded = True

    def stopTest(self, test: unittest.TestCase) -> None:
        faults = self._take_faults() or ([] if self._succeeded else ["it did not succeed"])
        self._writer.report(test.id(), *faults)

    def run(self, suite: unittest.TestSuite) -> None:
        suite.run(self)
        self._report_fixtures()


def main(directory: str) -> int:
    writer = Writer()
    Result(writer).run(unittest.defaultTestLoader.discover(directory))
    return writer.end()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
