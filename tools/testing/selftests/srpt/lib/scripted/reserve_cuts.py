# SPDX-License-Identifier: GPL-2.0
"""Collects what a power cut could leave of some files, at each point of their rewriting."""

import contextlib
import ctypes
import os
import select
import struct
import threading
from pathlib import Path
from typing import Iterator, Sequence

FAN_CLASS_CONTENT, FAN_MARK_ADD, FAN_MODIFY, FAN_OPEN_PERM, FAN_ALLOW = 4, 1, 2, 0x10000, 1
EVENT = struct.Struct("IBxHQii")
Files = dict[Path, bytes]


class Watcher:
    """It holds up each opening of a file, which is when a writer empties it."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.cuts: list[Files] = []
        self._files = {path: os.open(path, os.O_RDONLY | os.O_CREAT) for path in paths}
        self._before = self._read()
        libc = ctypes.CDLL(None)
        self.group = libc.fanotify_init(FAN_CLASS_CONTENT, os.O_RDONLY)
        for descriptor in self._files.values():
            assert not libc.fanotify_mark(self.group, FAN_MARK_ADD,
                                          ctypes.c_uint64(FAN_MODIFY | FAN_OPEN_PERM), descriptor,
                                          None)

    def _read(self) -> Files:
        return {path: os.pread(descriptor, 1 << 20, 0) for path, descriptor in self._files.items()}

    def _take(self, mask: int, descriptor: int) -> None:
        if mask & FAN_MODIFY:
            path = Path(os.readlink(f"/proc/self/fd/{descriptor}"))
            self.cuts.append({**self._before, path: self._read()[path][:-40]})
        if mask & FAN_OPEN_PERM:
            self._before = self._read()
            os.write(self.group, struct.pack("iI", descriptor, FAN_ALLOW))
        os.close(descriptor)

    def run(self, stop: int) -> None:
        try:
            while self.group in select.select([self.group, stop], [], [])[0]:
                for *_, mask, descriptor, _ in EVENT.iter_unpack(os.read(self.group, 4096)):
                    self._take(mask, descriptor)
        finally:
            for descriptor in self.group, *self._files.values():
                os.close(descriptor)


@contextlib.contextmanager
def power_cuts(*paths: Path) -> Iterator[list[Files]]:
    """Afterwards the list has an entry for each write, in which that file is cut short."""
    watcher, (stop, stopper) = Watcher(paths), os.pipe()
    thread = threading.Thread(target=watcher.run, args=[stop])
    thread.start()
    try:
        yield watcher.cuts
    finally:
        os.close(stopper)
        thread.join()
        os.close(stop)
