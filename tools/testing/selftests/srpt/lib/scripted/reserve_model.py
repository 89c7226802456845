# SPDX-License-Identifier: GPL-2.0
"""What SPC-4 says that PERSISTENT RESERVE OUT does to one logical unit."""

from typing import NamedTuple, Optional

REGISTER, RESERVE, RELEASE, CLEAR, PREEMPT, PREEMPT_AND_ABORT, IGNORE_KEY, MOVE = range(8)
WRITE_EXCLUSIVE, EXCLUSIVE_ACCESS = 1, 3
REGISTRANTS_ONLY, ALL_REGISTRANTS = (5, 6), (7, 8)
TYPES = (WRITE_EXCLUSIVE, EXCLUSIVE_ACCESS, *REGISTRANTS_ONLY, *ALL_REGISTRANTS)
READABLE_TYPES = 1, 5, 7

# An outcome is a status, or else a sense key with its code and qualifier.
GOOD, CONFLICT = "good", "conflict"
NOT_READY, WRITE_PROTECTED = "02/08/00", "07/27/00"
BAD_CDB, BAD_PARAMETER, BAD_RELEASE = "05/24/00", "05/26/00", "05/26/04"
NEXUS_LOSS = "06/29/07"
CLEARED, RELEASED, PREEMPTED = "06/2a/03", "06/2a/04", "06/2a/05"


class Nexus(NamedTuple):
    """An initiator port and a target port, by their indexes."""

    host: int
    port: int = 0


class Request(NamedTuple):
    """@named is the destination of a move, or the list of SPEC_I_PT."""

    action: int
    key: int = 0
    action_key: int = 0
    type: int = 0
    named: tuple[Nexus, ...] = ()
    all_ports: bool = False
    unregister: bool = False
    aptpl: bool = False


class Model:
    """The state, and the unit attentions that are yet to be collected."""

    def __init__(self, nexuses: list[Nexus], generation: int) -> None:
        self.nexuses = nexuses
        self.generation = generation
        self.keys: dict[Nexus, int] = {}
        self.type = 0
        self.aptpl = False
        self.attentions: dict[Nexus, str] = {}
        self._holder: Optional[Nexus] = None

    def holds(self, nexus: Nexus) -> bool:
        if self.type in ALL_REGISTRANTS:
            return nexus in self.keys
        return bool(self.type) and nexus == self._holder

    def holder_key(self) -> int:
        assert self._holder
        return 0 if self.type in ALL_REGISTRANTS else self.keys[self._holder]

    def may_write(self, nexus: Nexus) -> bool:
        return (not self.type or self.holds(nexus)
                or self.type in REGISTRANTS_ONLY and nexus in self.keys)

    def may_read(self, nexus: Nexus) -> bool:
        return self.may_write(nexus) or self.type in READABLE_TYPES

    def apply(self, sender: Nexus, request: Request) -> str:
        if request.action in (REGISTER, IGNORE_KEY):
            outcome = self._register(sender, request)
        elif self.keys.get(sender) != request.key:
            outcome = CONFLICT
        else:
            outcome = {RESERVE: self._reserve, RELEASE: self._release, CLEAR: self._clear,
                       PREEMPT: self._preempt, PREEMPT_AND_ABORT: self._preempt,
                       MOVE: self._move}[request.action](sender, request)
        if outcome == GOOD and request.action not in (RESERVE, RELEASE):
            self.generation += 1
        return outcome

    def _tell_registrants(self, attention: str, but: Nexus) -> None:
        self.attentions |= {nexus: attention for nexus in self.keys if nexus != but}

    def _unregister(self, nexus: Nexus) -> None:
        held = self.holds(nexus)
        self.keys.pop(nexus, None)
        if held and not (self.type in ALL_REGISTRANTS and self.keys):
            if self.type in REGISTRANTS_ONLY:
                self._tell_registrants(RELEASED, but=nexus)
            self.type = 0

    def _register(self, sender: Nexus, request: Request) -> str:
        group = [nexus for nexus in self.nexuses
                 if nexus == sender or request.all_ports and nexus.host == sender.host]
        if request.action == REGISTER and any(self.keys.get(nexus, 0) != request.key
                                              for nexus in group):
            return CONFLICT
        group += request.named
        if request.named and any(nexus in self.keys for nexus in group):
            return BAD_PARAMETER
        if request.action_key or any(nexus in self.keys for nexus in group):
            self.aptpl = request.aptpl
        # A holder goes last, so that it tells none of those that go with it.
        for nexus in sorted(group, key=self.holds):
            if request.action_key:
                self.keys[nexus] = request.action_key
            else:
                self._unregister(nexus)
        return GOOD

    def _reserve(self, sender: Nexus, request: Request) -> str:
        if self.type and not (self.holds(sender) and self.type == request.type):
            return CONFLICT
        self._holder, self.type = sender, request.type
        return GOOD

    def _release(self, sender: Nexus, request: Request) -> str:
        if not self.holds(sender):
            return GOOD
        if request.type != self.type:
            return BAD_RELEASE
        if self.type in REGISTRANTS_ONLY + ALL_REGISTRANTS:
            self._tell_registrants(RELEASED, but=sender)
        self.type = 0
        return GOOD

    def _clear(self, sender: Nexus, _: Request) -> str:
        self._tell_registrants(CLEARED, but=sender)
        self.keys, self.type = {}, 0
        return GOOD

    def _preempt(self, sender: Nexus, request: Request) -> str:
        takes_over = self.type and request.action_key == self.holder_key()
        if not takes_over and not request.action_key:
            return BAD_PARAMETER
        victims = [nexus for nexus, key in self.keys.items() if request.action_key in (0, key)]
        if not victims:
            return CONFLICT
        for nexus in victims:
            if nexus != sender:
                del self.keys[nexus]
                self.attentions[nexus] = PREEMPTED
        if takes_over:
            if request.type != self.type:
                self._tell_registrants(RELEASED, but=sender)
            self._holder, self.type = sender, request.type
        elif sender in victims:
            self._unregister(sender)
        return GOOD

    def _move(self, sender: Nexus, request: Request) -> str:
        if not self.holds(sender) or self.type in ALL_REGISTRANTS:
            return CONFLICT
        if not request.action_key or request.named[0].host == sender.host:
            return BAD_PARAMETER
        self._holder = request.named[0]
        self.keys[self._holder] = request.action_key
        self.aptpl = request.aptpl
        if request.unregister:
            del self.keys[sender]
        return GOOD
