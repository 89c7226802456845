# SPDX-License-Identifier: GPL-2.0
"""Each verb and each completion of the target's card fails in turn."""

from bench import Bench, cases
from fixture import store
from srpinit.path import read_line
from sweep import CARD, sweep_io, sweep_login


class Countdown:
    """One of softib's knobs, which reads 0 once it has struck."""

    def __init__(self, knob: str) -> None:
        self._path = CARD + knob

    def arm(self, nth: int) -> None:
        store(self._path, nth)

    def disarm(self) -> bool:
        left = read_line(self._path)
        store(self._path, 0)
        return left == "0"


@cases("each {} of a login fails in turn", {
    "new object": ("fail_create", 0, 2),
    "new object, with an SRQ,": ("fail_create", 1, 3),
    "change of QP state": ("fail_modify_qp", 0, 3),
    "receive": ("fail_post_recv", 0, 128),
    "shared receive": ("fail_post_recv", 1, 8),
})
def login(bench: Bench, row: tuple[str, int, int]) -> None:
    knob, use_srq, at_least = row
    with bench.route.attribute("use_srq", use_srq):
        sweep_login(bench, Countdown(knob), at_least)


@cases("each {} of I/O fails in turn", {
    name + suffix: (knob, use_srq)
    for name, knob in (("posted send", "fail_post_send"),
                       ("posted receive", "fail_post_recv"),
                       ("send completion", "fail_send_completion"),
                       ("receive completion", "fail_recv_completion"))
    for suffix, use_srq in (("", 0), (", with an SRQ,", 1))})
def io(bench: Bench, row: tuple[str, int]) -> None:
    knob, use_srq = row
    with bench.route.attribute("use_srq", use_srq):
        sweep_io(bench, Countdown(knob), 6)
