# SPDX-License-Identifier: GPL-2.0
"""Each rule, on a history that breaks it and on the nearest ones that don't."""

import os
import subprocess
import sys
import tempfile
import unittest
from typing import Any

import record
import report
from checker import DAMAGED, LOST, NOT_LINEARIZABLE, Checker
from deadlines import RULES
from record import GOOD, Event, Recorder

RETRIED, OVERTAKEN, ABORTED, FENCED = RULES


class Story(unittest.TestCase):
    """Builds a history in which block 0 first holds the value @self.old."""

    def setUp(self) -> None:
        self.recorder = Recorder()
        self.connections: dict[str, int] = {}
        self.old = self.do("C1", record.WRITE, block_count=2).id

    def log_in(self, who: str) -> None:
        login = self.recorder.begin(record.LOGIN, host=who[0], path=int(who[1]))
        self.recorder.end(login)
        self.connections[who] = login.id

    def send(self, who: str, kind: str, **fields: Any) -> Event:
        if who not in self.connections:
            self.log_in(who)
        if kind in (record.READ, record.STAGE, *record.WRITES):
            fields.setdefault("block_count", 1)
        fields.setdefault("disk", "disk")
        return self.recorder.begin(kind, host=who[0], path=int(who[1]),
                                   connection=self.connections[who], **fields)

    def do(self, who: str, kind: str, outcome: str = GOOD, **fields: Any) -> Event:
        event = self.send(who, kind, **fields)
        self.recorder.end(event, outcome)
        return event

    def sees(self, value: int) -> None:
        self.do("C1", record.READ, values=[value])

    def lands_now(self, write: Event, before: int = 0) -> None:
        self.sees(before or self.old)
        self.sees(write.value)

    def verdict(self, *titles: str) -> None:
        """Check the history, and start a new one."""
        violations = Checker(self.recorder.take()).violations()
        self.assertEqual(tuple(violation.title for violation in violations), titles)
        self.setUp()


class OutcomeTest(Story):
    def test_a_refused_write_is_never_seen(self) -> None:
        for outcome in record.REFUSED, record.CONFLICT:
            self.sees(self.do("A1", record.WRITE, outcome).id)
            self.verdict(NOT_LINEARIZABLE)

    def test_a_failed_write_lands_before_its_answer_or_never(self) -> None:
        self.sees(self.do("A1", record.WRITE, record.FAILED).id)
        self.verdict()
        self.do("A1", record.WRITE, record.FAILED)
        self.sees(self.old)
        self.verdict()
        self.lands_now(self.do("A1", record.WRITE, record.FAILED))
        self.verdict(NOT_LINEARIZABLE)

    def test_swaps(self) -> None:
        self.do("A1", record.SWAP, subject=self.old)
        self.do("B1", record.SWAP, record.MISCOMPARE, subject=self.old)
        self.verdict()
        self.do("A1", record.SWAP, subject=self.old)
        self.do("B1", record.SWAP, subject=self.old)
        self.verdict(NOT_LINEARIZABLE)
        self.do("B1", record.SWAP, record.MISCOMPARE, subject=self.old)
        self.verdict(NOT_LINEARIZABLE)

    def test_only_a_write_beside_it_excuses_a_torn_read(self) -> None:
        self.send("A1", record.WRITE)
        self.sees(record.TORN)
        self.verdict()
        self.sees(record.TORN)
        self.verdict(DAMAGED)
        self.send("A1", record.WRITE)
        self.sees(record.FOREIGN)
        self.verdict(NOT_LINEARIZABLE)


class OrderTest(Story):
    def test_retry(self) -> None:
        lost = self.send("A1", record.WRITE)
        refused = self.do("A2", record.WRITE, record.REFUSED, subject=lost.id)
        self.lands_now(lost, self.do("A2", record.WRITE, subject=refused.id).id)
        self.verdict(RETRIED)

    def test_a_later_write_counts_only_if_the_first_had_arrived(self) -> None:
        for prober, titles in ("A1", [OVERTAKEN]), ("A2", []):
            first = self.send("A1", record.WRITE)
            self.do(prober, record.PROBE)
            self.lands_now(first, self.do("B1", record.WRITE).id)
            self.verdict(*titles)

    def test_a_write_sent_before_the_proof_of_arrival_may_be_the_earlier(self) -> None:
        first, second = self.send("A1", record.WRITE), self.send("B1", record.WRITE)
        self.do("A1", record.PROBE)
        self.recorder.end(second)
        self.lands_now(first, second.id)
        self.verdict()

    def test_a_partial_overlap_ends_the_whole_write(self) -> None:
        for block, titles in (1, [OVERTAKEN]), (2, []):
            first = self.send("A1", record.WRITE, block_count=2)
            self.do("A1", record.WRITE, first_block=block)
            self.lands_now(first)
            self.recorder.end(first)
            self.verdict(*titles)

    def test_aborts(self) -> None:
        for kind in record.ABORT_TASK, *record.SET_ABORTS:
            for outcome, titles in (GOOD, [ABORTED]), (record.FAILED, []):
                write = self.send("A1", record.WRITE)
                self.do("A1", kind, outcome, subject=write.id)
                self.lands_now(write)
                self.verdict(*titles)

    def test_only_a_clear_or_a_reset_ends_what_another_host_had_delivered(self) -> None:
        for kind, prober, titles in ((record.CLEAR_TASK_SET, "A1", [ABORTED]),
                                     (record.LUN_RESET, "A1", [ABORTED]),
                                     (record.LUN_RESET, "A2", []),
                                     (record.ABORT_TASK_SET, "A1", [])):
            write = self.send("A1", record.WRITE)
            self.do(prober, record.PROBE)
            self.do("B1", kind)
            self.lands_now(write)
            self.verdict(*titles)

    def test_a_reset_spares_other_disks_and_later_writes(self) -> None:
        reset = self.send("A1", record.LUN_RESET)
        write = self.send("A1", record.WRITE)
        self.recorder.end(reset)
        self.do("A1", record.LUN_RESET, disk="other")
        self.lands_now(write)
        self.verdict()

    def test_a_violation_that_takes_a_rule_and_a_swap(self) -> None:
        write = self.send("A1", record.WRITE)
        self.do("A1", record.ABORT_TASK, subject=write.id)
        self.sees(self.old)
        self.do("B1", record.SWAP, record.MISCOMPARE, subject=self.old)
        self.verdict(NOT_LINEARIZABLE)


class FenceTest(Story):
    def setUp(self) -> None:
        super().setUp()
        for who in "A1", "B1":
            self.do(who, record.REGISTER)
        self.do("B1", record.RESERVE)

    def fence(self, kind: str = record.PREEMPT_AND_ABORT, outcome: str = GOOD) -> None:
        self.do("B1", kind, outcome, victim="A")

    def test_only_preempt_and_abort_ends_a_write_in_flight(self) -> None:
        for kind, titles in (record.PREEMPT_AND_ABORT, [FENCED]), (record.PREEMPT, []):
            write = self.send("A1", record.WRITE)
            self.fence(kind)
            self.lands_now(write)
            self.verdict(*titles)

    def test_a_write_may_land_before_the_fence_and_be_answered_after(self) -> None:
        write = self.send("A1", record.WRITE)
        self.fence()
        self.sees(write.id)
        self.recorder.end(write)
        self.verdict()

    def test_a_new_write_needs_a_registration_on_its_own_path(self) -> None:
        for who, titles in ("A1", []), ("A2", [FENCED]):
            self.fence(record.PREEMPT)
            self.do(who, record.REGISTER)
            self.do("A1", record.WRITE)
            self.verdict(*titles)

    def test_a_lost_register_may_come_after_the_fence(self) -> None:
        self.send("A1", record.REGISTER)
        self.fence()
        self.do("A1", record.WRITE)
        self.verdict()

    def test_a_lost_register_is_over_when_its_path_has_made_another_change(self) -> None:
        self.send("A1", record.REGISTER)
        self.log_in("A1")
        self.do("A1", record.REGISTER)
        self.fence()
        self.do("A1", record.WRITE)
        self.verdict(FENCED)

    def test_a_write_that_outlasts_the_fence_may_land(self) -> None:
        for relogin, titles in (False, []), (True, [FENCED]):
            write = self.send("A1", record.WRITE)
            self.fence()
            if relogin:
                self.log_in("A1")
            self.do("A1", record.REGISTER)
            self.lands_now(write)
            self.verdict(*titles)

    def test_the_abort_spares_a_path_that_may_have_lost_its_registration(self) -> None:
        write = self.send("A1", record.WRITE)
        self.fence(record.PREEMPT, record.FAILED)
        self.do("A2", record.REGISTER)
        self.fence()
        self.lands_now(write)
        self.verdict()

    def test_an_unmapping_may_release_the_reservation(self) -> None:
        for reserved_again, titles in (False, []), (True, [FENCED]):
            self.recorder.end(self.recorder.begin(record.UNMAPPING, disk="disk"))
            if reserved_again:
                self.do("B1", record.RESERVE)
            self.fence()
            self.do("A1", record.WRITE)
            self.verdict(*titles)


class CopyTest(Story):
    def copy(self) -> Event:
        stage = self.do("A1", record.STAGE, disk="other", other_disk="disk")
        return self.send("A1", record.COPY, subject=stage.id, other_disk="other")

    def test_a_copy_stores_what_was_staged(self) -> None:
        for copied, titles in (True, []), (False, [NOT_LINEARIZABLE]):
            copy = self.copy()
            self.recorder.end(copy)
            self.sees(copy.value if copied else self.old)
            self.verdict(*titles)

    def test_staging_changes_no_shared_block(self) -> None:
        self.sees(self.do("A1", record.STAGE, other_disk="disk").id)
        self.verdict(NOT_LINEARIZABLE)

    def test_a_reset_of_its_own_disk_ends_it(self) -> None:
        for disk, titles in ("disk", [ABORTED]), ("other", []):
            copy = self.copy()
            self.do("A1", record.LUN_RESET, disk=disk)
            self.lands_now(copy)
            self.verdict(*titles)

    def test_it_ends_a_write_that_came_before_it(self) -> None:
        first, copy = self.send("A1", record.WRITE), self.copy()
        self.recorder.end(copy)
        self.lands_now(first, copy.value)
        self.verdict(OVERTAKEN)


class PowerCutTest(Story):
    def start_cut(self, value: int) -> Event:
        return self.recorder.begin(record.POWER_CUT, disk="disk", block_count=1, values=[value])

    def cut_leaves(self, value: int) -> None:
        self.recorder.end(self.start_cut(value))

    def test_no_kind_of_acknowledged_write_may_be_lost(self) -> None:
        for kind in record.WRITES:
            for kept, titles in (True, []), (False, [LOST]):
                subject = {record.SWAP: self.old, record.COPY: self.do("A1", record.STAGE).id}
                write = self.do("A1", kind, subject=subject.get(kind))
                self.cut_leaves(write.value if kept else self.old)
                self.verdict(*titles)

    def test_nothing_older_than_the_history_may_return(self) -> None:
        for value in record.FOREIGN, 1000:
            self.cut_leaves(value)
            self.verdict(LOST)

    def test_any_other_write_may_be_kept_or_lost_though_it_was_seen(self) -> None:
        for outcome in record.FAILED, record.UNANSWERED, GOOD:
            for kept in True, False:
                write = self.send("A1", record.WRITE)
                self.sees(write.id)
                if outcome == record.FAILED:
                    self.recorder.end(write, outcome)
                cut = self.start_cut(write.id if kept else self.old)
                if outcome == GOOD:
                    self.recorder.end(write)
                self.recorder.end(cut)
                self.verdict()

    def test_a_write_in_flight_excuses_no_other_loss(self) -> None:
        self.do("A1", record.WRITE)
        self.sees(self.send("B1", record.WRITE).id)
        self.cut_leaves(self.old)
        self.verdict(LOST)

    def test_a_refused_write_is_never_left(self) -> None:
        self.cut_leaves(self.do("A1", record.WRITE, record.REFUSED).id)
        self.verdict(LOST)

    def test_a_read_shows_which_of_two_overlapping_writes_must_be_left(self) -> None:
        for read, titles in (False, []), (True, [LOST]):
            first, second = self.send("A1", record.WRITE), self.send("B1", record.WRITE)
            self.recorder.end(first)
            self.recorder.end(second)
            if read:
                self.sees(second.id)
            self.cut_leaves(first.id)
            self.verdict(*titles)

    def test_a_lost_write_does_not_return_after_its_retry(self) -> None:
        for retries, titles in (False, []), (True, [LOST]):
            lost = self.send("A1", record.WRITE)
            self.sees(self.do("A2", record.WRITE, subject=lost.id if retries else None).id)
            self.cut_leaves(lost.id)
            self.verdict(*titles)

    def test_only_the_last_unacknowledged_write_excuses_a_torn_block(self) -> None:
        for replaced, titles in (False, []), (True, [LOST]):
            self.do("A1", record.WRITE, record.FAILED)
            if replaced:
                self.do("A1", record.WRITE)
            self.cut_leaves(record.TORN)
            self.verdict(*titles)

    def test_the_violation_names_the_write_that_was_lost(self) -> None:
        write = self.do("A1", record.WRITE)
        self.cut_leaves(self.old)
        events = self.recorder.take()
        violation, = Checker(events).violations()
        self.assertEqual([event.id for event in violation.events],
                         [self.old, write.id, events[-1].id])
        self.assertIn(f"power cut disk 0-0: GOOD #{self.old}", report.describe(violation, events))


class ProgramTest(Story):
    def check_saved(self) -> subprocess.CompletedProcess:
        program = os.path.join(os.path.dirname(__file__), "check-history")
        with tempfile.NamedTemporaryFile() as file:
            record.save(self.recorder.take(), file.name)
            return subprocess.run([sys.executable, "-B", program, file.name],
                                  capture_output=True, text=True, check=False)

    def test_a_good_history_passes(self) -> None:
        self.sees(self.old)
        self.assertEqual(self.check_saved().returncode, 0)

    def test_only_the_part_that_matters_is_printed(self) -> None:
        for _ in range(20):
            self.sees(self.do("B1", record.WRITE).id)
        lost = self.send("A1", record.WRITE)
        retry = self.do("A2", record.WRITE, subject=lost.id)
        self.lands_now(lost, retry.id)
        result = self.check_saved()
        self.assertEqual(result.returncode, 1)
        self.assertEqual([line.split(None, 3)[3] for line in result.stdout.splitlines()[3:-1]], [
            "A/1 WRITE disk 0-0: no answer",
            f"A/2 WRITE disk 0-0 retrying #{lost.id}: GOOD",
            f"C/1 READ disk 0-0: GOOD #{retry.id}",
            f"C/1 READ disk 0-0: GOOD #{lost.id}"])
