# SPDX-License-Identifier: GPL-2.0
"""Sampled call stacks, and whose cost each one is."""

import struct
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TARGET_PARTS = ("driver", "lio", "backend", "workqueues")
PARTS = (*TARGET_PARTS, "card", "initiator")

MODULE_OWNERS = {
    "ib_srpt": "driver",
    "target_core_mod": "lio",
    "target_core_iblock": "backend",
    "target_core_file": "backend",
    "ext4": "backend",
    "jbd2": "backend",
    "xfs": "backend",
    "null_blk": "backend",
    "softib": "card",
    "rdma_rxe": "card",
    "ib_srp": "initiator",
    "scsi_mod": "initiator",
    "sd_mod": "initiator",
    # The other transports. nvmet does for NVMe what LIO and iblock do for SCSI.
    "nvmet_rdma": "driver",
    "nvmet": "lio",
    "nvme_rdma": "initiator",
    "nvme_core": "initiator",
    "ib_isert": "driver",
    "iscsi_target_mod": "driver",
    "ib_iser": "initiator",
    "libiscsi": "initiator",
    "tcm_loop": "driver",
}
# In a worker, these are a part's work even if no function of its module is above.
WORKER_OWNERS = {
    "ib_cq_poll_work": "driver",
    "__blk_flush_plug": "backend",
    "blk_mq_run_work_fn": "initiator",
    "worker_thread": "workqueues",
}
# A driver that calls these has chosen to allocate; LIO does not make it.
HELPERS = ("target_alloc_sgl", "target_free_sgl")
SOFTIRQ_ENTRIES = ("handle_softirqs", "__do_softirq")

PERF_RECORD_SAMPLE = 9
PERF_CONTEXT_MAX = 2**64 - 4095


class Frame(NamedTuple):
    function: str
    module: str


class Sample(NamedTuple):
    part: str
    leaf: str  # the function that was running
    owner: str  # the nearest one that decided the part


class Symbols:
    def __init__(self, kallsyms: Path) -> None:
        rows = sorted(line.split() for line in kallsyms.read_text().splitlines())
        rows = [row for row in rows if row[1] in "tTwW"]
        self.addresses = [int(row[0], 16) for row in rows]
        self.frames = [Frame(row[2].split(".")[0], "".join(row[3:]).strip("[]")) for row in rows]

    def stack(self, addresses: list[int]) -> list[Frame]:
        """Innermost first. A return address may be just past its function's end."""
        return [self.frames[bisect(self.addresses, address - (depth > 0)) - 1]
                for depth, address in enumerate(addresses)]


def call_chains(records: bytes) -> Iterator[tuple[int, list[int]]]:
    """Yields the thread and the addresses of each sample."""
    offset = 0
    while offset < len(records):
        kind, _, size, _, thread, count = struct.unpack_from("<IHHIIQ", records, offset)
        if kind != PERF_RECORD_SAMPLE:
            raise ValueError("the kernel lost or throttled samples")
        chain = struct.unpack_from(f"<{count}Q", records, offset + 24)
        yield thread, [address for address in chain if address < PERF_CONTEXT_MAX]
        offset += size


def attribute(stack: list[Frame]) -> Sample | None:
    """The core kernel's functions are charged to the nearest module that called them."""
    names = [frame.function for frame in stack]
    for depth, name in enumerate(names):
        if name in SOFTIRQ_ENTRIES:
            stack, names = stack[:depth + 1], names[:depth + 1]
            break
    if "do_idle" in names:
        return None
    in_worker = "worker_thread" in names
    for frame in stack:
        part = in_worker and WORKER_OWNERS.get(frame.function) or MODULE_OWNERS.get(frame.module)
        if part and frame.function not in HELPERS:
            return Sample(part, names[0], frame.function)
    return Sample("initiator", names[0] if names else "fio", "")


def soft_roce_workers(stacks: list[tuple[int, list[Frame]]]) -> set[int]:
    """The threads whose work items are mostly Soft-RoCE's, judged by the outermost module."""
    votes: Counter[int] = Counter()
    for thread, stack in stacks:
        modules = [frame.module for frame in stack if frame.module]
        if modules:
            votes[thread] += 1 if modules[-1] == "rdma_rxe" else -1
    return set(+votes)


def read_samples(path: Path, symbols: Symbols) -> Counter[Sample]:
    stacks = [(thread, symbols.stack(chain)) for thread, chain in call_chains(path.read_bytes())]
    card_threads = soft_roce_workers(stacks)
    samples: Counter[Sample] = Counter()
    for thread, stack in stacks:
        sample = attribute(stack)
        if sample and sample.part == "workqueues" and thread in card_threads:
            sample = sample._replace(part="card")
        if sample:
            samples[sample] += 1
    return samples
