# SPDX-License-Identifier: GPL-2.0
"""Run files of cases, printing "pass NAME" or "fail NAME" for each case.

SRPT_ROUTES lists the ways to the target; see fixture.Route.
SRPT_CASES is a regular expression that picks cases by name.
"""

import importlib
import os
import re
import sys
import traceback

from bench import CASES, Bench


def run_cases(bench: Bench) -> None:
    for title, function in CASES.items():
        if not re.search(os.environ.get("SRPT_CASES", ""), title):
            continue
        try:
            bench.run(function)
        except Exception:
            traceback.print_exc(file=sys.stdout)
            print("fail", title, flush=True)
        else:
            print("pass", title, flush=True)


def main(*names: str) -> None:
    for name in names:
        CASES.clear()
        module = importlib.import_module(name)
        bench = Bench(os.environ["SRPT_ROUTES"].split(),
                      getattr(module, "BYSTANDER", False))
        run_cases(bench)
        if bench.bystander:
            bench.bystander.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
