#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Verified random I/O on a block device, until SIGTERM.

Faults need a load that never pauses and that knows what every byte must be.
fio has neither property: it idles between passes, and within a timed run a
stale block still carries a valid checksum. Here each thread owns a slice of
the device and mirrors it in memory, so a lost write, a misplaced one and one
that lands after its retry all show as a difference.

On success the mirror is saved, for comparison with the backing store.
"""

import argparse
import mmap
import os
import random
import signal
import sys
import threading
import time
from typing import Callable, NoReturn

SECTOR = 512
# Small writes travel as immediate data, larger ones by RDMA.
LENGTHS = (512, 4096, 4096, 12288, 65536)

Transfer = Callable[[int, list[memoryview], int], int]


def die(message: str) -> NoReturn:
    """End every thread at once, so that the test sees the failure early."""
    print(f"load: {message}", file=sys.stderr, flush=True)
    os._exit(1)


class Worker(threading.Thread):
    """Keeps one request in flight on one slice of the device."""

    def __init__(self, args: argparse.Namespace, index: int,
                 stop: threading.Event) -> None:
        super().__init__()
        self.args = args
        self.index = index
        self.stop = stop
        self.mirror = bytearray(args.size // args.threads)
        self.start_offset = args.start + index * len(self.mirror)
        self.random = random.Random(index)
        # Anonymous mappings have the alignment that O_DIRECT needs.
        self.buffer = memoryview(mmap.mmap(-1, len(self.mirror)))
        self.fd = -1
        self.verified = 0

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1

    def transfer(self, call: Transfer, offset: int, length: int) -> None:
        while True:
            try:
                if self.fd < 0:
                    self.fd = os.open(self.args.device,
                                      os.O_RDWR | os.O_DIRECT)
                done = call(self.fd, [self.buffer[:length]],
                            self.start_offset + offset)
                if done == length:
                    return
                problem = f"moved {done} of {length} bytes"
            except OSError as error:
                problem = str(error)
            if not self.args.retry:
                die(f"byte {self.start_offset + offset}: {problem}")
            self.close()
            time.sleep(0.3)

    def write(self, offset: int, length: int) -> None:
        # Not from the seeded generator: no run may repeat another's data.
        data = os.urandom(length)
        self.buffer[:length] = data
        self.transfer(os.pwritev, offset, length)
        self.mirror[offset:offset + length] = data

    def verify(self, offset: int, length: int) -> None:
        self.buffer[:length] = bytes(length)
        self.transfer(os.preadv, offset, length)
        if bytes(self.buffer[:length]) != self.mirror[offset:offset + length]:
            die(f"wrong data in {length} bytes at "
                f"{self.start_offset + offset}")
        self.verified += 1

    def extent(self) -> tuple[int, int]:
        length = self.random.choice(LENGTHS)
        end = len(self.mirror) - length
        return self.random.randrange(0, end + 1, SECTOR), length

    def run(self) -> None:
        # ib_srp picks the channel by CPU.
        cpus = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cpus[self.index % len(cpus)]})
        self.write(0, len(self.mirror))
        while not self.stop.wait(self.args.pause):
            self.write(*self.extent())
            self.verify(*self.extent())
        self.verify(0, len(self.mirror))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("mirror", help="file that receives the expected data")
    parser.add_argument("--start", type=int, default=0, help="first byte")
    parser.add_argument("--size", type=int, default=1 << 20, help="bytes")
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--pause", type=float, default=0,
                        help="seconds between rounds, to leave some CPU")
    parser.add_argument("--retry", action="store_true",
                        help="reopen the device and repeat a failed request")
    args = parser.parse_args()

    threading.excepthook = lambda hook: die(repr(hook.exc_value))
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    stop = threading.Event()
    workers = [Worker(args, index, stop) for index in range(args.threads)]
    for worker in workers:
        worker.start()
    print("running", flush=True)
    signal.sigwait({signal.SIGTERM})
    stop.set()
    with open(args.mirror, "wb") as mirror:
        for worker in workers:
            worker.join()
            mirror.write(worker.mirror)
    print(f"verified {sum(worker.verified for worker in workers)} reads")


if __name__ == "__main__":
    main()
