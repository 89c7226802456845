# SPDX-License-Identifier: GPL-2.0
"""A daemon for tcmu that keeps each write until it is told to go on."""

import mmap
import os
import struct
import threading
from pathlib import Path

from disks import SIZE, backstore
from host import in_background

# Offsets in the mailbox and in an entry; see linux/target_core_user.h.
RING, HEAD, TAIL = 4, 12, 64
STATUS, IOV_COUNT, CDB, IOV = 8, 8, 24, 48
OP_MASK, OP_CMD = 7, 1
INQUIRY, WRITE_16 = 0x12, 0x8A
IDENTITY = struct.pack("4xB3x28s", 31, b" " * 28)


class Daemon:
    def __init__(self, seconds: int) -> None:
        self.has_write, self.go_on = threading.Event(), threading.Event()
        self.disk = backstore("user", f"dev_config=none/slow,dev_size={SIZE},"
                              "max_data_area_mb=1,nl_reply_supported=-1", cmd_time_out=seconds)
        uio, = (path for path in Path("/sys/class/uio").iterdir()
                if self.disk.name in (path / "name").read_text())
        self.file = os.open(f"/dev/{uio.name}", os.O_RDWR)
        self.memory = mmap.mmap(self.file, int((uio / "maps/map0/size").read_text(), 16))
        in_background(self.serve)

    def word(self, at: int, kind: str = "I") -> int:
        return struct.unpack_from(kind, self.memory, at)[0]

    def execute(self, entry: int) -> None:
        opcode = self.memory[self.word(entry + CDB, "Q")]
        if opcode == INQUIRY and self.word(entry + IOV_COUNT):
            at = self.word(entry + IOV, "Q")
            self.memory[at:at + len(IDENTITY)] = IDENTITY
        elif opcode == WRITE_16:
            self.has_write.set()
            self.go_on.wait()
        self.memory[entry + STATUS] = 0

    def serve(self) -> None:
        """The ring is too long for these few commands to wrap."""
        while os.read(self.file, 4):
            while (tail := self.word(TAIL)) != self.word(HEAD):
                entry = self.word(RING) + tail
                if self.word(entry) & OP_MASK == OP_CMD:
                    self.execute(entry)
                struct.pack_into("I", self.memory, TAIL, tail + (self.word(entry) & ~OP_MASK))
                os.write(self.file, bytes(4))
