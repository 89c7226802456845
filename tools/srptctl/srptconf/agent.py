# SPDX-License-Identifier: GPL-2.0
"""The actions of the resource agent ocf:srpt-ng:gateway."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Optional

from . import durability, gateway, gateway_keys, gateway_storage, placeholder
from .files import Json
from .gateway import ACTIVE, STANDBY, get, put
from .pair import DESCRIPTION, IDENTITIES, JOURNAL, Pair, holding_role, read_pair
from .ports import RDMA_CLASS, rdma_ports
from .words import SECTOR, Refused, complain, refuse, say

SUCCESS, ERR_GENERIC, ERR_ARGS, ERR_UNIMPLEMENTED = 0, 1, 2, 3
NOT_RUNNING, RUNNING_PROMOTED, FAILED_PROMOTED = 7, 8, 9
FAILURES = (Refused, OSError, subprocess.CalledProcessError)
# The difference outweighs stickiness, but not DRBD's preference for good data.
LINKED_SCORE, UNLINKED_SCORE = 500, 5
ATTRIBUTE = "srpt-gateway"


def explain(reason: object) -> None:
    """Pacemaker shows a line with this prefix in crm_mon."""
    say(f"ocf-exit-reason:{reason}", sys.stderr)


def pair_if_readable() -> Optional[Pair]:
    """A gateway must be able to stop, and to go on serving, whatever befalls the file."""
    with contextlib.suppress(Refused, OSError):
        pair = read_pair()
        return pair if pair.own else None
    return None


def device_size(disk: Json) -> int:
    """Return 0 if it is absent. Opening it would fail on a standby, and hang on a frozen DRBD."""
    with contextlib.suppress(FileNotFoundError):
        number = os.stat(disk["dev"]).st_rdev
        return int(get(Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}/size"))) * SECTOR
    return 0


def has_link(pair: Pair) -> bool:
    return any("ACTIVE" in get(RDMA_CLASS / port.device / "ports" / port.number / "state")
               for port in rdma_ports() if any(map(port.is_named, pair.own.ports)))


def tell_pacemaker(*command: str) -> None:
    """Each monitor tells it again, so a failure is no reason to stop a gateway."""
    subprocess.run(command, check=False)


def publish(pair: Pair, role: str) -> None:
    """Set the promotion score, and tell srptctl on the peer what this gateway has."""
    score = LINKED_SCORE if has_link(pair) else UNLINKED_SCORE
    tell_pacemaker("crm_attribute", "--promotion", "--update", str(score))
    disks = (f"{name}/{disk['wwn']}/{device_size(disk) or disk['size']}/"
             f"{disk['attributes']['block_size']}" for name, disk in pair.disks.items())
    facts = role, str(score), str(pair.generation), pair.version, *disks
    tell_pacemaker("attrd_updater", "--private", "--name", ATTRIBUTE, "--update", " ".join(facts))


def check_reservations_writable(pair: Pair) -> None:
    """This does no I/O, which a frozen DRBD would block."""
    if not os.path.ismount(pair.reservations):
        refuse(f"the volume for reservations is not mounted on {pair.reservations}")
    space = os.statvfs(pair.reservations)
    if space.f_flag & os.ST_RDONLY or not space.f_bfree:
        refuse(f"{pair.reservations} is read-only or full")


def clear(pair: Pair) -> None:
    """A command that was killed in one role must not be finished in another."""
    JOURNAL.unlink(missing_ok=True)
    gateway.dismantle(pair, map(gateway.tpg_of, pair.ports))


def build_standby(pair: Pair) -> None:
    clear(pair)
    builder = gateway.Builder(pair, STANDBY)
    builder.make_tpgs()
    builder.make_stores(placeholder.keep_only(pair.disks.values()))
    builder.make_exports()
    builder.open()


def build_active(pair: Pair, keys: dict[str, list[gateway_keys.Record]]) -> None:
    clear(pair)
    builder = gateway.Builder(pair, ACTIVE)
    builder.make_tpgs()
    builder.make_stores({name: disk["dev"] for name, disk in pair.disks.items()})
    loaded = [name for name, records in keys.items() if gateway_keys.load(
        builder.stores[name], gateway_keys.file_of(pair, pair.disks[name]), records)]
    builder.make_exports()
    for name in loaded:
        if not gateway_keys.in_force(builder.stores[name], keys[name]):
            refuse(f"LIO did not take back every reservation of {name}; see dmesg")
    builder.open()


def prepare_promotion() -> tuple[Pair, dict[str, list[gateway_keys.Record]]]:
    """The volume for reservations has the description with which the disks were last served."""
    pair = read_pair()
    check_reservations_writable(pair)
    copy = pair.last_served
    last = read_pair(copy) if copy.exists() else None
    if last and last.generation > pair.generation:
        pair = last
        pair.save()
    for port, tpg in pair.tpgs(pair.own).items():
        durability.check_written_through(port, tpg, f"delete that line of {DESCRIPTION}")
    for name, disk in pair.disks.items():
        if device_size(disk) < disk["size"]:
            refuse(f"{disk['dev']} has {device_size(disk)} bytes here, "
                   f"but {name} has {disk['size']}")
    identities = gateway_storage.verify(pair, {**pair.identities, **(last or pair).identities})
    if identities != pair.identities:
        pair.data[IDENTITIES] = identities
        pair.save()
    unchanged = bool(last) and last.version == pair.version
    keys = {name: records for name, disk in pair.disks.items()
            if (records := gateway_keys.adopt(pair, disk, unchanged)) is not None}
    if not last or last.data != pair.data:
        pair.save(copy)
    return pair, keys


def prepare_kernel(pair: Pair) -> None:
    subprocess.run(["modprobe", "-a", "ib_srpt", "target_core_iblock", "dm-flakey", "loop"],
                   check=True)
    if not Path("/sys/module/ib_srpt/version").exists():
        refuse("the ib_srpt that is loaded is the kernel's own; install srpt-ng, and reboot")
    pair.reservations.mkdir(parents=True, exist_ok=True)
    if get(gateway.LIO / "dbroot") != str(pair.reservations.parent):
        put(gateway.LIO / "dbroot", pair.reservations.parent)


def state(pair: Optional[Pair]) -> int:
    role = gateway.whole_role()
    if role and (not pair or gateway.alua_agrees(pair, role)):
        return RUNNING_PROMOTED if role == ACTIVE else SUCCESS
    if gateway.holds_a_disk(pair):
        return FAILED_PROMOTED
    return ERR_GENERIC if gateway.all_tpgs(pair) or gateway.all_stores(pair) else NOT_RUNNING


def note_storage() -> None:
    """The next monitor tries again, so a failure is no reason to stop a gateway."""
    try:
        # A command may hold the lock for long.
        with holding_role(wait=False):
            pair = read_pair()
            gateway_storage.note_backing(pair)
            if gateway.whole_role() == ACTIVE:
                gateway_storage.note_served(pair)
    except BlockingIOError:
        pass
    except FAILURES as error:
        complain(str(error))


def monitor() -> int:
    pair = pair_if_readable()
    found = state(pair)
    if found in (ERR_GENERIC, FAILED_PROMOTED):
        explain("the role is half built, or was changed or restored outside Pacemaker")
    elif pair and found == RUNNING_PROMOTED:
        try:
            check_reservations_writable(pair)
        except Refused as error:
            explain(error)
            return FAILED_PROMOTED
        publish(pair, ACTIVE)
        note_storage()
    elif pair and found == SUCCESS:
        # A standby carries no I/O, so it can follow a new description at once.
        with holding_role():
            if state(pair) == SUCCESS and not gateway.is_built_from(pair):
                build_standby(pair)
        publish(pair, STANDBY)
        note_storage()
    return found


def validate() -> int:
    """Pacemaker takes ERR_ARGS to mean that this node is unfit, and tries the other."""
    try:
        return SUCCESS if read_pair().own else ERR_ARGS
    except Refused as error:
        explain(error)
        return ERR_ARGS


def start() -> int:
    if unfit := validate():
        return unfit
    pair = read_pair()
    if state(pair) != SUCCESS:
        prepare_kernel(pair)
        build_standby(pair)
    publish(pair, STANDBY)
    return SUCCESS


def promote() -> int:
    found = state(pair_if_readable())
    if found in (RUNNING_PROMOTED, NOT_RUNNING):
        return SUCCESS if found == RUNNING_PROMOTED else NOT_RUNNING
    # The files of reservations must not change while they are read.
    if found != SUCCESS:
        gateway.fence(gateway.all_tpgs(pair_if_readable()))
    try:
        pair, keys = prepare_promotion()
    except Refused as error:
        explain(error)
        return ERR_ARGS
    build_active(pair, keys)
    return SUCCESS


def demote() -> int:
    """A failure here has the node powered off, so only one that leaves a disk open counts."""
    pair = pair_if_readable()
    found = state(pair)
    if found in (SUCCESS, NOT_RUNNING):
        return found
    try:
        build_standby(pair or read_pair())
    except FAILURES as error:
        if gateway.holds_a_disk(pair) and pair:
            raise
        explain(error)
        gateway.dismantle(pair)
    return SUCCESS


def stop() -> int:
    JOURNAL.unlink(missing_ok=True)
    gateway.dismantle(pair_if_readable())
    try:
        placeholder.keep_only(())
    except FAILURES as error:
        explain(error)
    tell_pacemaker("crm_attribute", "--promotion", "--delete")
    tell_pacemaker("attrd_updater", "--private", "--name", ATTRIBUTE, "--delete")
    return SUCCESS


CHANGES = {"start": start, "promote": promote, "demote": demote, "stop": stop}
QUESTIONS = {"monitor": monitor, "validate-all": validate}


def main(action: str) -> int:
    try:
        if action in CHANGES:
            with holding_role():
                return CHANGES[action]()
        return QUESTIONS[action]() if action in QUESTIONS else ERR_UNIMPLEMENTED
    except FAILURES as error:
        explain(error)
        return ERR_GENERIC
