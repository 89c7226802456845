#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""main.py PLAN [GROUP...]: run two gateways and a host. The lab starts this; see cluster.mk."""

import os
import statistics
import sys
import time
import traceback
from typing import Callable, Iterator

import ceph
import demo
import fail_agent
import fail_hosts
import fail_machines  # noqa: F401
import ktap
import setup
from cases import CASES
from gateways import Gateways
from machines import Failed

Step = tuple[str, Callable[[Gateways], None]]
BENCH_ROUNDS = int(os.environ.get("ROUNDS") or 3)
WAYS = {"drbd": setup.over_drbd, "shared": setup.over_shared_disk}


def under_io(action: Callable[[Gateways], object]) -> Callable[[Gateways], None]:
    def run(cluster: Gateways) -> None:
        with cluster.verified_io() as load:
            action(cluster)
        print(f"# {load.writes} writes were verified; the longest pause was {load.pause:.1f} s")

    return run


def formation(storage: str) -> Iterator[Step]:
    yield "one gateway serves a host", setup.single_gateway
    yield f"the manual leads to two gateways over {storage} storage", under_io(WAYS[storage])


def quick(storage: str) -> Iterator[Step]:
    def cut(cluster: Gateways) -> None:
        cluster.cut_active()
        fail_hosts.expect_fenced(cluster)

    def move(cluster: Gateways) -> None:
        fail_hosts.reserve(cluster)
        fail_hosts.preempt(cluster)
        cluster.move()
        fail_hosts.expect_fenced(cluster)

    yield from formation(storage)
    yield "doctor passes the cluster", fail_agent.doctor_sees_no_fencing
    yield "I/O and a fence outlast a move", under_io(move)
    yield "I/O and a fence outlast a power cut", under_io(cut)


def failures(groups: list[str]) -> Iterator[Step]:
    yield from formation("drbd")
    for case in sorted(CASES, key=lambda case: case.group != "standby"):
        if case.group in groups or not groups:
            yield f"{case.group}: {case.title}", under_io(case.run)
    if "host" in groups or not groups:
        yield (f"host: {fail_hosts.boot_host_beside_standby.__doc__}",
               fail_hosts.boot_host_beside_standby)


def measure(cluster: Gateways) -> None:
    moves, cuts = [], []
    for _ in range(BENCH_ROUNDS):
        if cuts:
            cluster.bring_back(cluster.standby)
        with cluster.verified_io() as load:
            cluster.move()
        moves.append(load.pause)
        with cluster.verified_io() as load:
            cluster.cut_active()
        cuts.append(load.pause)
    missed = []
    for name, pauses, aim in ("planned move", moves, 10), ("power cut", cuts, 30):
        median = statistics.median(pauses)
        print(f"# {name}: median {median:.1f} s, from {min(pauses):.1f} to {max(pauses):.1f}")
        if median >= aim:
            missed.append(f"a {name} misses its aim of under {aim} s")
    if missed:
        raise Failed(", and ".join(missed))


def run_steps(cluster: Gateways, steps: Iterator[Step]) -> int:
    """A failure leaves the cluster in no state for the next step."""
    writer = ktap.Writer()
    for title, step in steps:
        start = time.monotonic()
        try:
            step(cluster)
        except Failed:
            writer.report(title, traceback.format_exc())
            break
        writer.report(f"{title} ({time.monotonic() - start:.0f} s)")
    return writer.end()


def main(plan: str, storage: str = "drbd", *groups: str) -> int:
    sys.stdout.reconfigure(line_buffering=True)
    if unknown := set(groups) - {"host", *(case.group for case in CASES)}:
        sys.exit(f"there is no group {unknown.pop()}")
    plans = {"quick": lambda: quick(storage), "failures": lambda: failures(list(groups)),
             "bench": lambda: iter([*formation(storage), ("the pauses meet the aims", measure)]),
             "ceph": lambda: iter([("two gateways serve an RBD image", ceph.over_ceph),
                                   ("I/O outlasts a move", under_io(Gateways.move)),
                                   ("I/O outlasts a power cut", under_io(Gateways.cut_active))])}
    cluster = Gateways(storage)
    try:
        return demo.show(cluster) if plan == "demo" else run_steps(cluster, plans[plan]())
    finally:
        cluster.close()


sys.exit(main(*sys.argv[1:]))
