# SPDX-License-Identifier: GPL-2.0
"""What becomes of reservations when sessions end, and when they are saved."""

import contextlib
import fcntl
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, ContextManager, Iterator, Optional

from bench import Bench, case, cases
from fixture import (FREE_LUN, HELD_LUN, Route, backend_held, barrier, same, setting, status,
                     store, until, with_parameter)
from reserve_cuts import Files, power_cuts
from reserve_host import (READ_FULL_STATUS, Host, Registration, acl, cleared_afterwards,
                          demo_mode, directory, foreign, named_host, new_port_id)
from reserve_model import (CLEAR, CONFLICT, GOOD, IGNORE_KEY, MOVE, NEXUS_LOSS, NOT_READY, PREEMPT,
                           PREEMPT_AND_ABORT, PREEMPTED, REGISTER, RELEASE, RESERVE,
                           WRITE_PROTECTED, Request)
from srpinit import scsi
from srpinit.channel import local_login
from srpinit.path import read_line
from srpinit.scsi import RELEASE_6, RESERVE_6
from waits import for_data, host as new_login, with_data

LIO = "/sys/kernel/config/target"
SAVED_DIR = Path(read_line(f"{LIO}/dbroot"), "pr")
LATE_LUN, LATE_BACKSTORE = 2, f"{LIO}/core/rd_mcp_0/late"
LATE_FILE, LATE_SPARE = SAVED_DIR / "aptpl_late", SAVED_DIR / "spare_late"
LOOPBACK_TARGET, LOOPBACK_HOST = "naa.50014050000000f1", "naa.50014050000000f2"
TAKE = Request(REGISTER, 0, 1), Request(RESERVE, 1, type=3)


def demo_host(route: Route) -> Host:
    return Host(route, new_port_id())


@contextlib.contextmanager
def late_backstore(*saved: str, files: Optional[Files] = None) -> Iterator[None]:
    """Make a new backstore, with saved registrations or files as targetcli restores them."""
    for file in LATE_FILE, LATE_SPARE:
        file.unlink(missing_ok=True)
    for file, content in (files or {}).items():
        file.write_bytes(content)
    if files:
        saved = tuple(records(LATE_FILE.read_text()))
    with directory(f"{LIO}/core/rd_mcp_0"), directory(LATE_BACKSTORE) as backstore:
        store(f"{backstore}/control", "rd_pages=16")
        store(f"{backstore}/enable", 1)
        store(f"{backstore}/wwn/vpd_unit_serial", "late")
        for registration in saved:
            store(f"{backstore}/pr/res_aptpl_metadata", registration)
        yield


@contextlib.contextmanager
def late_lun(route: Route, *saved: str, files: Optional[Files] = None) -> Iterator[None]:
    with late_backstore(*saved, files=files), \
            directory(f"{route.tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE):
        yield


def records(text: str) -> list[str]:
    """Return each as rtslib gives it to LIO."""
    return [",".join(body.split())
            for body in re.findall(r"PR_REG_START: \d+(.*?)PR_REG_END:", text, re.DOTALL)]


def keys_in(text: str) -> list[tuple[int, int]]:
    """Return each key of a file, with the type of the reservation that it holds."""
    fields = (dict(item.split("=") for item in record.split(",")) for record in records(text))
    return sorted((int(each["sa_res_key"]), int(each.get("res_type", 0))) for each in fields)


def saved_holder(route: Route, name: str, all_ports: bool = False) -> str:
    return (f"initiator_fabric=srpt,initiator_node={name},sa_res_key=1,res_holder=1,res_type=03,"
            f"res_scope=00,res_all_tg_pt={all_ports:d},mapped_lun={LATE_LUN},target_fabric=srpt,"
            f"target_node={Path(route.tpg).parent.name},tpgt=1,port_rtpi=1,target_lun={LATE_LUN}")


@case("in demo mode, a reservation outlasts its holder's session, and so does its loss")
def demo_reservation(bench: Bench) -> None:
    with cleared_afterwards(bench.route), demo_mode(bench.route):
        holder, other = demo_host(bench.route), demo_host(bench.route)
        holder.must(*TAKE)
        holder.log_out()
        same(other.write(), CONFLICT)
        same(read_line(f"{bench.route.tpg}/attrib/cache_dynamic_acls"), "0")
        other.must(Request(REGISTER, 0, 2), Request(PREEMPT, 2, 1, type=3))
        other.reconnect()
        holder.log_in()
        same([holder.write(), holder.write(), other.write()], [PREEMPTED, CONFLICT, GOOD])


@case("in demo mode, only registered hosts keep others out at the limit on ACLs")
def demo_limit(bench: Bench) -> None:
    with cleared_afterwards(bench.route), demo_mode(bench.route):
        with with_parameter("max_channels", 1):
            for _ in range(3):
                host = demo_host(bench.route)
                same(host.run(RESERVE_6), GOOD)
                host.log_out()
            for _ in range(2):
                host = demo_host(bench.route)
                host.must(Request(REGISTER, 0, 1))
                host.log_out()
            assert bench.route.refusal(local_login(new_port_id()))
            host.log_in()
            host.must(Request(CLEAR, 1))
            host.log_out()
            demo_host(bench.route)


@case("in demo mode, ALL_TG_PT registers on a port that the host has yet to use")
def demo_all_ports(bench: Bench) -> None:
    with cleared_afterwards(bench.route), demo_mode(bench.route), demo_mode(bench.other):
        host = demo_host(bench.route)
        host.must(Request(REGISTER, 0, 1, all_ports=True), Request(RESERVE, 1, type=6))
        same(Host(bench.other, host.port_id).write(), GOOD)


@case("a kept ACL follows the settings of demo mode, and goes on fencing without it")
def kept_acl(bench: Bench) -> None:
    route = bench.route
    with cleared_afterwards(route):
        with demo_mode(route):
            holder = demo_host(route)
            holder.must(*TAKE)
            holder.log_out()
        assert route.refusal(local_login(holder.port_id))
        same(named_host(route).write(), CONFLICT)
        with late_lun(route), route.attribute("generate_node_acls", 1):
            same(Host(route, holder.port_id).write(), WRITE_PROTECTED)
            with demo_mode(route):
                same(Host(route, holder.port_id).write(), GOOD)
                same(Host(route, holder.port_id, LATE_LUN).write(), GOOD)


@case("a host that leaves demo mode for an ACL must preempt its old registration")
def acl_after_demo_mode(bench: Bench) -> None:
    with cleared_afterwards(bench.route), demo_mode(bench.route):
        before = demo_host(bench.route)
        before.must(*TAKE)
        bench.route.admit(before.port_id)
        after = Host(bench.route, before.port_id)
        same(after.write(), CONFLICT)
        after.must(Request(REGISTER, 0, 1), Request(PREEMPT, 1, 1, type=3))
        same((after.write(), after.keys()), (GOOD, [1]))


@case("unmapping a LUN ends the host's registration for good")
def remapped(bench: Bench) -> None:
    holder, port_id = named_host(bench.route), new_port_id()
    holder.must(Request(REGISTER, 0, 1), Request(RESERVE, 1, type=5))
    with acl(bench.route, port_id.hex(), luns=()):
        mapping = (f"{bench.route.tpg}/acls/{port_id.hex()}/lun_{FREE_LUN}",
                   f"{bench.route.tpg}/lun/lun_{FREE_LUN}")
        with directory(*mapping):
            host = Host(bench.route, port_id)
            host.must(Request(REGISTER, 0, 2))
        with directory(*mapping):
            same((host.write(), host.keys()), (CONFLICT, [1]))


@cases("a lost RESERVE(6) is reported {}",
       {"under an ACL": named_host, "in demo mode": demo_host})
def lost_reserve(bench: Bench, make_host: Callable[[Route], Host]) -> None:
    with demo_mode(bench.route):
        host, other = make_host(bench.route), named_host(bench.route)
        for relogin in host.reconnect, host.log_in:
            same([host.run(RESERVE_6), other.write()], [GOOD, CONFLICT])
            relogin()
            same([host.write(), host.write(), other.write()], [NEXUS_LOSS, GOOD, GOOD])
        same([host.run(RESERVE_6), host.run(RELEASE_6)], [GOOD, GOOD])
        host.log_in()
        same(host.write(), GOOD)


@case("a lost RESERVE(6) is reported in spite of an older unit attention")
def lost_reserve_behind_attention(bench: Bench) -> None:
    with demo_mode(bench.route):
        host = demo_host(bench.route)
        same(host.run(RESERVE_6), GOOD)
        with late_lun(bench.route):
            host.reconnect()
            same(host.write(), NEXUS_LOSS)


@case("a lost RESERVE(6) is reported once, while its session lingers behind a command")
def lost_reserve_in_stall(bench: Bench) -> None:
    host, other = named_host(bench.route, HELD_LUN), named_host(bench.route)
    host.lun = FREE_LUN
    same(host.run(RESERVE_6), GOOD)
    with backend_held():
        host.channel.submit(host.channel.read_command(8, scsi.BLOCK, HELD_LUN))
        barrier(host.channel)
        host.log_in()
        same([host.write(), other.write(), host.run(RESERVE_6)], [NEXUS_LOSS, GOOD, GOOD])
    until(lambda: len(status("sessions")) == 2, "the old session has ended")
    same([host.write(), other.write()], [GOOD, CONFLICT])


@cases("a saved reservation fences before its holder logs in, if demo mode is on {}",
       {"before the LUN is made": True, "after the LUN is made": False})
def saved_in_demo_mode(bench: Bench, demo_first: bool) -> None:
    port_id = new_port_id()
    steps = [late_lun(bench.other, saved_holder(bench.other, f"0x{port_id.hex()}/dynamic")),
             demo_mode(bench.other)]
    with steps[demo_first], steps[not demo_first]:
        fenced = Host(bench.other, new_port_id(), LATE_LUN)
        same(fenced.write(), CONFLICT)
        same(fenced.full_status(), [Registration(port_id, fenced.relative_port(), 1, 3)])
        same(Host(bench.other, port_id, LATE_LUN).write(), GOOD)


@case("a saved reservation fences while its holder is on a target yet to be restored")
def saved_on_later_target(bench: Bench) -> None:
    port_id = new_port_id()
    with late_lun(bench.route, saved_holder(bench.other, port_id.hex())), demo_mode(bench.route):
        fenced = Host(bench.route, new_port_id(), LATE_LUN)
        same(fenced.write(), CONFLICT)
        with directory(f"{bench.other.tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE):
            with acl(bench.other, port_id.hex(), [LATE_LUN]):
                same((fenced.write(), Host(bench.other, port_id, LATE_LUN).write()),
                     (CONFLICT, GOOD))


@case("a reservation whose holder's ACL is missing fences until it is preempted, and stays saved")
def saved_for_deleted_acl(bench: Bench) -> None:
    route, missing, port_id = bench.route, new_port_id(), new_port_id()
    with late_lun(route, saved_holder(route, missing.hex())), acl(route, port_id.hex(), [LATE_LUN]):
        same(named_host(route).write(), GOOD)
        host = Host(route, port_id, LATE_LUN)
        same((host.write(), host.keys()), (CONFLICT, [1]))
        host.must(Request(REGISTER, 0, 2, aptpl=True))
        same((host.write(), keys_in(LATE_FILE.read_text())), (CONFLICT, [(1, 3), (2, 0)]))
        host.must(Request(PREEMPT_AND_ABORT, 2, 1, type=3))
        with acl(route, missing.hex(), [LATE_LUN]):
            same((host.write(), Host(route, missing, LATE_LUN).write()), (GOOD, CONFLICT))


@contextlib.contextmanager
def loopback_lun() -> Iterator[None]:
    with directory(f"{LIO}/loopback/{LOOPBACK_TARGET}") as target, \
            directory(f"{target}/tpgt_1") as tpg:
        store(f"{tpg}/nexus", LOOPBACK_HOST)
        with directory(f"{tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE):
            yield


def loopback_holder(route: Route) -> str:
    return saved_holder(route, LOOPBACK_HOST).replace(Path(route.tpg).parent.name, LOOPBACK_TARGET)


@case("logins wait for a saved reservation of another fabric, which does not displace a later one")
def saved_for_other_fabric(bench: Bench) -> None:
    route = bench.route
    with demo_mode(route):
        early = demo_host(route)
        with late_lun(route, loopback_holder(route)):
            assert route.refusal(local_login(new_port_id()))
            early.lun = LATE_LUN
            early.take_attentions()
            early.must(Request(REGISTER, 0, 2), Request(RESERVE, 2, type=3))
            with loopback_lun():
                same((early.write(), early.keys()), (GOOD, [2]))


@case("a torn file's spare is used although another fabric has had the first LUN")
def torn_beside_other_fabric(bench: Bench) -> None:
    route = bench.route
    foreign = loopback_holder(route).replace("key=1,res_holder=1", "key=2,res_holder=0")
    text = "".join(f"PR_REG_START: 0,{record},PR_REG_END: 0,".replace(",", "\n")
                   for record in (foreign, saved_holder(route, new_port_id().hex()))).encode()
    with late_backstore(files={LATE_FILE: text[:-40], LATE_SPARE: text + b"\0"}), \
            loopback_lun(), directory(f"{route.tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE), \
            late_hosts(route, new_port_id()) as (host,):
        same((host.write(), host.keys()), (CONFLICT, [1, 2]))


@case("an iSCSI host's registration is listed and saved with its ISID")
def iscsi_registration(bench: Bench) -> None:
    target, name, isid = "iqn.2003-01.test:target", "iqn.2003-01.test:host", "00023d000001"
    saved = (f"initiator_fabric=iSCSI,initiator_node={name},initiator_sid={isid},sa_res_key=2,"
             f"mapped_lun=0,target_fabric=iSCSI,target_node={target},tpgt=1,target_lun=0")
    # rtslib leaves the fabric's directory behind, in an earlier test.
    path = f"{LIO}/iscsi"
    fabric = contextlib.nullcontext() if os.path.isdir(path) else directory(path)
    with late_lun(bench.route, saved), fabric, \
            directory(f"{LIO}/iscsi/{target}") as wwn, directory(f"{wwn}/tpgt_1") as tpg, \
            directory(f"{tpg}/lun/lun_0", LATE_BACKSTORE) as lun, \
            directory(f"{tpg}/acls/{name}") as its_acl, directory(f"{its_acl}/lun_0", lun), \
            late_hosts(bench.route, new_port_id()) as (host,):
        same(host.report(READ_FULL_STATUS)[28:],
             struct.pack(">IBxH40s", 44, 0x45, 40, f"{name},i,0x{isid}".encode()))
        host.must(Request(REGISTER, 0, 1, aptpl=True))
        assert f"initiator_sid={isid}," in records(LATE_FILE.read_text())[0]


@case("another fabric's registrant inherits a reservation, though LIO has mistaken its LUN")
def mistaken_lun(bench: Bench) -> None:
    """SPEC_I_PT records the newest LUN of the host that it names, whichever disk that is."""
    host, name = named_host(bench.route), "iqn.2003-01.test:host"
    with late_backstore(), directory(f"{LIO}/loopback/iqn.2003-01.test:target") as target, \
            directory(f"{target}/tpgt_1") as tpg:
        store(f"{tpg}/nexus", name)
        with directory(f"{tpg}/lun/lun_0", f"{LIO}/core/iblock_0/srpt-free"), \
                directory(f"{tpg}/lun/lun_1", LATE_BACKSTORE), cleared_afterwards(bench.route):
            foreign("--register", "--param-sark=2", f"--transport-id={name}")
            foreign("--register", "--param-rk=2")
            host.must(Request(REGISTER, 0, 1), Request(RESERVE, 1, type=7), Request(REGISTER, 1, 0))
            same((host.write(), host.keys()), (CONFLICT, [2]))


@case("a saved reservation holds up no login where LIO emulates none")
def saved_but_not_emulated(bench: Bench) -> None:
    route = bench.route
    with late_backstore(saved_holder(route, new_port_id().hex())):
        store(f"{LATE_BACKSTORE}/attrib/emulate_pr", 0)
        with directory(f"{route.tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE):
            same(named_host(route).write(), GOOD)


@case("READ FULL STATUS has the port ID of a restored GID, or its name if LIO saved none")
def saved_under_gid(bench: Bench) -> None:
    route, port_id, observer_id = bench.route, new_port_id(), new_port_id()
    name = f"0xfe80000000000000{port_id[8:].hex()}"
    with late_lun(route, saved_holder(route, name)), late_hosts(route, observer_id) as (observer,):
        port = observer.relative_port()
        with acl(route, name, [LATE_LUN]):
            same(observer.full_status(), [Registration(bytes.fromhex(name[2:]), port, 1, 3)])
            Host(route, port_id, LATE_LUN).must(Request(REGISTER, 1, 2, aptpl=True))
            files = {LATE_FILE: LATE_FILE.read_bytes()}
    with late_lun(route, files=files), late_hosts(route, observer_id) as (observer,):
        with acl(route, name, [LATE_LUN]):
            same(observer.full_status(), [Registration(port_id, observer.relative_port(), 2, 3)])


@cases("a saved reservation of type 8 is restored from {}",
       {"its file": False, "an older release's spare": True})
def saved_type_8(bench: Bench, from_spare: bool) -> None:
    route, port_id = bench.route, new_port_id()
    with late_lun(route), late_hosts(route, port_id) as (host,):
        host.must(Request(REGISTER, 0, 1, aptpl=True), Request(RESERVE, 1, type=8))
        text = LATE_FILE.read_bytes()
    files = {LATE_FILE: b"", LATE_SPARE: text.replace(b"res_type=8", b"res_type=08")}
    with late_lun(route, files=files if from_spare else {LATE_FILE: text}), \
            late_hosts(route, port_id) as (host,):
        same(in_force(host), [(1, 8)])


@case("of a host's two saved keys, it gets back the one for its mapped LUN")
def saved_twice(bench: Bench) -> None:
    route, port_id = bench.route, new_port_id()
    holder = saved_holder(route, port_id.hex())
    older = holder.replace("key=1,res_holder=1", "key=2,res_holder=0").replace(
        f"mapped_lun={LATE_LUN}", "mapped_lun=9")
    with late_lun(route, older, holder), late_hosts(route, port_id) as (host,):
        same((host.write(), host.keys()), (GOOD, [1, 2]))


@case("a registration that was saved with ALL_TG_PT can be changed without it")
def saved_for_all_ports(bench: Bench) -> None:
    route, name = bench.route, new_port_id().hex()
    with late_lun(route, saved_holder(route, name, all_ports=True)), acl(route, name, [LATE_LUN]):
        host = Host(route, bytes.fromhex(name), LATE_LUN)
        host.must(Request(REGISTER, 1, 2))
        same(host.keys(), [2])


@contextlib.contextmanager
def mounted(where: Path, *source: str) -> Iterator[None]:
    subprocess.run(["mount", *source, where], check=True)
    try:
        yield
    finally:
        # LIO's thread closes its file a moment later.
        subprocess.run(["umount", "--lazy", where], check=True)


@contextlib.contextmanager
def image_mounted(where: Path, image: Path) -> Iterator[None]:
    """The option "loop" keeps the device open for writing, which a kernel may forbid."""
    loop = subprocess.check_output(["losetup", "--find", "--show", image], text=True).strip()
    try:
        with mounted(where, "-t", "ext4", "-o", "commit=600,noauto_da_alloc", loop):
            yield
    finally:
        subprocess.run(["losetup", "--detach", loop], check=True)


def saved_in(where: Path) -> str:
    file, = where.glob("aptpl_*")
    return file.read_text()


def after_power_cut(image: Path) -> str:
    """A copy of the image has only what its file system has written out."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, where = Path(scratch, "image"), Path(scratch, "mount")
        shutil.copy(image, copy)
        where.mkdir()
        with image_mounted(where, copy):
            return saved_in(where)


@case("with APTPL, each change is on the disk at GOOD")
def durable(bench: Bench) -> None:
    host = named_host(bench.route)
    with tempfile.NamedTemporaryFile() as image, cleared_afterwards(bench.route):
        subprocess.run(["mkfs.ext4", "-qF", image.name, "4M"], check=True, capture_output=True)
        with image_mounted(SAVED_DIR, Path(image.name)):
            for request, text in ((Request(REGISTER, 0, 7, aptpl=True), "sa_res_key=7\n"),
                                  (Request(RESERVE, 7, type=3), "res_type=03\n"),
                                  (Request(REGISTER, 7, 7), "No Registrations")):
                host.must(request)
                assert text in after_power_cut(Path(image.name)), request


@contextlib.contextmanager
def late_hosts(route: Route, *port_ids: bytes) -> Iterator[list[Host]]:
    with contextlib.ExitStack() as stack:
        for port_id in port_ids:
            stack.enter_context(acl(route, port_id.hex(), [LATE_LUN]))
        yield [Host(route, port_id, LATE_LUN) for port_id in port_ids]


def in_force(host: Host) -> list[tuple[int, int]]:
    host.take_attentions()
    return sorted((each.key, each.type) for each in host.full_status())


def torn(bench: Bench) -> None:
    route, ids, outcomes = bench.route, [new_port_id() for _ in range(3)], []
    with late_lun(route), late_hosts(route, *ids) as (a, b, c):
        a.must(Request(REGISTER, 0, 1, aptpl=True), Request(RESERVE, 1, type=5))
        for host, request, *named in (
                (b, Request(REGISTER, 0, 2, aptpl=True)), (c, Request(REGISTER, 0, 3, aptpl=True)),
                (a, Request(MOVE, 1, 2, aptpl=True), b), (c, Request(PREEMPT, 3, 1, type=5)),
                (c, Request(PREEMPT_AND_ABORT, 3, 2, type=3)), (c, Request(RELEASE, 3, type=3)),
                (c, Request(RESERVE, 3, type=1)), (c, Request(REGISTER, 3, 4, aptpl=True)),
                (a, Request(REGISTER, 0, 1, aptpl=True)), (a, Request(PREEMPT, 1, 1, type=1)),
                (c, Request(CLEAR, 4))):
            before = in_force(host)
            with power_cuts(LATE_FILE, LATE_SPARE) as cuts:
                same((request, host.send(request, named)), (request, GOOD))
            after = in_force(host)
            assert cuts, request
            for cut in cuts:
                whole = next((text for text in cut.values() if text.endswith(b"\0")), b"")
                assert whole and keys_in(whole.decode()) in (before, after), (request, cut)
            outcomes.append((cuts[-1], after))
    for cut, after in outcomes[2], outcomes[-1]:
        with late_lun(route, files=cut), late_hosts(route, ids[0]) as (a,):
            same(in_force(a), after)


# The debug kernel has no fanotify, by which the cuts are collected.
if os.path.exists("/proc/sys/fs/fanotify"):
    case("after a power cut at any point of a change, the state is the one before it or after it")(
        torn)


@case("a disk whose saved reservations are lost is reserved against all, until a host clears that")
def lost(bench: Bench) -> None:
    with late_lun(bench.route, files={LATE_FILE: b"PR_REG_START: 0\ninitiator_fa"}), \
            late_hosts(bench.route, new_port_id()) as (host,):
        same((host.write(), host.keys()), (CONFLICT, [0xdead]))
        host.must(Request(REGISTER, 0, 1), Request(CLEAR, 1))
        same(host.write(), GOOD)


@cases("a saved reservation ends in the file too when its holder's {} is deleted",
       {"mapping": False, "LUN, in demo mode,": True})
def unmapped(bench: Bench, in_demo_mode: bool) -> None:
    far, port_id = bench.other, new_port_id()
    with late_lun(bench.route), late_hosts(bench.route, new_port_id()) as (other,):
        other.must(Request(REGISTER, 0, 2, aptpl=True))
        with directory(f"{far.tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE), \
                demo_mode(far) if in_demo_mode else acl(far, port_id.hex(), [LATE_LUN]):
            Host(far, port_id, LATE_LUN).must(Request(REGISTER, 0, 1, aptpl=True),
                                              Request(RESERVE, 1, type=3))
        same((keys_in(LATE_FILE.read_text()), other.write()), ([(2, 0)], GOOD))


@cases("a saved reservation stays when its holder's mapping is deleted {}",
       {"in a shutdown": lambda route: setting(f"{route.tpg}/enable", 0),
        "behind a fence": lambda route: setting(f"{route.tpg}/fence", 1),
        "and that can't be saved": lambda _: mounted(SAVED_DIR, "-t", "tmpfs", "-o", "ro", "none")})
def dismantled(bench: Bench, meanwhile: Callable[[Route], ContextManager]) -> None:
    far, port_id = bench.other, new_port_id()
    with late_lun(bench.route), late_hosts(bench.route, new_port_id()) as (fenced,), \
            directory(f"{far.tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE):
        with contextlib.ExitStack() as mapped:
            holder, = mapped.enter_context(late_hosts(far, port_id))
            holder.must(Request(REGISTER, 0, 1, aptpl=True), Request(RESERVE, 1, type=3))
            with meanwhile(far):
                mapped.close()
        fenced.must(Request(REGISTER, 0, 2, aptpl=True))
        same((keys_in(LATE_FILE.read_text()), fenced.write()), ([(1, 3), (2, 0)], CONFLICT))
        with late_hosts(far, port_id) as (holder,):
            same(holder.write(), GOOD)


@case("a reservation of all registrants outlasts the last LUN with one whose ACL is missing")
def relinked(bench: Bench) -> None:
    route = bench.route
    lun = f"{route.tpg}/lun/lun_{LATE_LUN}", LATE_BACKSTORE
    saved = saved_holder(route, new_port_id().hex()).replace("res_type=03", "res_type=07")
    with late_backstore(saved), demo_mode(route):
        with directory(*lun):
            Host(route, new_port_id(), LATE_LUN).must(Request(REGISTER, 0, 2, aptpl=True))
        with directory(*lun):
            fenced = Host(route, new_port_id(), LATE_LUN)
            same((fenced.write(), fenced.keys()), (CONFLICT, [1]))


@contextlib.contextmanager
def filled(leaving: int) -> Iterator[None]:
    """Leave this many pages free where reservations are saved."""
    filler, space = SAVED_DIR / "filler", os.statvfs(SAVED_DIR)
    filler.write_bytes(bytes((space.f_bfree - leaving) * space.f_bsize))
    try:
        yield
    finally:
        filler.unlink()


@case("a change that can't be saved fails, and changes nothing")
def unsaved(bench: Bench) -> None:
    holder, other, newcomer = (named_host(bench.route) for _ in range(3))
    with mounted(SAVED_DIR, "-t", "tmpfs", "-o", "size=64k", "none"), \
            cleared_afterwards(bench.route):
        holder.must(Request(REGISTER, 0, 1, aptpl=True), Request(RESERVE, 1, type=3))
        other.must(Request(REGISTER, 0, 2, aptpl=True))
        before = holder.report(READ_FULL_STATUS), saved_in(SAVED_DIR)
        with filled(leaving=0):
            for host, request, *named in (
                    (holder, Request(RELEASE, 1, type=3)), (holder, Request(REGISTER, 1, 0)),
                    (holder, Request(REGISTER, 1, 1)), (holder, Request(MOVE, 1, 2), other),
                    (other, Request(PREEMPT, 2, 1, type=3)), (other, Request(PREEMPT, 2, 2)),
                    (other, Request(CLEAR, 2)), (newcomer, Request(REGISTER, 0, 3, aptpl=True))):
                same((request, host.send(request, named)), (request, NOT_READY))
                same((holder.report(READ_FULL_STATUS), saved_in(SAVED_DIR)), before)
                same((holder.write(), other.write()), (GOOD, CONFLICT))


@case("a change that fits only in the spare file is made, and no other until both are whole")
def half_saved(bench: Bench) -> None:
    host = named_host(bench.route)
    with mounted(SAVED_DIR, "-t", "tmpfs", "-o", "size=64k", "none"), \
            cleared_afterwards(bench.route):
        with filled(leaving=1):
            host.must(Request(REGISTER, 0, 1, aptpl=True))
            same((host.send(Request(REGISTER, 1, 2, aptpl=True)), host.keys()), (NOT_READY, [1]))
            spare, = SAVED_DIR.glob("spare_*")
            same((saved_in(SAVED_DIR), keys_in(spare.read_text())), ("", [(1, 0)]))
        host.must(Request(RESERVE, 1, type=3))
        same((keys_in(saved_in(SAVED_DIR)), spare.read_text()), ([(1, 3)], ""))


@case("what another fabric changes while a registration is being saved is kept")
def changed_meanwhile(bench: Bench) -> None:
    """A lease on the spare file stops the module between its plan and its commit."""
    host = named_host(bench.route)
    with cleared_afterwards(bench.route), mounted(SAVED_DIR, "-t", "tmpfs", "none"), \
            ThreadPoolExecutor() as pool:
        host.must(Request(REGISTER, 0, 1, aptpl=True))
        spare, = SAVED_DIR.glob("spare_*")
        spare.unlink()
        with open(spare, "wb") as leased:
            fcntl.fcntl(leased, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            sent = pool.submit(host.send, Request(REGISTER, 1, 3, aptpl=True))
            until(lambda: fcntl.fcntl(leased, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "it is saving")
            foreign("--register", "--param-sark=2", "--param-aptpl")
            foreign("--reserve", "--param-rk=2", "--prout-type=1")
        same((sent.result(), host.keys(), host.write()), (GOOD, [2, 3], CONFLICT))
        same(keys_in(saved_in(SAVED_DIR)), [(2, 1), (3, 0)])


@case("a registration whose LUN is remapped while it waits is refused")
def remapped_meanwhile(bench: Bench) -> None:
    login = new_login(bench)
    link, luns = f"{bench.route.acl_of(login)}/lun_{HELD_LUN}/map", f"{bench.route.tpg}/lun"
    register = scsi.reserve_out(scsi.REGISTER, 0, 1)
    with late_lun(bench.route):
        with for_data(bench, login, lambda channel: with_data(channel, *register)) as late:
            os.unlink(link)
            os.symlink(f"{luns}/lun_{LATE_LUN}", link)
        response = late.channel.wait(late.tag)
        os.unlink(link)
        os.symlink(f"{luns}/lun_{HELD_LUN}", link)
    same(response.sense_key, scsi.ILLEGAL_REQUEST)
    same(named_host(bench.route, HELD_LUN).keys(), [])


@case("where reservations can't be saved at all, only APTPL is refused")
def no_directory(bench: Bench) -> None:
    host = named_host(bench.route)
    with mounted(SAVED_DIR.parent, "-t", "tmpfs", "none"):
        same((host.send(Request(IGNORE_KEY, 0, 1, aptpl=True)), host.keys()), (NOT_READY, []))
        host.must(*TAKE)
