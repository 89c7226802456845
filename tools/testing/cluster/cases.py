# SPDX-License-Identifier: GPL-2.0
"""The list of cases, by group. Each begins and ends with an active gateway and a standby."""

from typing import Callable, NamedTuple

from gateways import Gateways


class Case(NamedTuple):
    group: str
    run: Callable[[Gateways], None]

    @property
    def title(self) -> str:
        return self.run.__doc__.splitlines()[0]


CASES: list[Case] = []


def case(group: str) -> Callable:
    def register(function: Callable[[Gateways], None]) -> Callable[[Gateways], None]:
        CASES.append(Case(group, function))
        return function

    return register
