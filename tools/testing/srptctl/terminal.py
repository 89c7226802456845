# SPDX-License-Identifier: GPL-2.0
"""Runs a full-screen program on an emulated terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from typing import Callable

import pyte

PATIENCE_SECONDS = 60
# A screen is taken to be whole once the program has been silent for this long.
QUIET_SECONDS = 0.1


class Terminal:
    def __init__(self, command: list[str], columns: int = 80, lines: int = 24) -> None:
        self.screen = pyte.Screen(columns, lines)
        self.stream = pyte.ByteStream(self.screen)
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave,
                                        env={"TERM": "linux", "PATH": os.environ["PATH"]})
        os.close(slave)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def text(self) -> str:
        return "\n".join(line.rstrip() for line in self.screen.display)

    def press(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def read(self, seconds: float) -> bool:
        if not select.select([self.master], [], [], seconds)[0]:
            return False
        try:
            self.stream.feed(os.read(self.master, 65536))
        except OSError:  # how Linux reports the end of a pty
            return False
        return True

    def wait_for(self, condition: Callable[[str], object]) -> str:
        """Return the first whole screen that meets the condition."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition(self.text()):
            if time.monotonic() > deadline or not self.read(PATIENCE_SECONDS):
                raise TimeoutError(f"the screen stayed at:\n{self.text()}")
            while self.read(QUIET_SECONDS):
                pass
        return self.text()
