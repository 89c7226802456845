# SPDX-License-Identifier: GPL-2.0
"""The races of logins and logouts. All need tcm_loop.patch."""

import contextlib
import threading
from pathlib import Path
from typing import Callable, Iterator

from case import PATIENCE, Symptom, judge_log, reproducer, tasks_in, until
from host import Host, in_background, parameter

NAME = "iqn.2003-01.test:extra"


def log_in(host: Host, number: int) -> None:
    (host.tpg / "extra").write_text(f"{number} {NAME}")


def log_out(host: Host, number: int) -> None:
    (host.tpg / "extra").write_text(f"{number}")


def make_acl(host: Host) -> Path:
    acl = host.tpg / "acls" / NAME
    acl.mkdir()
    return acl


@contextlib.contextmanager
def halfway(function: Callable[[], None]) -> Iterator[None]:
    with parameter("paused", 1):
        thread = in_background(function)
        until(lambda: tasks_in("tcm_loop_pause"))
        yield
    finish(thread)


def finish(thread: threading.Thread) -> None:
    until(lambda: not thread.is_alive())


@reproducer("dynamic-acl-race", rebuilt=True)
def logout_during_login() -> None:
    """a host with no ACL logs out one session while it logs in another"""
    host = Host()
    log_in(host, 0)
    with halfway(lambda: log_in(host, 1)):
        log_out(host, 0)
    log_out(host, 1)
    judge_log("refcount_t: underflow", "transport_free_session")


@reproducer("acl-delete-race", rebuilt=True)
def deletion_during_login() -> None:
    """an ACL is deleted during a login"""
    host = Host()
    acl = make_acl(host)
    with halfway(lambda: log_in(host, 0)):
        deletion = in_background(acl.rmdir)
        until(lambda: tasks_in("core_tpg_del_initiator_node_acl"))
    deletion.join(PATIENCE)
    if tasks_in("core_tpg_del_initiator_node_acl"):
        raise Symptom("the deletion waits for a session that nobody has closed")
    finish(deletion)


@reproducer("close-session-race", rebuilt=True)
def logout_during_deletion() -> None:
    """a host logs out while its ACL is deleted"""
    host = Host()
    acl = make_acl(host)
    log_in(host, 0)
    with halfway(acl.rmdir):
        log_out(host, 0)
    judge_log("the session has been freed")
