# SPDX-License-Identifier: GPL-2.0
"""What a reproducer is, and how it watches the kernel.

A reproducer returns if LIO behaves, and raises Symptom if it shows the very fault that is
expected. Anything else that it raises proves nothing.
"""

import contextlib
import glob
import multiprocessing
import os
import re
import time
import traceback
from typing import Callable, NamedTuple

# Only a reproducer that has failed already waits this long.
LIMIT = 60
# How long a reproducer waits for something that must not happen.
PATIENCE = 3


class Symptom(Exception):
    pass


class Reproducer(NamedTuple):
    defects: tuple[str, ...]
    run: Callable[[], None]
    patch: str  # the one that cures it, if its defect has several
    # It needs tcm_loop.patch, or sends PREEMPT AND ABORT, which just hangs without the first patch.
    rebuilt: bool
    fatal: bool  # The kernel is of no use afterwards.
    not_on: str  # a kernel that lacks something that it needs

    @property
    def title(self) -> str:
        return f"{', '.join(self.defects)}: {self.run.__doc__}"


REPRODUCERS: list[Reproducer] = []
stuck_before: set[str] = set()
log_files: list[int] = []
log_lines: list[str] = []


def reproducer(*defects: str, patch: str = "", rebuilt: bool = False, fatal: bool = False,
               not_on: str = "") -> Callable[[Callable[[], None]], None]:
    return lambda run: REPRODUCERS.append(Reproducer(defects, run, patch, rebuilt, fatal, not_on))


def judge(actual: object, right: object, wrong: object) -> None:
    if actual == wrong:
        raise Symptom(f"got {actual!r:.60}, not {right!r:.60}")
    same(actual, right)


def same(actual: object, expected: object) -> None:
    assert actual == expected, f"got {actual!r:.60}, expected {expected!r:.60}"


def within(seconds: float, condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def until(condition: Callable[[], object]) -> None:
    assert within(LIMIT, condition), "timed out"


def stacks() -> dict[str, str]:
    found = {}
    for path in glob.glob("/proc/[0-9]*/task/*/stack"):
        with contextlib.suppress(OSError), open(path) as stack:
            found[path] = stack.read()
    return found


def tasks_in(*functions: str) -> int:
    """Count the tasks whose kernel stack matches all of these expressions."""
    return sum(all(re.search(name, stack) for name in functions)
               for path, stack in stacks().items() if path not in stuck_before)


def kernel_log() -> str:
    with contextlib.suppress(BlockingIOError):
        while True:
            log_lines.append(os.read(log_files[0], 8192).decode(errors="replace"))
    return "".join(log_lines)


def judge_log(*expressions: str) -> None:
    """The symptom is a log that matches all of these."""
    matches = [re.search(expression, kernel_log()) for expression in expressions]
    if all(matches):
        raise Symptom("the kernel logged " + ", ".join(repr(m[0]) for m in matches if m))


def run_watched(case: Reproducer) -> None:
    """A reproducer is blind to the tasks and the log that earlier ones left."""
    stuck_before.update(path for path, stack in stacks().items() if "[target_core_mod]" in stack)
    log_files.append(os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK))
    os.lseek(log_files[0], 0, os.SEEK_END)
    case.run()
    assert not re.search(r"\bBUG\b|WARNING:|Oops", kernel_log()), kernel_log()


def attempt(case: Reproducer) -> tuple[str, str]:
    """Returns "symptom", "sound" or "error", and the details.

    The child is not waited for, since a defect may leave one of its threads in the kernel.
    """
    reader, writer = multiprocessing.Pipe(duplex=False)
    if os.fork() == 0:
        try:
            run_watched(case)
            writer.send(("sound", ""))
        except Symptom as symptom:
            writer.send(("symptom", str(symptom)))
        except Exception:
            writer.send(("error", traceback.format_exc()))
        finally:
            os._exit(0)
    return reader.recv() if reader.poll(3 * LIMIT) else ("error", "it never ended")
