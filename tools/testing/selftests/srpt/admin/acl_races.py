# SPDX-License-Identifier: GPL-2.0
"""Logins that race with changes to their ACL, in a TPG with demo mode on.

Each case fails if the driver stops working around one defect of LIO.
"""

import contextlib
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

from bench import Bench, case
from fixture import (FREE_LUN, QUIET, TEST_UNIT_READY, Route, gone, same,
                     setting, until)
from srpinit import iu, scsi
from srpinit.channel import Channel, local_login
from srpinit.device import TIMEOUT
from srpinit.path import read_line

GATES = "/sys/kernel/debug/lio_gates"
LATE_LUN = 2
LUN_NOT_SUPPORTED = 0x25


class Gate:
    """A place where tools/testing/gates/lio_gates.c stops a task in LIO."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._dir = f"{GATES}/{name}"

    def closed(self) -> contextlib.AbstractContextManager:
        return setting(f"{self._dir}/closed", "Y")

    def _occupied(self) -> bool:
        return read_line(f"{self._dir}/occupied") == "Y"

    def wait_for_arrival(self) -> None:
        until(self._occupied, f"a task is at {self._name}")

    def wait_for_return(self) -> None:
        until(lambda: not self._occupied(), f"the task has left {self._name}")


BEFORE_LOOKUP = Gate("before_lookup")
AFTER_LOOKUP = Gate("after_lookup")
BEFORE_REMOVAL = Gate("before_removal")
BEFORE_CLOSE = Gate("before_close")


def make_empty_acl(route: Route, login: iu.Login) -> str:
    acl = f"{route.tpg}/acls/0x{login.port_id.hex()}"
    os.mkdir(acl)
    return acl


def empty_acl_grants_nothing(route: Route, login: iu.Login) -> None:
    """LIO would reuse a dynamic ACL of the same name, with all of its LUNs."""
    acl = make_empty_acl(route, login)
    try:
        channel = route.login(login)
        response = channel.execute(TEST_UNIT_READY._replace(lun=FREE_LUN))
        same((response.sense_key, response.sense[12:13]),
             (scsi.ILLEGAL_REQUEST, bytes([LUN_NOT_SUPPORTED])))
    finally:
        os.rmdir(acl)


@case("an ACL named after a cached demo-mode initiator inherits no LUN")
def explicit_after_cached(bench: Bench) -> None:
    login = local_login(bench.route.new_id())
    with bench.route.attribute("cache_dynamic_acls", 1):
        with bench.route.login(login) as channel:
            channel.complete(TEST_UNIT_READY._replace(lun=FREE_LUN))
        gone(login)
        empty_acl_grants_nothing(bench.route, login)


@case("a cached demo-mode ACL admits no port ID of zeros")
def zeros_after_cached(bench: Bench) -> None:
    login = local_login(bench.route.new_id())
    with bench.route.attribute("cache_dynamic_acls", 1):
        bench.route.login(login).close()
        gone(login)
        with bench.route.attribute("generate_node_acls", 0):
            assert bench.route.refusal(local_login(bytes(16)))


@case("an ACL deleted before LIO looks for it is not made up by demo mode")
def deleted_before_lookup(bench: Bench) -> None:
    login = local_login(bench.route.new_id())
    acl = make_empty_acl(bench.route, login)
    with bench.route.attribute("cache_dynamic_acls", 1):
        with ThreadPoolExecutor() as background, BEFORE_LOOKUP.closed():
            refusal = background.submit(bench.route.refusal, login)
            BEFORE_LOOKUP.wait_for_arrival()
            os.rmdir(acl)
        assert refusal.result(), "the refusal has no SRP_LOGIN_REJ"
        empty_acl_grants_nothing(bench.route, login)


def start_deletion(acl: str) -> subprocess.Popen:
    """Return once LIO has closed the sessions it knows, and awaits the rest."""
    rmdir = subprocess.Popen(["rmdir", acl])
    until(lambda: read_line(f"/proc/{rmdir.pid}/wchan") ==
          "core_tpg_del_initiator_node_acl", "the deletion waits for the login")
    return rmdir


@case("an ACL deleted after LIO has found it leaves no session")
def deleted_after_lookup(bench: Bench) -> None:
    login = local_login(bench.route.new_id())
    acl = make_empty_acl(bench.route, login)
    with ThreadPoolExecutor() as background, AFTER_LOOKUP.closed():
        refusal = background.submit(bench.route.refusal, login)
        AFTER_LOOKUP.wait_for_arrival()
        rmdir = start_deletion(acl)
    assert refusal.result(), "the refusal has no SRP_LOGIN_REJ"
    same(rmdir.wait(TIMEOUT), 0)


@contextlib.contextmanager
def late_lun(route: Route) -> Iterator[None]:
    lun = f"{route.tpg}/lun/lun_{LATE_LUN}"
    backstore = os.path.realpath(f"{route.tpg}/lun/lun_{FREE_LUN}/backstore")
    os.mkdir(lun)
    os.symlink(backstore, f"{lun}/backstore")
    try:
        yield
    finally:
        os.unlink(f"{lun}/backstore")
        os.rmdir(lun)


def login_across_logout(route: Route, old: Channel) -> Channel:
    """Remove the old session between the new one's lookup and registration.

    A correct target keeps the login away from LIO until the removal is over,
    so the login's arrival at its gate cannot be awaited before then.
    """
    with ThreadPoolExecutor() as background, AFTER_LOOKUP.closed():
        with BEFORE_REMOVAL.closed():
            old.close()
            BEFORE_REMOVAL.wait_for_arrival()
            new = background.submit(route.login, old.login)
            time.sleep(3 * QUIET)
        BEFORE_REMOVAL.wait_for_return()
        AFTER_LOOKUP.wait_for_arrival()
    return new.result()


@case("a demo-mode logout does not take the ACL from a login that has found it")
def logout_during_login(bench: Bench) -> None:
    old = bench.route.login(local_login(bench.route.new_id()))
    old.complete(TEST_UNIT_READY._replace(lun=FREE_LUN))
    new = login_across_logout(bench.route, old)
    # LIO gives a new LUN only to the dynamic ACLs that the TPG still lists.
    with late_lun(bench.route):
        new.complete(TEST_UNIT_READY._replace(lun=LATE_LUN))


@contextlib.contextmanager
def closing_freed_session(route: Route) -> Iterator[None]:
    """When the block ends, LIO asks to close a session that has been freed."""
    login = local_login(route.new_id())
    acl = make_empty_acl(route, login)
    channel = route.login(login)
    with BEFORE_CLOSE.closed():
        rmdir = subprocess.Popen(["rmdir", acl])
        BEFORE_CLOSE.wait_for_arrival()
        channel.close()
        gone(login)
        yield
    same(rmdir.wait(TIMEOUT), 0)


@case("a session that ends as its ACL is deleted is not used after that")
def logout_during_deletion(bench: Bench) -> None:
    with closing_freed_session(bench.route):
        pass


@case("a session that ends as its ACL is deleted is not confused with a new one")
def address_reused(bench: Bench) -> None:
    with setting(f"{GATES}/reuse_address", "Y"), closing_freed_session(bench.route):
        bystander = bench.route.login(local_login(bench.route.new_id()))
    bystander.complete(TEST_UNIT_READY._replace(lun=FREE_LUN))
